"""Language models and their smoothers."""

import testbed


@testbed.hookimpl
def testbed_smoothers() -> dict[str, str]:
    return {
        "dirichlet": "testbed_lm.dirichlet:Dirichlet",
        "jelinek-mercer": "testbed_lm.jelinek_mercer:JelinekMercer",
    }


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {"multinomial": "testbed_lm.multinomial:Multinomial"}
