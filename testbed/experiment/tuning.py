"""Cross-validation. Given some training units, every choice and every fit, upstream too, sees those alone."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from testbed.analysis import TRAINING, assign_folds, choose_cell
from testbed.core.task import Output, Rows, Scores, System, Units
from testbed.experiment.config.spec import FOLDS
from testbed.experiment.plan import Node
from testbed.experiment.work import Work, naming


@dataclass(frozen=True)
class Setup:
    """A system with nothing left to choose or fit, in itself or upstream. Those with equal keys give equal outputs."""

    key: Hashable
    node: Node = field(compare=False)
    system: System = field(compare=False)
    inputs: Mapping[str, Setup] = field(compare=False)


class Tuner:
    """Sets systems up on training units. `output_of` and `scores_of` give what a run that is not tuned has stored."""

    def __init__(
        self, work: Work, folds: np.ndarray, output_of: Callable[[Node], Output], scores_of: Callable[[Node], Scores]
    ) -> None:
        self.work, self.folds, self._output_of, self._scores_of = work, folds, output_of, scores_of
        self.held_out = [folds == fold for fold in range(int(folds.max()) + 1)]
        self.everything = folds == TRAINING if TRAINING in folds else np.ones(len(folds), bool)
        self._setups: dict[tuple[str, bytes], Setup] = {}
        self._choices: dict[tuple[str, bytes], int] = {}
        self._scores: dict[Setup, Scores] = {}
        self.output = lru_cache(maxsize=8)(self._output)

    def chosen(self, sweep: Node) -> list[int]:
        """Return the position of each fold's cell."""
        return [self._choose(sweep, ~held_out) for held_out in self.held_out]

    def final(self, node: Node) -> Setup:
        """Return a system as chosen and fitted on all the units that may train."""
        return self._setup(node, self.everything)

    def stitched_output(self, node: Node) -> Output:
        """Return what each fold gave for its own units, and what the final system gave for units in no fold."""
        from testbed.experiment.stitch import joined, part_of

        served = self._served(node)
        if served.keys() == {self.final(node)}:
            return self.output(self.final(node))
        ids, parts, unjudged = self.work.units.ids, [], False
        for setup, units in served.items():
            output = self.output(setup)
            with naming(node.name):
                parts.append(part_of(output, list(itertools.compress(ids, units))))
                unjudged = unjudged or part_of(output, ids, inside=False).table.num_rows > 0
        if unjudged:
            parts.append(part_of(self.output(self.final(node)), ids, inside=False))
        with naming(node.name):
            return joined(parts, ids)

    def stitched_scores(self, node: Node) -> Scores:
        """Return each fold's rows for its own units."""
        served = self._served(node)
        scores = [self._scored(setup) for setup in served]
        notes = [note for note in scores[0].notes if all(note in other.notes for other in scores)]
        return Scores(_stitched([score.rows for score in scores], list(served.values())), notes)

    def _served(self, node: Node) -> dict[Setup, np.ndarray]:
        """Return the distinct setups of the folds, and which units each one serves."""
        served: dict[Setup, np.ndarray] = {}
        for held_out in self.held_out:
            setup = self._setup(node, ~held_out)
            served[setup] = served.get(setup, False) | held_out
        return served

    def _setup(self, node: Node, training: np.ndarray) -> Setup:
        if node.system is None:
            return self._setup(node.cells[self._choose(node, training)], training)
        key = (node.id, np.packbits(training).tobytes() if node.tuned else b"")
        if key not in self._setups:
            inputs = {name: self._setup(upstream, training) for name, upstream in node.inputs.items()}
            if node.system.learns:
                ids = list(itertools.compress(self.work.units.ids, training))
                fitted = self.work.fit(node.name, node.system, self._outputs(inputs), ids)
                self._setups[key] = Setup(key, node, fitted, inputs)
            else:
                self._setups[key] = Setup((node.id, *inputs.values()), node, node.system, inputs)
        return self._setups[key]

    def _choose(self, sweep: Node, training: np.ndarray) -> int:
        key = (sweep.id, np.packbits(training).tobytes())
        if key not in self._choices:
            rows = [self._training_rows(cell, training) for cell in sweep.cells]
            with naming(sweep.name):
                self._choices[key] = choose_cell(rows, self.work.measures[0], training)
        return self._choices[key]

    def _training_rows(self, cell: Node, training: np.ndarray) -> Rows:
        """Return a cell's rows for the training units. If it is fitted, no row comes from a fit that saw its unit."""
        if not cell.fits:
            return self._scored(self._setup(cell, training)).rows
        parts = self._inner_folds(training)
        return _stitched([self._scored(self._setup(cell, training & ~part)).rows for part in parts], parts)

    def _inner_folds(self, training: np.ndarray) -> list[np.ndarray]:
        """Split training units by the experiment's folds, so that fits are shared; or anew, if one fold is left."""
        folds, units = self.folds.copy(), self.work.units
        if len(np.unique(folds[training])) < 2:
            groups = None if units.groups is None else list(itertools.compress(units.groups, training))
            folds[training] = assign_folds(
                Units(list(itertools.compress(units.ids, training)), groups), FOLDS, self.work.seed
            )
        return [training & (folds == fold) for fold in np.unique(folds[training])]

    def _scored(self, setup: Setup) -> Scores:
        if not setup.node.tuned:
            return self._scores_of(setup.node)
        if setup not in self._scores:
            self._scores[setup] = self.work.score(setup.node.name, self.output(setup))
        return self._scores[setup]

    def _output(self, setup: Setup) -> Output:
        if not setup.node.tuned:
            return self._output_of(setup.node)
        return self.work.run(setup.node.name, setup.system, self._outputs(setup.inputs))

    def _outputs(self, inputs: Mapping[str, Setup]) -> dict[str, Output]:
        return {name: self.output(setup) for name, setup in inputs.items()}


def _stitched(rows: Sequence[Rows], parts: Sequence[np.ndarray]) -> Rows:
    joined = {name: np.array(column, np.result_type(*(r[name] for r in rows))) for name, column in rows[0].items()}
    for source, part in zip(rows, parts, strict=True):
        for name, column in joined.items():
            column[part] = source[name][part]
    return joined
