"""DPH, the hypergeometric model of divergence from randomness (Amati and others, TREC 2007), as Terrier has it."""

from typing import ClassVar

import numpy as np

import testbed


class DPH(testbed.TermRanker):
    """The information in a term's frequency, in bits, with Popper's normalisation. It has no parameter."""

    linear: ClassVar[bool] = True
    no_match: ClassVar[testbed.NoMatch] = "zero"

    def weight(self, stats: testbed.Stats) -> np.ndarray:
        tf, share = stats.tf, stats.tf / stats.length
        information = tf * np.log2(share / stats.background) + 0.5 * np.log2(2 * np.pi * tf * (1 - share))
        return stats.query_weight * np.where(share < 1, (1 - share) ** 2 / (tf + 1) * information, 0)  # 0 is the limit
