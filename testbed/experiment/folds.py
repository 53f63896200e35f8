"""An experiment's one set of folds: drawn, read from a file, or a train and test split."""

from __future__ import annotations

import csv
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from testbed.analysis import TRAINING, assign_folds
from testbed.errors import InputError
from testbed.experiment.sources import Source
from testbed.experiment.spec import Experiment
from testbed.formats import read_text
from testbed.methods import Units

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
        folds = _split(_training_ids(source, experiment.encoding, set(units.ids)), units.ids, file)
    else:
        folds = _numbered(
            _fold_labels(file, experiment.encoding, set(units.ids)) if file else source.value, units.ids, file
        )
    first: dict[str, int] = {}
    for at, group in enumerate(units.groups or ()):
        if folds[first.setdefault(group, at)] != folds[at]:
            pair = f"{units.ids[first[group]]!r} and {units.ids[at]!r}"
            raise InputError(
                f"{pair} are apart, but they belong to one group, {group!r}, and are not independent", file
            )
    return folds


def _rows(file: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the fields of each line that has some. These files need no header, so they are no tables."""
    for number, line in enumerate(read_text(file, encoding=encoding).splitlines(), 1):
        separator = next((mark for mark in "\t;,|" if mark in line.strip()), " ")
        try:
            fields = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise InputError(str(error), file, number) from None
        if (fields := [field.strip() for field in fields if field.strip()]) and not line.startswith("# "):
            yield number, fields


def _training_ids(source: Source, encoding: str, known: set[str]) -> list[str]:
    if not isinstance(source.value, Path):
        return list(source.value)
    lines = {line.strip() for line in read_text(source.value, encoding=encoding).splitlines()}
    if lines - {""} <= known:
        return sorted(lines - {""})
    rows = (fields for _, fields in _rows(source.value, encoding))
    return [id for fields in rows for id in ([" ".join(fields)] if " ".join(fields) in known else fields)]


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


def _fold_labels(file: Path, encoding: str, known: set[str]) -> dict[str, str]:
    """The fold is the last field, unless a header has the column `fold` elsewhere."""
    labels: dict[str, str] = {}
    lines, column = {}, None
    for number, fields in _rows(file, encoding):
        if not labels and "fold" in (names := [field.lower() for field in fields]) and known.isdisjoint(fields):
            column = None if names[-1] == "fold" else names.index("fold")
            continue
        label = fields.pop(min(len(fields) - 1, len(fields) if column is None else column))
        if not fields and label in known:
            raise InputError(f"the unit {label!r} has no fold", file, number)
        if unit := next((id for id in (" ".join(fields), *fields[:1]) if id in known), None):
            label = str(int(float(label))) if re.fullmatch(r"[+-]?\d{1,9}(\.0*)?", label) else label
            if labels.setdefault(unit, label) != label:
                raise InputError(f"the unit {unit!r} is in two folds", file, number)
            lines[unit] = number
    words = [unit for unit, label in labels.items() if not label.removeprefix("-").isdecimal()]
    if 0 < len(words) < len(labels):
        raise InputError(
            f"the fold {labels[words[0]]!r} is not a whole number, as the others are", file, lines[words[0]]
        )
    return labels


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
