"""Language identification with priors, and how the use of a platform differs by language."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import testbed

if TYPE_CHECKING:
    import pluggy

    from testbed_language.api import label, usage
    from testbed_language.identifier import Identifier
    from testbed_language.priors.base import LanguagePrior

__all__ = ["label", "usage"]


def __getattr__(name: str) -> Any:
    """Load the functions on first use, since every start of the program imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from testbed_language import api

    return getattr(api, name)


class Hooks:
    """The kinds of method that this plugin adds."""

    @testbed.hookspec
    def testbed_identifiers(self) -> Mapping[str, type[Identifier] | str]:  # type: ignore[empty-body]
        """Offer identifiers, which tell a language from text alone."""

    @testbed.hookspec
    def testbed_language_priors(self) -> Mapping[str, type[LanguagePrior] | str]:  # type: ignore[empty-body]
        """Offer language priors, which expect a post's language from what surrounds it."""


@testbed.hookimpl
def testbed_addhooks(manager: pluggy.PluginManager) -> None:
    manager.add_hookspecs(Hooks)


@testbed.hookimpl
def testbed_identifiers() -> dict[str, str]:
    return {
        "naive-bayes": "testbed_language.naive_bayes:NaiveBayes",
        "ngrams": "testbed_language.rank_order:RankOrder",
        "py3langid": "testbed_language.langid:Py3Langid",
        "wordfreq": "testbed_language.word_frequency:WordFrequency",
    }


@testbed.hookimpl
def testbed_language_priors() -> dict[str, str]:
    return {
        "author": "testbed_language.priors.author:Author",
        "conversation": "testbed_language.priors.conversation:Conversation",
        "hashtag": "testbed_language.priors.hashtag:Hashtag",
        "link": "testbed_language.priors.link:Link",
        "mention": "testbed_language.priors.mention:Mention",
        "stream": "testbed_language.priors.stream:WholeStream",
    }


@testbed.hookimpl
def testbed_tasks() -> dict[str, str]:
    return {"language": "testbed_language.task:LanguageTask"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_language import commands

    return {"language": commands.language, "usage": commands.usage}


@testbed.hookimpl
def testbed_kits() -> dict[str, str]:
    return {"identifier": f"{__name__}.kits.identifier:Example", "language-prior": f"{__name__}.kits.prior:Example"}
