"""Spelling alone: the baseline."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from testbed_hashtags.graph import communities, likely_pairs, symmetric
from testbed_hashtags.matrices import products, strongest
from testbed_hashtags.profiles import spelling_profile
from testbed_hashtags.stream import Stream
from testbed_hashtags.translator import Grouping, Translator


class Spelling(Translator):
    """Group the tags that share letter trigrams, whatever their posts say."""

    threshold: float = Field(default=0.1, gt=0, le=1, description="The least cosine that links two tags.")
    neighbours: int = Field(default=30, ge=1, le=100, description="The most links that a tag makes.")

    def group(self, stream: Stream, seed: int) -> Grouping:
        profile, count = spelling_profile(stream.tags), len(stream.tags)
        first, second = likely_pairs([profile], count)
        cosine = products(profile, first, second)
        graph = symmetric(first, second, cosine * (cosine >= self.threshold), count)
        clusters = communities(graph, self.neighbours, np.random.default_rng(seed))
        return Grouping(clusters, strongest(graph, self.neighbours))
