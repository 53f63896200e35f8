"""Neural rankers, on the models of sentence-transformers. They need the extra `neural`."""

import testbed


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {"cross-encoder": "testbed_neural.cross_encoder:CrossEncoder", "dense": "testbed_neural.dense:Dense"}
