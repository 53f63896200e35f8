"""The units of the intensity task: whole maps, from raw posts or from the simulator."""

from __future__ import annotations

import logging
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbed import InputError
from testbed.formats import read_table
from testbed_sensing.intensity.bins import PARTS, Bins
from testbed_sensing.intensity.periods import HOURS
from testbed_sensing.intensity.regions import Regions
from testbed_sensing.intensity.simulation import Simulation, Truth, draw_shape

WHOLE = "whole"
_SIZES = (0.1, 0.3, 3, 10)
_MOST_POSTS = 10_000_000


@dataclass(frozen=True)
class Case:
    """A sensor maps each of the `views`, of which `WHOLE` is the result. The others have fewer or more events.

    `held_out` has the counts that some of those maps must predict, and `curve` names the views of the error curve.
    """

    views: dict[str, Bins]
    held_out: dict[str, Bins]
    curve: tuple[str, ...]
    truth: np.ndarray | None


def observed(bins: Bins, truth: np.ndarray | None) -> Case:
    """Split real posts by author, so that each half predicts the other."""
    first, second = bins.take(range(PARTS // 2)), bins.take(range(PARTS // 2, PARTS))
    views = {WHOLE: bins, "first half": first, "second half": second, "fifth": bins.take(range(PARTS // 5))}
    return Case(views, {"first half": second, "second half": first}, ("fifth", "first half", WHOLE), truth)


def simulated(simulation: Simulation, regions: Regions, truth: Truth, repeat: int, seed: int) -> Case:
    """Draw a truth and posts from it. The first repeat also draws the other sizes of the error curve."""
    random = np.random.default_rng([seed, zlib.crc32(truth.encode()), repeat])
    shape = draw_shape(truth, regions, random)
    planted, again = (simulation.plant(regions, shape, random) for _ in range(2))
    views = {WHOLE: planted.bins()}
    sizes = [size for size in _SIZES if size * simulation.events / simulation.share <= _MOST_POSTS]
    for size in sizes if repeat == 1 else ():
        resized = simulation.model_copy(update={"events": size * simulation.events})
        views[f"{size} times"] = resized.plant(regions, shape, random).bins()
    return Case(views, {WHOLE: again.bins()}, tuple(views) if repeat == 1 else (), planted.truth)


def read_truth(source: Any, regions: Regions, encoding: str) -> np.ndarray:
    """Read the true intensity of every region and hour."""
    table = read_table(source, need=("region", "hour", "intensity"), encoding=encoding)
    numbers = {name.casefold(): number for number, name in enumerate(regions.names)}
    truth, strangers = np.full((len(regions), HOURS), np.nan), set()
    columns = table.text("region").to_pylist(), table.numbers("hour"), table.numbers("intensity")
    for row, (name, hour, intensity) in enumerate(zip(*columns, strict=True)):
        if hour not in range(HOURS):
            raise table.error(row, f"the hour must be a whole number from 0 to 23, not {hour:g}")
        if not 0 <= intensity < np.inf:
            raise table.error(row, f"the intensity must be a number from 0 up, not {intensity:g}")
        if (region := numbers.get(name.casefold())) is None:
            strangers.add(str(name))
        elif np.isnan(truth[region, int(hour)]):
            truth[region, int(hour)] = intensity
        else:
            raise table.error(row, f"{name} at hour {hour:g} is given twice")
    others = f"the truth has regions that the map lacks: {', '.join(sorted(strangers)[:5])}"
    for region, hour in np.argwhere(np.isnan(truth))[:1]:
        cause = f"the truth has no row for {regions.names[region]} at hour {hour}"
        raise InputError(f"{cause}; {others}" if strangers else cause, table.paths[0])
    if not truth.any():
        raise InputError("the truth is zero everywhere, so no error can be relative to it", table.paths[0])
    if strangers:
        logging.getLogger("testbed").info("%s. They are left out.", others)
    return truth
