"""Linking news articles to the posts that discuss them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import testbed

if TYPE_CHECKING:
    from testbed_linking.links import link as link


def __getattr__(name: str) -> Any:
    """Import `link` when it is first used, since this module is loaded at every start."""
    if name != "link":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from testbed_linking.links import link

    return link


@testbed.hookimpl
def testbed_query_models() -> dict[str, str]:
    return {
        "article": "testbed_linking.article:Article",
        "distinctive": "testbed_linking.distinctive:Distinctive",
        "entities": "testbed_linking.entities:Entities",
        "field": "testbed_linking.field:OneField",
        "graph": "testbed_linking.graph:Graph",
        "linked": "testbed_linking.linked:Linked",
        "quotes": "testbed_linking.quotes:Quotes",
    }


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {"meaning": "testbed_linking.meaning:Meaning", "rivals": "testbed_linking.rivals:Rivals"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_linking.command import link

    return {"link": link}
