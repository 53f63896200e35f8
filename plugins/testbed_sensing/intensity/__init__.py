"""The intensity of events by region and local hour, from raw posts."""

from collections.abc import Callable

import testbed
from testbed_sensing.intensity.command import intensity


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
