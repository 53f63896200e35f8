"""What a reader chooses of a result, and what it is called. No choice changes a score or a test."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from testbed.analysis.result import Contrast, RandomEffects, Result, SystemResult
from testbed.core.errors import Error

T = TypeVar("T")
Pair = TypeVar("Pair", Contrast, RandomEffects)


@dataclass(frozen=True)
class Layout:
    """How a report shows its results. Tests stay corrected for all systems of their experiment, shown or not."""

    systems: Sequence[str] = ()
    """The systems to show, in this order. By default, all."""
    measures: Sequence[str] = ()
    """The same for the measures, in any letter case."""
    digits: int | None = None
    """The decimals of scores and differences. CSV keeps all."""
    names: Mapping[str, str] = field(default_factory=dict)
    """What to call systems, measures, collections and experiments. It stays text."""
    latex_names: Mapping[str, str] = field(default_factory=dict)
    """The same as LaTeX code, which `.tex` gets as it is."""
    caption: str | None = None
    """Text in place of the description under the table of scores."""
    label: str = ""
    """The LaTeX label of that table."""
    wide: bool = False
    """Whether it is a `table*` even if it fits a column."""
    difference: float | None = None
    """The difference for which to give the units needed. By default the `margin`, or else each system's own."""

    def apply(self, results: Sequence[Result]) -> list[Result]:
        """Return copies with only what is chosen, under its new names. A result with none of it is left out."""
        systems = dict.fromkeys(name for result in results for name in result.systems)
        measures = {name.lower(): name for result in results for name in result.measures}
        _check(self.systems, systems, "system")
        _check((measures.get(name.lower(), name) for name in self.measures), measures.values(), "measure")
        _check([*self.names, *self.latex_names], names_in(results), "system, measure, collection or experiment")
        shown = [narrowed for result in results if (narrowed := self._narrowed(result)).systems and narrowed.measures]
        if results and not shown:
            raise Error("no experiment has both one of these systems and one of these measures")
        return shown

    def name(self, given: str) -> str:
        """Return what something is called in the report."""
        return self.names.get(given, given)

    def _renamed(self, values: Mapping[str, T]) -> dict[str, T]:
        renamed = {self.name(key): value for key, value in values.items()}
        if len(renamed) < len(values):
            names = list(map(self.name, values))
            raise Error(f"two things would be called {max(names, key=names.count)!r}")
        return renamed

    def _narrowed(self, result: Result) -> Result:
        name, spelled = self.name, {measure.lower(): measure for measure in result.measures}
        systems = [each for each in self.systems or result.systems if each in result.systems]
        measures = (
            [spelled[m.lower()] for m in self.measures if m.lower() in spelled] if self.measures else result.measures
        )
        needed = {*systems, *result.baselines}

        def pairs(given: Sequence[Pair]) -> list[Pair]:
            kept = (p for p in given if p.system in systems and p.baseline in needed and p.measure in measures)
            return [
                pair.model_copy(update={key: name(getattr(pair, key)) for key in ("system", "baseline", "measure")})
                for pair in sorted(kept, key=lambda pair: systems.index(pair.system))
            ]

        effects = pairs(result.random_effects)
        for effect in effects:
            effect.differences, effect.intervals = self._renamed(effect.differences), self._renamed(effect.intervals)
        self._renamed(dict.fromkeys(needed))
        changes = {
            "systems": self._renamed({each: self._system(result.systems[each]) for each in systems}),
            "measures": list(self._renamed(dict.fromkeys(measures))),
            "contrasts": pairs(result.contrasts),
            "random_effects": effects,
            "collections": self._renamed({key: self._narrowed(part) for key, part in result.collections.items()}),
            "borrowed": [
                row.model_copy(update={"system": name(row.system), "collection": name(row.collection)})
                for row in result.borrowed
                if row.system in systems
            ],
            "history": [
                past.model_copy(update={"scores": {name(k): self._renamed(v) for k, v in past.scores.items()}})
                for past in result.history
            ],
            "per_unit": {name(key): self._renamed(rows) for key, rows in result.per_unit.items() if key in needed},
            "digits": result.digits if self.digits is None else self.digits,
            "wanted": self.difference or result.wanted,
            "chosen_by": name(result.deciding),
            "experiment": name(result.experiment),
            "part_of": name(result.part_of),
        }
        lists = ("baselines", "lower_is_better", "descriptive", "tuned_on")
        return result.model_copy(update=changes | {key: list(map(name, getattr(result, key))) for key in lists})

    def _system(self, system: SystemResult) -> SystemResult:
        cells = [cell.model_copy(update={"scores": self._renamed(cell.scores)}) for cell in system.cells]
        scores, interval = self._renamed(system.scores), self._renamed(system.interval)
        return system.model_copy(update={"scores": scores, "interval": interval, "cells": cells})


def names_in(results: Iterable[Result]) -> list[str]:
    """Return all that can be given another name."""
    names: list[str] = []
    for result in results:
        wholes = (part.part_of for part in result.collections.values())
        names += [*result.systems, *result.measures, *result.collections, *wholes, result.experiment]
    return list(dict.fromkeys(filter(None, names)))


def _check(given: Iterable[str], known: Iterable[str], kind: str) -> None:
    names = list(known)
    for name in given:
        if name not in names:
            raise Error(f"there is no {kind} {name!r}. Choose from: {', '.join(names)}.")
