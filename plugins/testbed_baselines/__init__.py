"""The rankers that a new one is compared with."""

import testbed


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {
        "bm25": "testbed_baselines.bm25:BM25",
        "bm25f": "testbed_baselines.bm25f:BM25F",
        "cosine": "testbed_baselines.cosine:Cosine",
        "dph": "testbed_baselines.dph:DPH",
        "impact": "testbed_baselines.impact:Impact",
        "pl2": "testbed_baselines.pl2:PL2",
    }
