"""The intensity of events by region and local hour, day or week, from raw posts."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import testbed
from testbed_sensing.intensity.command import intensity

if TYPE_CHECKING:
    from testbed_sensing.intensity.estimation import Estimate as Estimate
    from testbed_sensing.intensity.estimation import estimate as estimate


def __getattr__(name: str) -> Any:
    """Import `estimate` and `Estimate` when they are used, since this package loads at every start."""
    if name not in ("estimate", "Estimate"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from testbed_sensing.intensity import estimation

    return getattr(estimation, name)


@testbed.hookimpl
def testbed_tasks() -> dict[str, str]:
    return {"intensity": f"{__name__}.task:Intensity"}


@testbed.hookimpl
def testbed_sensors() -> dict[str, str]:
    return {
        "counts": f"{__name__}.counts:Counts",
        "scaled": f"{__name__}.scaled:Scaled",
        "socioscope": f"{__name__}.socioscope:Socioscope",
        "laplacian": f"{__name__}.laplacian:Laplacian",
    }


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    return {"sense intensity": intensity}


@testbed.hookimpl
def testbed_kits() -> dict[str, str]:
    return {"intensity-sensor": f"{__name__}.kits.sensor:Example"}
