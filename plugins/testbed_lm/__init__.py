"""Language models and their smoothers."""

from collections.abc import Callable

import testbed


@testbed.hookimpl
def testbed_smoothers() -> dict[str, str]:
    return {
        "absolute": "testbed_lm.absolute:Absolute",
        "additive": "testbed_lm.additive:Additive",
        "backoff": "testbed_lm.backoff:Backoff",
        "dirichlet": "testbed_lm.dirichlet:Dirichlet",
        "jelinek-mercer": "testbed_lm.jelinek_mercer:JelinekMercer",
        "leave-one-out": "testbed_lm.leave_one_out:LeaveOneOut",
        "two-stage": "testbed_lm.two_stage:TwoStage",
    }


@testbed.hookimpl
def testbed_rankers() -> dict[str, str]:
    return {
        "backoff-kl": "testbed_lm.backoff_kl:BackoffKL",
        "dcm": "testbed_lm.dcm:DCM",
        "hypergeometric": "testbed_lm.hypergeometric:Hypergeometric",
        "multinomial": "testbed_lm.multinomial:Multinomial",
        "sdm": "testbed_lm.sdm:SDM",
        "wallenius": "testbed_lm.wallenius:Wallenius",
    }


@testbed.hookimpl
def testbed_tokenizers() -> dict[str, str]:
    return {"kl-words": "testbed_lm.kl_words:KLWords"}


@testbed.hookimpl
def testbed_commands() -> dict[str, Callable[..., None]]:
    from testbed_lm.command import kl

    return {"kl": kl}
