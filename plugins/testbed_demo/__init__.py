"""A comparison that needs no download."""

from collections.abc import Callable

import testbed


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_demo.command import demo

    return {"demo": demo}
