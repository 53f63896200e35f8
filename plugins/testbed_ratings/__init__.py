"""Predict ratings from what social media says about an item (Oghina, Breuss, Tsagkias and de Rijke, ECIR 2012)."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import testbed

if TYPE_CHECKING:
    import pluggy

    from testbed_ratings.predictor import Predictor


class Hooks:
    """The kind of method that this plugin adds."""

    @testbed.hookspec
    def testbed_predictors(self) -> Mapping[str, type[Predictor] | str]:  # type: ignore[empty-body]
        """Offer predictors, which learn from rated items and predict the ratings of others."""


@testbed.hookimpl
def testbed_addhooks(manager: pluggy.PluginManager) -> None:
    manager.add_hookspecs(Hooks)


@testbed.hookimpl
def testbed_predictors() -> dict[str, str]:
    return {
        "forest": "testbed_ratings.forest:Forest",
        "kernel": "testbed_ratings.kernel:Kernel",
        "mean": "testbed_ratings.mean:Mean",
        "ridge": "testbed_ratings.ridge:Ridge",
        "svr": "testbed_ratings.svr:SupportVectors",
    }


@testbed.hookimpl
def testbed_tasks() -> dict[str, str]:
    return {"ratings": "testbed_ratings.task:Ratings"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_ratings.command import ratings

    return {"ratings": ratings}


@testbed.hookimpl
def testbed_kits() -> dict[str, str]:
    return {"predictor": f"{__name__}.kits.predictor:Example"}
