"""Fusion: merging the rankings of several systems."""

import testbed


@testbed.hookimpl
def testbed_fusions() -> dict[str, str]:
    return {
        "borda": "testbed_fusion.borda:Borda",
        "combanz": "testbed_fusion.comb:CombANZ",
        "combmax": "testbed_fusion.comb:CombMAX",
        "combmed": "testbed_fusion.comb:CombMED",
        "combmin": "testbed_fusion.comb:CombMIN",
        "combmnz": "testbed_fusion.comb:CombMNZ",
        "combsum": "testbed_fusion.comb:CombSUM",
        "condorcet": "testbed_fusion.condorcet:Condorcet",
        "isr": "testbed_fusion.isr:ISR",
        "lambdamart": "testbed_fusion.lambdamart:LambdaMART",
        "neighbours": "testbed_fusion.neighbours:Neighbours",
        "posfuse": "testbed_fusion.posfuse:PosFuse",
        "probfuse": "testbed_fusion.probfuse:ProbFuse",
        "rbc": "testbed_fusion.rbc:RBC",
        "round-robin": "testbed_fusion.round_robin:RoundRobin",
        "rrf": "testbed_fusion.rrf:RRF",
    }
