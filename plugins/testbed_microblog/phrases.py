"""The query's words side by side (after Metzler and Croft, SIGIR 2005)."""

from typing import ClassVar

import numpy as np

import testbed
from testbed_microblog.posts import topics_of


class Phrases(testbed.Prior):
    """The share of the topic's pairs of neighbouring terms that are neighbours in the post too, in that order."""

    uses_positions: ClassVar[bool] = True

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index, request, run = candidates.index, candidates.request, candidates.run
        pairs = testbed.Pairs.neighbours(request.ids, index.encode([topic.text for topic in request.topics]))
        (phrases,) = testbed.windows(index, pairs, testbed.Window())
        values, found = np.zeros(len(run.docs)), np.zeros(index.documents)
        for entries, asked in zip(topics_of(run), topics_of(phrases.queries), strict=True):
            having = [phrases.docs[phrases.offsets[n] : phrases.offsets[n + 1]] for n in phrases.queries.terms[asked]]
            for docs in having:
                found[docs] += 1
            values[entries] = found[run.docs[entries]] / max(len(having), 1)
            for docs in having:
                found[docs] = 0
        return values
