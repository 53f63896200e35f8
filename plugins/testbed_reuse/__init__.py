"""Finding the copies of an article."""

from collections.abc import Callable

import testbed


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {"best-passage": "testbed_reuse.best_passage:BestPassage"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_reuse.command import republished

    return {"republished": republished}
