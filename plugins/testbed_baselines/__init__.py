"""The rankers that a new one is compared with."""

import testbed


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {
        "bm25": "testbed_baselines.bm25:BM25",
        "cosine": "testbed_baselines.cosine:Cosine",
        "dph": "testbed_baselines.dph:DPH",
        "pl2": "testbed_baselines.pl2:PL2",
    }
