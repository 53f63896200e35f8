"""Tables and plots that a task adds to a report. They are plain data, so a stored report needs no plugin."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Value = str | int | float | None


class _Plain(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class _Titled(_Plain):
    title: str
    note: str = ""
    quotes_data: bool = False
    """Whether it shows text of the data. If so it is stored with the outputs, not in the record."""


class Listing(_Titled):
    """A table."""

    type: Literal["listing"] = "listing"
    columns: list[str]
    rows: list[list[Value]]


class Series(_Plain):
    """One line of a plot, with an optional band."""

    x: list[float]
    y: list[float]
    low: list[float] | None = None
    high: list[float] | None = None


class Curves(_Titled):
    """A line plot."""

    type: Literal["curves"] = "curves"
    x_label: str
    y_label: str
    series: dict[str, Series]
    log_x: bool = False
    log_y: bool = False


class Matrix(_Titled):
    """A shaded grid of numbers, such as a confusion matrix."""

    type: Literal["matrix"] = "matrix"
    row_label: str
    column_label: str
    rows: list[str]
    columns: list[str]
    values: list[list[float]]


class Browser(_Titled):
    """Tables of which the reader picks one page at a time, such as each topic's top documents."""

    type: Literal["browser"] = "browser"
    pages: dict[str, list[Listing]]
    rankings: bool = False
    """If so, a page's tables stand side by side. A row is an id, a grade, a remark, a text and its words to mark."""


Exhibit = Annotated[Listing | Curves | Matrix | Browser, Field(discriminator="type")]
"""A task's own table or plot, which is stored with a version and shown in its report."""
