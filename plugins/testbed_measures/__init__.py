"""Measures of rankings beyond trec_eval's: models of a user, preferences and diversity."""

import testbed

_CLASSES = {
    "browsing": "BPM ERR INSQ INST NERR8 NERR9 NERR10 NERR11 RBP SDCG",
    "preferences": "Accuracy Compat",
}
_DIVERSITY = {
    "alpha_DCG": "AlphaDCG",
    "alpha_nDCG": "AlphaNDCG",
    "AP_IA": "IntentAwareAP",
    "ERR_IA": "IntentAwareERR",
    "nERR_IA": "IntentAwareNERR",
    "nNRBP": "NNRBP",
    "NRBP": "NRBP",
    "P_IA": "IntentAwareP",
    "StRecall": "SubtopicRecall",
}


@testbed.hookimpl
def testbed_measures() -> dict[str, str]:
    plain = {name: f"testbed_measures.{module}:{name}" for module, names in _CLASSES.items() for name in names.split()}
    return plain | {name: f"testbed_measures.diversity:{cls}" for name, cls in _DIVERSITY.items()}
