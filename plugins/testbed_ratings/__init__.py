"""Predict ratings from what social media says about an item (Oghina, Breuss, Tsagkias and de Rijke, ECIR 2012)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import testbed

if TYPE_CHECKING:
    import pluggy

    from testbed_ratings.forecast import Forecast
    from testbed_ratings.predictor import Predictor


def predict(
    items: Any,
    posts: Any = None,
    *,
    predictor: Any = "kernel",
    id_column: str = "",
    rating_column: str = "",
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    after_release: bool = False,
    everything: bool = False,
    why: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Forecast:
    """Fit on the rated items and predict the others, as `testbed ratings` does.

    `items` and `posts` are each a file, several files, a frame or records. `everything` lists the rated items too,
    `why` adds what drove each prediction, and `columns` names the columns of the posts, as in `{"item": "url"}`.
    """
    from testbed_ratings.forecast import forecast
    from testbed_ratings.predictor import Predictor
    from testbed_ratings.task import Ratings

    chosen = Predictor.of(predictor)
    task = Ratings(
        id_column=id_column,
        rating_column=rating_column,
        ignore=(ignore,) if isinstance(ignore, str) else tuple(ignore),
        categories=(categories,) if isinstance(categories, str) else tuple(categories),
        after_release=after_release,
        post_columns=dict(columns or {}),
    )
    return forecast(chosen, task.load(testbed.Sources({"items": items, "posts": posts}, encoding)), everything, why)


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
        "tf-idf": "testbed_ratings.tfidf:TfIdf",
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
