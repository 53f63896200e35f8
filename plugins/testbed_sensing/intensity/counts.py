"""The baseline of raw counts (Xu, Bhargava, Nowak and Zhu, ECML PKDD 2012)."""

import numpy as np

from testbed_sensing.intensity.bins import Bins, IntensitySensor, Map


class Counts(IntensitySensor):
    """The located hits in each bin, scaled so that their mean is the overall rate. It ignores population."""

    def estimate(self, bins: Bins) -> Map:
        hits, _ = bins.located()
        return Map(bins.overall() * (hits / hits.mean() if hits.any() else np.ones(hits.shape)))
