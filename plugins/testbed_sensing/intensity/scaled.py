"""The baseline of counts over population (Xu, Bhargava, Nowak and Zhu, ECML PKDD 2012)."""

import numpy as np

from testbed_sensing.intensity.bins import Bins, IntensitySensor, Map


class Scaled(IntensitySensor):
    """Located hits over located posts in each bin, or the overall rate where a bin is empty."""

    def estimate(self, bins: Bins) -> Map:
        return Map(np.nan_to_num(bins.intensity(*bins.located()), nan=bins.overall()))
