"""Linking news articles to the posts that discuss them."""

from collections.abc import Callable

import testbed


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
    return {"rivals": "testbed_linking.rivals:Rivals"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_linking.command import link

    return {"link": link}
