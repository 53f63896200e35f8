"""Hashtag translation and clustering across languages, and trending counts that are corrected for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import testbed

if TYPE_CHECKING:
    import pluggy

    from testbed_hashtags.translator import Translator
    from testbed_hashtags.trending import hashtags as hashtags


def __getattr__(name: str) -> Any:
    """Import `hashtags` when it is first asked for, since this package loads at every start."""
    if name != "hashtags":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from testbed_hashtags.trending import hashtags

    return hashtags


class Hooks:
    """The kind of method that this plugin adds."""

    @testbed.hookspec
    def testbed_translators(self) -> Mapping[str, type[Translator] | str]:  # type: ignore[empty-body]
        """Offer translators, which cluster hashtags into topics and find the tags that name the same thing."""


@testbed.hookimpl
def testbed_addhooks(manager: pluggy.PluginManager) -> None:
    manager.add_hookspecs(Hooks)


@testbed.hookimpl
def testbed_translators() -> dict[str, str]:
    return {"joint": "testbed_hashtags.joint:Joint", "spelling": "testbed_hashtags.spelling:Spelling"}


@testbed.hookimpl
def testbed_tasks() -> dict[str, str]:
    return {"hashtags": "testbed_hashtags.task:Hashtags"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_hashtags.command import hashtags

    return {"hashtags": hashtags}


@testbed.hookimpl
def testbed_kits() -> dict[str, str]:
    return {"translator": f"{__name__}.kits.translator:Example"}
