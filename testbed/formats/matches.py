"""Results as frames, and the result of a search for the posts that match each article."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from testbed.core.errors import Error
from testbed.data.run import Run


def to_frame(rows: Any, columns: Sequence[str] | None = None) -> Any:
    """Return rows, records or a dictionary of columns as a pandas frame, or raise `Error` if pandas is missing."""
    try:
        import pandas as pd
    except ImportError:
        raise Error("to_frame needs pandas: install it, or use the result's records() or rows()") from None
    return pd.DataFrame(rows, columns=columns)


@dataclass(frozen=True, repr=False)
class Matches(ABC):
    """A record for each article, as `--json` prints it. Its posts, best first, have `id`, `score` and `repeats`."""

    articles: list[dict[str, Any]]
    KEY: ClassVar[str]
    """Where an article's record has its posts."""
    COLUMNS: ClassVar[list[str]]
    """The names of what `row` gives."""

    @abstractmethod
    def row(self, article: str, rank: int, post: dict[str, Any]) -> list[Any]:
        """Return the `COLUMNS` of one post."""

    def rows(self) -> list[list[Any]]:
        """Return a row for each article and post, as `--csv` prints them."""
        return [self.row(own["id"], rank, post) for own in self.articles for rank, post in enumerate(own[self.KEY], 1)]

    def to_frame(self) -> Any:
        """Return the rows as a pandas frame."""
        return to_frame(self.rows(), self.COLUMNS)

    def to_run(self) -> Run:
        """Return the posts as a run. Repeats are in it, with the score of their original."""
        scores = {
            article["id"]: {own["id"]: post["score"] for post in article[self.KEY] for own in (post, *post["repeats"])}
            for article in self.articles
        }
        return Run.from_dict(scores)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.rows()):,} posts for {len(self.articles):,} articles>"
