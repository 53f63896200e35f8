"""Cross-validation. Given some training units, every choice and every fit, upstream too, sees those alone."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from testbed.analysis import TRAINING, assign_folds, choose_cell
from testbed.core.task import Output, Rows, Scores, System, Units
from testbed.core.watch import Memo
from testbed.experiment.config.spec import FOLDS
from testbed.experiment.plan import Node
from testbed.experiment.work import Work, naming

Wanted = tuple[str, ...] | None
"""Some units, or None for all."""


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
        self._kept, self._outputs = Memo(), Memo(size=8)

    def chosen(self, sweep: Node) -> list[int]:
        """Return the position of each fold's cell."""
        return [self._choose(sweep, ~held_out) for held_out in self.held_out]

    def final(self, node: Node) -> Setup:
        """Return a system as chosen and fitted on all the units that may train."""
        return self._setup(node, self.everything)

    def stitched_output(self, node: Node) -> Output:
        """Return what each fold gave for its own units, and what the final system gave for units in no fold."""
        from testbed.experiment.stitch import joined, part_of

        final, served = self.final(node), self._served(node)  # the largest fit first, so a refusal comes at once
        if served.keys() == {final}:
            return self._output(final, None)
        ids, parts, asked = self.work.units.ids, [], self.work.task.asked(self.work.data)
        others = None if asked is None else tuple(sorted(set(asked).difference(ids)))
        unjudged = bool(others)
        for setup, units in served.items():
            output = self._output(setup, wanted := self._ids(units))
            with naming(node.name):
                parts.append(part_of(output, wanted))
                unjudged = unjudged or part_of(output, ids, inside=False).table.num_rows > 0
        if unjudged:
            parts.append(part_of(self._output(final, others), ids, inside=False))
        with naming(node.name):
            return joined(parts, ids)

    def stitched_scores(self, node: Node) -> Scores:
        """Return each fold's rows for its own units."""
        served = self._served(node)
        scores = [self._scored(setup, None) for setup in served]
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
        system = node.system

        def set_up() -> Setup:
            inputs = {name: self._setup(upstream, training) for name, upstream in node.inputs.items()}
            if not system.learns:
                return Setup((node.id, *inputs.values()), node, system, inputs)
            given = self._inputs(inputs, None if node.coupled else self._ids(training))
            return Setup(key, node, self.work.fit(node.name, system, given, list(self._ids(training))), inputs)

        return self._kept.get(key, set_up)

    def _choose(self, sweep: Node, training: np.ndarray) -> int:
        def choose() -> int:
            rows = [self._training_rows(cell, training) for cell in sweep.cells]
            with naming(sweep.name):
                return choose_cell(rows, self.work.measures[0], training)

        return self._kept.get((sweep.id, np.packbits(training).tobytes()), choose)

    def _training_rows(self, cell: Node, training: np.ndarray) -> Rows:
        """Return a cell's rows for the training units. If it is fitted, no row comes from a fit that saw its unit."""
        if not cell.fits:
            return self._scored(self._setup(cell, training), None).rows
        parts = self._inner_folds(training)
        return _stitched(
            [self._scored(self._setup(cell, training & ~part), self._ids(part)).rows for part in parts], parts
        )

    def _inner_folds(self, training: np.ndarray) -> list[np.ndarray]:
        """Split training units by the experiment's folds, so that fits are shared; or anew, if one fold is left."""
        folds, units = self.folds.copy(), self.work.units
        if len(np.unique(folds[training])) < 2:
            groups = None if units.groups is None else list(itertools.compress(units.groups, training))
            folds[training] = assign_folds(
                Units(list(itertools.compress(units.ids, training)), groups), FOLDS, self.work.seed
            )
        return [training & (folds == fold) for fold in np.unique(folds[training])]

    def _scored(self, setup: Setup, units: Wanted) -> Scores:
        """Return scores whose rows are right for these units at least."""
        if not setup.node.tuned:
            return self._scores_of(setup.node)
        units = self._narrowed(setup, units)
        return self._kept.get((setup, units), lambda: self.work.score(setup.node.name, self._output(setup, units)))

    def _output(self, setup: Setup, units: Wanted) -> Output:
        """Return an output that has these units at least."""
        if not setup.node.tuned:
            return self._output_of(setup.node)
        name, units = setup.node.name, self._narrowed(setup, units)
        return self._outputs.get(
            (setup, units),
            lambda: Output.joined(self.work.run(name, setup.system, self._inputs(setup.inputs, units), units)),
        )

    def _narrowed(self, setup: Setup, units: Wanted) -> Wanted:
        """What is fitted serves one fold, so it is asked only for the units that are wanted, if the task allows."""
        return units if setup.node.fits and not setup.node.coupled and self.work.task.asked(self.work.data) else None

    def _inputs(self, inputs: Mapping[str, Setup], units: Wanted) -> dict[str, Output]:
        return {name: self._output(setup, units) for name, setup in inputs.items()}

    def _ids(self, units: np.ndarray) -> tuple[str, ...]:
        return tuple(itertools.compress(self.work.units.ids, units))


def _stitched(rows: Sequence[Rows], parts: Sequence[np.ndarray]) -> Rows:
    joined = {name: np.array(column, np.result_type(*(r[name] for r in rows))) for name, column in rows[0].items()}
    for source, part in zip(rows, parts, strict=True):
        for name, column in joined.items():
            column[part] = source[name][part]
    return joined
