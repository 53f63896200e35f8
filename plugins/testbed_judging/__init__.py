"""Make ground truth: choose what to judge, judge it, estimate the scores meanwhile, and know when to stop."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import testbed

if TYPE_CHECKING:
    import pluggy

    from testbed_judging.strategy import Strategy

_STRATEGIES = {
    "compare": "modelled:Compare",
    "find": "modelled:Find",
    "depth": "classic:Depth",
    "move-to-front": "classic:MoveToFront",
    "max-mean": "classic:MaxMean",
    "hedge": "classic:Hedge",
}


class _Hooks:
    @staticmethod
    @testbed.hookspec
    def testbed_poolings() -> Mapping[str, type[Strategy] | str]:  # type: ignore[empty-body]
        """Offer pooling strategies, which choose the documents to judge next."""


@testbed.hookimpl
def testbed_addhooks(manager: pluggy.PluginManager) -> None:
    manager.add_hookspecs(_Hooks)


@testbed.hookimpl
def testbed_poolings() -> dict[str, str]:
    return {name: f"{__name__}.{place}" for name, place in _STRATEGIES.items()}


@testbed.hookimpl
def testbed_names() -> dict[str, str]:
    return {"Pool": f"{__name__}.pool:Pool"}


@testbed.hookimpl
def testbed_tasks() -> dict[str, str]:
    return {"judging": f"{__name__}.task:Judging"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_judging import commands

    return {"judge": commands.judge, "pool": commands.pool, "agree": commands.agree}


@testbed.hookimpl
def testbed_kits() -> dict[str, str]:
    return {"pooling": f"{__name__}.kits.pooling:Example"}
