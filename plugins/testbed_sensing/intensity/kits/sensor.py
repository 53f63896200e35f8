"""A sensor of the intensity of events."""

import numpy as np
from pydantic import Field

from testbed_sensing.intensity.bins import Bins, IntensitySensor, Map


class Example(IntensitySensor):
    """The share of hits in each region and hour, pulled toward that hour's share in all regions."""

    pull: float = Field(default=0.1, gt=0, description="The weight of all regions' counts beside the region's own.")

    def estimate(self, bins: Bins) -> Map:
        hits, others = (counts + self.pull * counts.sum(axis=0) for counts in bins.located())
        return Map(np.nan_to_num(bins.intensity(hits, others), nan=bins.overall()))
