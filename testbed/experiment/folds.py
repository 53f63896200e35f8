"""An experiment's one set of folds: drawn, read from a file, or a train and test split."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from testbed.analysis import TRAINING, assign_folds
from testbed.core.errors import InputError
from testbed.core.task import Units
from testbed.experiment.config.spec import Experiment
from testbed.formats.units import read_folds, read_ids

log = logging.getLogger("testbed")


def folds_of(experiment: Experiment, units: Units) -> np.ndarray:
    """Return each unit's fold, from 0, or `TRAINING`."""
    source = experiment.train or experiment.folds
    if not units.ids:
        raise InputError("a sweep or a learned method needs ground truth, and [data] has none")
    if isinstance(source, int):
        return assign_folds(units, source, experiment.seed)
    file = source.value if isinstance(source.value, Path) else None
    if experiment.train:
        training = _training_ids(file, experiment.encoding, set(units.ids)) if file else list(source.value)
        folds = _split(training, units.ids, file)
    else:
        folds = _numbered(read_folds(file, experiment.encoding) if file else source.value, units.ids, file)
    first: dict[str, int] = {}
    for at, group in enumerate(units.groups or ()):
        if folds[first.setdefault(group, at)] != folds[at]:
            pair = f"{units.ids[first[group]]!r} and {units.ids[at]!r}"
            raise InputError(
                f"{pair} are apart, but they belong to one group, {group!r}, and are not independent", file
            )
    return folds


def _training_ids(file: Path, encoding: str, known: set[str]) -> list[str]:
    """A line that is no id may hold several."""
    lines = read_ids(file, encoding)
    return [id for line in lines for id in ([line] if line in known else re.split(r"[\s,;]+", line))]


def _split(training: Sequence[str], ids: Sequence[str], file: Path | None) -> np.ndarray:
    if not (chosen := set(training)):
        raise InputError("train has no ids", file)
    folds = np.array([TRAINING if id in chosen else 0 for id in ids])
    if not (folds == TRAINING).any():
        raise InputError(f"train has ids such as {list(training[:3])}, but the units are such as {list(ids[:3])}", file)
    if (folds == TRAINING).all():
        raise InputError("train has every unit, so none is left to report", file)
    if unknown := sorted(chosen.difference(ids)):
        log.info("%d of the ids in train have no ground truth, such as %r", len(unknown), unknown[0])
    return folds


def _numbered(labels: Mapping[str, str], ids: Sequence[str], file: Path | None) -> np.ndarray:
    if missing := [id for id in ids if id not in labels]:
        raise InputError(
            f"{len(missing)} units have no fold, such as {missing[0]!r}; a line is a unit and its fold", file
        )
    order = sorted({labels[id] for id in ids}, key=lambda label: (len(label), label))
    if len(order) < 2:
        raise InputError("cross-validation needs at least 2 folds, and all units are in one", file)
    number = {label: at for at, label in enumerate(order)}
    return np.array([number[labels[id]] for id in ids])
