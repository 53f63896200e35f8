"""Finding the copies of an article."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import testbed

if TYPE_CHECKING:
    from testbed_reuse.finding import republished as republished


def __getattr__(name: str) -> Any:
    """Import `republished` when it is first used, since this module is loaded at every start."""
    if name != "republished":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from testbed_reuse.finding import republished

    return republished


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {"best-passage": "testbed_reuse.best_passage:BestPassage"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_reuse.command import republished

    return {"republished": republished}
