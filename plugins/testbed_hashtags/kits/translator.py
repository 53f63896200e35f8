"""A hashtag translator."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from testbed_hashtags.stream import Stream
from testbed_hashtags.translator import Grouping, Translator


class Example(Translator):
    """Tags that start alike are one topic, and translate each other."""

    letters: int = Field(default=4, ge=1, description="How many first letters must agree.")

    def group(self, stream: Stream, seed: int) -> Grouping:
        _, clusters = np.unique([tag[: self.letters] for tag in stream.tags], return_inverse=True)
        members = csr_array((np.ones(len(clusters)), (np.arange(len(clusters)), clusters)))
        translations = members @ members.T
        translations.setdiag(0)
        return Grouping(clusters, translations)
