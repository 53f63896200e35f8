"""The collections of ir_datasets, as `dataset = "irds:NAME"`."""

import testbed


@testbed.hookimpl
def testbed_datasets() -> dict[str, str]:
    return {"irds": "testbed_datasets.irds:files"}
