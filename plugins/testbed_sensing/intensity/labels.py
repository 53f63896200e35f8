"""Names on a map, each in full and clear of the others.

A name that fits goes inside its region. Other regions get a number at the nearest free spot, and a legend.
"""

from __future__ import annotations

import functools
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

SIZE, LINE = 11, 14
"""The height of the letters and of a line, in pixels."""
_SHORT = 3  # letters: such a name is as small as a number
_GRID = (np.arange(-250, 251, 5) + 1j * np.arange(-250, 251, 5)[:, None]).ravel()
_STEPS = _GRID[np.argsort(np.abs(_GRID), kind="stable")]


@dataclass(frozen=True)
class Label:
    """Lines of text around a point, for the region whose middle is `anchor`."""

    lines: list[str]
    at: complex
    anchor: complex

    @functools.cached_property
    def box(self) -> Any:
        half = complex(max(map(width_of, self.lines)) + 2, LINE * len(self.lines)) / 2
        return shapely.box(*xy(self.at - half), *xy(self.at + half))


def xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def width_of(text: str, size: float = SIZE) -> float:
    """Return the pixels that a text takes at most. The reader's font is not known, so this allows for a wide one."""
    wide = (unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@%ЖШЩЮжшщю" for letter in text)
    return size * sum(
        1.0 if big else 0.78 if letter.isupper() else 0.62 for big, letter in zip(wide, text, strict=True)
    )


def wrapped(text: str, width: float, size: float = SIZE) -> list[str]:
    """Return a text in lines that are no wider than this."""
    letters = len(text)
    while letters > 1 and max(width_of(line, size) for line in textwrap.wrap(text, letters)) > width:
        letters = letters * 19 // 20
    return textwrap.wrap(text, letters)


def arrange(names: Sequence[str], shapes: np.ndarray, frame: Any) -> tuple[list[Label], list[str]]:
    """Return the labels of the shapes, all within a frame, and the legend of those that are numbers."""
    middles = shapely.get_coordinates(shapely.get_point(shapely.maximum_inscribed_circle(shapes, 0.5), 0)) @ [1, 1j]
    labels: list[Label] = []
    crowded: list[tuple[str, complex]] = []
    for name, shape, middle in zip(names, shapely.buffer(shapes, 3), middles, strict=True):
        forms = [textwrap.wrap(name, -(-len(name) // lines) + 2, break_long_words=False) for lines in (1, 2, 3)]
        fitting = (label for lines in forms if shape.contains((label := Label(lines, middle, middle)).box))
        if inside := next((label for label in fitting if _clear(label, _STEPS[:1], labels, frame).size), None):
            labels.append(inside)
        else:
            crowded.append((name, middle))
    legend: list[str] = []
    numbers = (str(number) for number in range(1, 2 * len(names) + 1) if str(number) not in names)
    for name, middle in sorted(crowded, key=lambda each: each[0].casefold()):
        tag = name if len(name) <= _SHORT else next(numbers)
        for step in _clear(Label([tag], middle, middle), _STEPS, labels, frame)[:1]:
            labels.append(Label([tag], middle + step, middle))
            legend += [f"{tag} {name}"] * (tag != name)
    return labels, legend


def _clear(label: Label, steps: np.ndarray, others: list[Label], frame: Any) -> np.ndarray:
    """Return the steps after which a label lies within the frame and touches no other."""
    west, north, east, south = np.array(label.box.bounds)[:, None] + [steps.real, steps.imag] * 2
    left, top, right, bottom = frame.bounds
    free = (west >= left) & (north >= top) & (east <= right) & (south <= bottom)
    for left, top, right, bottom in (other.box.bounds for other in others):
        free &= (east + 1 < left) | (west - 1 > right) | (south < top) | (north > bottom)
    return steps[free]
