"""Find the most active users when only a few can be watched at a time: the `top-m` task, its sensors and commands."""

from collections.abc import Callable

import testbed

_SENSORS = {
    "uniform": "uniform:Uniform",
    "median-elimination": "median_elimination:MedianElimination",
    "halving": "halving:Halving",
    "enhanced-halving": "enhanced_halving:EnhancedHalving",
    "quantiling": "quantiling:Quantiling",
    "lucb": "lucb:Lucb",
    "lucb-batch": "lucb:LucbBatch",
    "sar": "sar:Sar",
    "bayes": "bayes:Bayes",
}


@testbed.hookimpl
def testbed_sensors() -> dict[str, str]:
    return {name: f"{__name__}.sensors.{place}" for name, place in _SENSORS.items()}


@testbed.hookimpl
def testbed_tasks() -> dict[str, str]:
    return {"top-m": f"{__name__}.task:TopM"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_sensing.top_m import commands

    return {"sense watch": commands.watch, "sense budget": commands.budget}


@testbed.hookimpl
def testbed_kits() -> dict[str, str]:
    return {"sensor": f"{__name__}.kits.sensor:Example"}
