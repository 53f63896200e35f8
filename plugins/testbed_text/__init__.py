"""Tokenizers, and the query models that need only a topic's text."""

import testbed


@testbed.hookimpl
def testbed_tokenizers() -> dict[str, str]:
    return {
        "english": "testbed_text.english:English",
        "multilingual": "testbed_text.multilingual:Multilingual",
        "ngrams": "testbed_text.ngrams:NGrams",
        "simple": "testbed_text.simple:Simple",
        "snowball": "testbed_text.snowball:Snowball",
        "tweet": "testbed_text.tweet:Tweet",
        "whitespace": "testbed_text.whitespace:Whitespace",
    }


@testbed.hookimpl
def testbed_query_models() -> dict[str, str]:
    return {"rm3": "testbed_text.rm3:RM3", "rocchio": "testbed_text.rocchio:Rocchio", "text": "testbed_text.text:Text"}
