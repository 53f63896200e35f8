"""The result of a comparison: plain data that a version stores whole, so that showing it needs no plugin or data."""

import pkgutil
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from testbed.core.errors import Error
from testbed.core.exhibits import Exhibit

Interval = tuple[float, float]
Test = Literal["t", "permutation"]


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Contrast(_Model):
    """One system against another on one measure. What cannot be computed is None."""

    system: str
    baseline: str
    measure: str
    difference: float | None
    """The system's score less the baseline's."""
    interval: Interval | None = None
    effect_size: float | None = None
    """The difference over its standard deviation among units (Cohen's d for pairs)."""
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    p_raw: float | None = None
    p: float | None = None
    """After Holm's correction over all contrasts on this measure."""
    tuning_factor: float | None = None
    """What the variance was multiplied by, to allow for tuning. None if neither system needs that."""
    p_plain: float | None = None
    """With a `tuning_factor`, the p of the same test without it, and without Holm's correction."""
    p_equivalent_raw: float | None = None
    p_equivalent: float | None = None
    """That the difference lies within the result's `margin`: two one-sided t-tests, after Holm's correction."""
    detectable: float | None = None
    """The true difference that this test would find four times in five."""
    standard_error: float | None = None
    freedom: float | None = None
    level: float | None = None
    """What `p_raw` must be under to be significant, with the other contrasts as they are."""
    rests_on_unjudged: bool = False
    """Whether judging the two systems' unjudged results could well change the verdict."""

    @property
    def significant(self) -> bool:
        """Whether the corrected p-value is under 0.05."""
        return self.p is not None and self.p < 0.05


class CellResult(_Model):
    """One cell of a sweep, with its scores on the reported units."""

    run: str | None = None
    params: dict[str, Any]
    scores: dict[str, float | None]


class Effect(_Model):
    """The share of the variation among a grid's cells that comes from one choice, or from an interaction of several."""

    choices: list[str]
    """Empty for all the higher interactions together."""
    share: float


class Cost(_Model):
    """What a system and all that it takes cost, as `run --time` measured it. Over collections, each figure's mean."""

    index_seconds: float
    """From an empty cache to the point where it can answer."""
    query_seconds: float
    """The median time for one unit."""
    query_seconds_95: float | None = None
    """The 95th percentile. None where units cannot be asked one by one; `query_seconds` is then their mean."""
    disk_bytes: int
    machine: str = ""


class RandomEffects(_Model):
    """One contrast, with the collections taken as a sample of all collections. Parts count as one."""

    system: str
    baseline: str
    measure: str
    difference: float
    """The mean of the collections' differences, each weighted by its precision."""
    interval: Interval
    p: float
    """Not corrected for the number of contrasts."""
    prediction: Interval | None = None
    """Where a new collection's true difference would lie, 19 times in 20. It needs three collections."""
    tau: float
    """The standard deviation of the collections' true differences."""
    i_squared: float
    """The share of the variation among the collections' differences that their units do not explain."""
    p_disagreement: float
    """Cochran's Q test of the same true difference in all collections."""
    differences: dict[str, float]
    intervals: dict[str, Interval]
    """With `differences`, the rows of a forest plot, by collection."""


class Borrowed(_Model):
    """What a tuned system scores on one collection, by the first measure, with parameters from three places."""

    system: str
    collection: str
    own: float | None
    """Cross-validated on this collection."""
    others: float | None
    """Chosen and fitted on the other collections. This is the score that is reported."""
    defaults: float | None
    """With each swept parameter at its default. None where there is no such system."""
    params: dict[str, Any] = {}
    """The swept parameters that the others chose."""


class SystemResult(_Model):
    """One system's scores and 95% intervals, by measure."""

    run: str | None = None
    cached: bool = False
    params: dict[str, Any] = {}
    scores: dict[str, float | None]
    interval: dict[str, Interval | None] = {}
    compare: bool = True
    learned: bool = False
    cells: list[CellResult] = []
    chosen: list[dict[str, Any]] = []
    """A sweep's parameters in each fold."""
    effects: list[Effect] = []
    cost: Cost | None = None
    unjudged: float | None = None
    """The share of its top ten results that have no judgment."""


class Past(_Model):
    """A version of the experiment in its history: scores by system and measure, and what changed."""

    version: str
    created: str = ""
    scores: dict[str, dict[str, float | None]] = {}
    change: str = ""


class Result(_Model):
    """A comparison, which prints as its tables. `compare` leaves the fields from `experiment` on to its caller."""

    units: int
    """How many units are reported."""
    groups: int | None = None
    folds: int = 0
    """0 if nothing was tuned, and 1 for a train and test split."""
    measures: list[str]
    lower_is_better: list[str] = []
    descriptive: list[str] = []
    """The measures that are not of quality, such as `Judged@10`. They have no best system and no test."""
    baselines: list[str] = []
    test: Test = "t"
    margin: float | None = None
    """The difference within which two systems count as equivalent."""
    systems: dict[str, SystemResult]
    contrasts: list[Contrast] = []
    collections: dict[str, "Result"] = {}
    """Each reported collection's own result. If there are any, `systems` and `contrasts` are the mean over them."""
    part_of: str = ""
    """In a collection's result, the larger collection that it is a part of. Parts are averaged first."""
    tuned_on: list[str] = []
    """The collections that chose and fitted the parameters, if they are borrowed. None ever chooses its own."""
    random_effects: list[RandomEffects] = []
    borrowed: list[Borrowed] = []

    experiment: str = ""
    task: str = ""
    unit: str = "unit"
    """What a unit is called."""
    version: str | None = None
    created: str = ""
    notes: list[str] = []
    exhibits: list[Exhibit] = []
    provenance: dict[str, dict[str, str]] = {}
    """Sections of labels and values, such as `{"Data": {"qrels": "qrels.txt, sha256 3f9c"}, "Libraries": {...}}`."""
    history: list[Past] = []
    """The versions of this experiment, oldest first."""

    unit_ids: list[str] = Field(default=[], exclude=True)
    per_unit: dict[str, dict[str, Sequence[float]]] = Field(default={}, exclude=True)
    """The score on each of `unit_ids`, by system and measure, where it is a mean. Neither is stored: see `attach`."""

    digits: int | None = Field(default=None, exclude=True)
    wanted: float | None = Field(default=None, exclude=True)
    chosen_by: str = Field(default="", exclude=True)
    """What a report's `Layout` sets: its `digits`, its `difference`, and the first measure before it chose others."""

    @property
    def deciding(self) -> str:
        """The measure by which sweeps chose."""
        return self.chosen_by or self.measures[0]

    def attach(self, system: str, ids: Sequence[str], rows: Mapping[str, Any]) -> None:
        """Give a system's rows for the reported units to a stored result, so that a report can plot them."""
        self.unit_ids = list(ids)
        self.per_unit[system] = {name: array("d", rows[name].tolist()) for name in self.measures if name in rows}

    def contrast(self, system: str, measure: str | None = None, baseline: str | None = None) -> Contrast | None:
        """Return the test of a system, by default on the first measure against the first baseline."""
        wanted = (system, baseline or next(iter(self.baselines), None), measure or self.measures[0])
        return next((c for c in self.contrasts if (c.system, c.baseline, c.measure) == wanted), None)

    def improves(self, contrast: Contrast) -> bool:
        """Return whether a difference is in the good direction of its measure."""
        return (contrast.difference or 0) * (-1 if contrast.measure in self.lower_is_better else 1) > 0

    def summary(self) -> dict[str, Any]:
        """Return what `run --json` and `eval --json` print. Ids that the result lacks are left out."""
        names = {"experiment": self.experiment, "task": self.task, "version": self.version}
        return {
            **{key: value for key, value in names.items() if value},
            "units": self.units,
            "measures": self.measures,
            "baselines": self.baselines,
            "test": self.test,
            **({"margin": self.margin} if self.margin else {}),
            "systems": {name: self._summary_of(name) for name in self.systems},
            "contrasts": [contrast.model_dump(mode="json") for contrast in self.contrasts],
            "notes": self.notes,
            **self.model_dump(mode="json", include={"part_of", "tuned_on"}, exclude_defaults=True),
            **(self._summary_of_collections() if self.collections else {}),
        }

    def _summary_of_collections(self) -> dict[str, Any]:
        each = {name: result.summary() for name, result in self.collections.items()}
        return {"collections": each, **self.model_dump(mode="json", include={"random_effects", "borrowed"})}

    def _summary_of(self, name: str) -> dict[str, Any]:
        system = self.systems[name]
        keys = {"scores", "interval"}
        keys |= {"run", "cached"} if system.run else {"cached"} if self.collections else set()
        keys |= {"cost"} if system.cost else set()
        keys |= {"cells", "chosen", "effects"} if system.cells else set()
        keys |= set() if system.unjudged is None else {"unjudged"}
        summary = system.model_dump(mode="json", include=keys)
        tests = {measure: c for measure in self.measures if (c := self.contrast(name, measure))}
        of_tests = ["p", "detectable", *(["p_equivalent"] if self.margin else [])]
        of_tests += ["tuning_factor", "p_plain"] if any(c.tuning_factor for c in tests.values()) else []
        summary |= {key: {measure: getattr(c, key) for measure, c in tests.items()} for key in of_tests}
        for key in ("interval", *of_tests):
            if all(value is None for value in summary[key].values()):
                summary[key] = None
        return summary

    def records(self) -> list[dict[str, Any]]:
        """Return a flat row for each system, measure and baseline. A system that was not tested has one as well."""
        tested: dict[tuple[str, str], list[Contrast | None]] = {}
        for contrast in self.contrasts:
            tested.setdefault((contrast.system, contrast.measure), []).append(contrast)
        rows = []
        for name, system in self.systems.items():
            for measure in self.measures:
                row = {"system": name, "measure": measure, "score": system.scores[measure]}
                span = dict(zip(("low", "high"), system.interval.get(measure) or (None, None), strict=True))
                rows += [row | span | _flat(c) | {"run": system.run} for c in tested.get((name, measure), [None])]
        return rows

    def to_frame(self) -> Any:
        """Return `records` as a pandas frame."""
        try:
            import pandas as pd
        except ImportError:
            raise Error("to_frame needs pandas: install it, or use records()") from None
        return pd.DataFrame(self.records())

    def __repr__(self) -> str:
        return pkgutil.resolve_name("testbed.report.terminal:result_text")(self)  # by name: `report` is a higher layer

    def _repr_html_(self) -> str:
        return pkgutil.resolve_name("testbed.report.terminal:result_html")(self)

    __str__ = __repr__


def _flat(contrast: Contrast | None) -> dict[str, Any]:
    values = contrast.model_dump() if contrast else {}
    values["difference_low"], values["difference_high"] = values.get("interval") or (None, None)
    keys = "baseline difference difference_low difference_high effect_size wins ties losses p_raw p"
    keys += " tuning_factor p_plain p_equivalent detectable"
    return {key: values.get(key) for key in keys.split()}
