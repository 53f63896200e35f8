"""Lucene, through Pyserini: its rankers, its analysers, and the indexes that Anserini has built."""

import testbed


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {"lucene": "testbed_lucene.ranker:Lucene"}


@testbed.hookimpl
def testbed_tokenizers() -> dict[str, str]:
    return {"lucene": "testbed_lucene.tokenizer:LuceneTokenizer"}


@testbed.hookimpl
def testbed_importers() -> dict[str, str]:
    return {"anserini": "testbed_lucene.anserini:Anserini"}
