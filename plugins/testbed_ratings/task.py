"""The `ratings` task: predict each item's rating from the other items', by cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_ratings.items import Items
from testbed_ratings.predictor import Predictor

_GROUPS_IN_PLOT = 8


class RatingSystem(testbed.System):
    """A system of the `ratings` task."""

    predictor: Predictor = testbed.named("kernel", "Learns and predicts the ratings.")


@dataclass(frozen=True)
class Data:
    """The items, which are all that a predictor gets, and their ratings, with NaN for none."""

    items: Items
    ratings: np.ndarray

    @property
    def rated(self) -> list[str]:
        """The ids of the items that have a rating."""
        return [self.items.ids[row] for row in np.flatnonzero(np.isfinite(self.ratings)).tolist()]


def rmse(rows: testbed.Rows) -> float:
    """Return the root of the mean squared error."""
    return float(np.sqrt(np.mean(rows["MAE"] ** 2)))


def spearman(rows: testbed.Rows) -> float:
    """Return the correlation of the ranks, or 0 if either side is constant."""
    true, predicted = _centred_ranks(rows["rating"]), _centred_ranks(rows["predicted"])
    scale = np.sqrt((true @ true) * (predicted @ predicted))
    return float(true @ predicted / scale) if scale else 0.0


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    _, distinct, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + len(values)) / 2)[distinct]


class Ratings(testbed.Task[Data, RatingSystem]):
    """Predict the ratings of films or other items from counts, attributes and what is posted about them."""

    system = RatingSystem
    data_keys: ClassVar[Mapping[str, str]] = {
        "items": "A table with an id, a rating (blank where it is unknown) and any other columns.",
        "posts": "Optional: posts with `item`, `text` and, if there are several, `channel`.",
    }
    known_measures = (
        testbed.Measure("MAE", higher_is_better=False, bounds=(0, np.inf)),
        testbed.Measure("RMSE", higher_is_better=False, function=rmse, bounds=(0, np.inf)),
        testbed.Measure("Spearman", function=spearman, bounds=(-1, 1)),
    )
    unit = "item"
    units_quote_data = True

    id_column: str = Field(default="", description="The column of ids, if it is not id, movie, title or the like.")
    rating_column: str = Field(default="", description="The column to predict, if it is not rating, score or the like.")
    ignore: tuple[str, ...] = Field(default=(), description="Columns that are no features.")
    categories: tuple[str, ...] = Field(default=(), description="Columns whose numbers are labels, besides genre.")
    after_release: bool = Field(default=False, description="Use takings, votes, awards and other ratings as features.")
    post_columns: dict[str, str] = Field(
        default={}, description='Other names of the posts\' columns: { item = "url" }.'
    )

    def load(self, sources: testbed.Sources) -> Data:
        from testbed_ratings.reading import read_items

        return Data(*read_items(self, sources.need("items"), sources.get("posts"), sources.encoding))

    def units(self, data: Data) -> testbed.Units:
        return testbed.Units(data.rated)

    def check(self, system: RatingSystem, data: Data) -> None:
        system.predictor.check(data.items)

    def fit(self, system: RatingSystem, data: Data, job: testbed.Job) -> RatingSystem:
        training = set(data.rated if job.units is None else job.units)
        ratings = np.where([item in training for item in data.items.ids], data.ratings, np.nan)
        return system.model_copy(update={"predictor": system.predictor.fit(data.items, ratings, job.seed)})

    def run(self, system: RatingSystem, data: Data, job: testbed.Job) -> testbed.Output:
        import pyarrow as pa

        from testbed.formats import strings, to_arrow

        columns = [strings(data.items.ids), to_arrow(system.predictor.predict(data.items))]
        return testbed.Output(pa.Table.from_arrays(columns, ["unit", "predicted"]))

    def score(self, output: testbed.Output, data: Data, measures: Sequence[str]) -> testbed.Scores:
        pairs = _pairs(output, data)
        errors = {"MAE": np.abs(pairs["predicted"] - pairs["rating"])}
        return testbed.Scores(errors | pairs if "Spearman" in measures else errors)  # rows are kept in the record

    def exhibits(self, data: Data, outcomes: Mapping[str, testbed.ScoredSystem], measure: str) -> list[testbed.Exhibit]:
        outputs = {name: outcome.output() for name, outcome in outcomes.items()}
        curves = testbed.Curves(
            title="Predicted against true ratings",
            note="The items are in groups of equal size, by their true rating. A perfect system has slope 1.",
            x_label="true rating",
            y_label="mean prediction",
            series={name: _by_true_rating(_pairs(output, data)) for name, output in outputs.items() if output},
        )
        pages = (
            {name: _terms(outcome.system, data) for name, outcome in outcomes.items()} if data.items.comments else {}
        )
        if pages := {name: page for name, page in pages.items() if page}:
            return [curves, testbed.Browser(title="Terms of each system", pages=pages, quotes_data=True)]
        return [curves]


def _pairs(output: testbed.Output, data: Data) -> dict[str, np.ndarray]:
    given = output.by_unit("predicted")
    predicted = np.array([given[item] for item in data.rated])
    return {"rating": data.ratings[np.isfinite(data.ratings)], "predicted": predicted}


def _by_true_rating(rows: testbed.Rows) -> testbed.Series:
    groups = np.array_split(np.argsort(rows["rating"], kind="stable"), min(_GROUPS_IN_PLOT, len(rows["rating"])))
    x, y = ([float(rows[name][group].mean()) for group in groups] for name in ("rating", "predicted"))
    return testbed.Series(x=x, y=y)


def _terms(system: testbed.System, data: Data) -> list[testbed.Listing]:
    assert isinstance(system, RatingSystem)
    terms = system.predictor.fit(data.items, data.ratings).chosen_terms()
    return [terms_listing(terms)] if terms else []


def terms_listing(terms: Sequence[Mapping[str, str | float]]) -> testbed.Listing:
    """Return the table of a predictor's terms."""
    return testbed.Listing(
        title="Terms that separate high from low ratings, among all rated items",
        note="The log-likelihood ratio is negative for a term of low ratings.",
        columns=["channel", "term", "ratio"],
        rows=[[term["channel"], term["term"], term["ratio"]] for term in terms],
    )
