"""Tokenizers, and the query model that takes a topic's text as it is."""

import testbed


@testbed.hookimpl
def testbed_tokenizers() -> dict[str, str]:
    return {
        "english": "testbed_text.english:English",
        "simple": "testbed_text.simple:Simple",
        "snowball": "testbed_text.snowball:Snowball",
        "whitespace": "testbed_text.whitespace:Whitespace",
    }


@testbed.hookimpl
def testbed_query_models() -> dict[str, str]:
    return {"text": "testbed_text.text:Text"}
