"""The query's words side by side (after Metzler and Croft, SIGIR 2005)."""

import itertools

import numpy as np
from scipy import sparse

import testbed
from testbed_microblog.posts import distinct, topics_of


class Phrases(testbed.Prior):
    """The share of the topic's pairs of neighbouring terms that are neighbours in the post too, in that order."""

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index, run = candidates.index, candidates.run
        asked = index.encode([topic.text for topic in candidates.request.topics])
        known, values = np.unique(_pairs(asked)[1]), np.zeros(len(run.docs))
        if not (len(known) and len(values)):
            return values
        docs, places = distinct(run.docs, index)
        in_topics, in_posts = _having(asked, known), _having(index.encode(index.texts(docs)), known)
        wanted = np.zeros(len(known))
        for entries, (start, stop) in zip(topics_of(run), itertools.pairwise(in_topics.indptr), strict=True):
            pairs = in_topics.indices[start:stop]
            wanted[pairs] = 1
            values[entries] = in_posts[places[entries]] @ wanted / max(len(pairs), 1)
            wanted[pairs] = 0
        return values


def _pairs(tokens: testbed.Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Return the text of each pair of neighbouring terms that the collection has, and a number for the pair."""
    rows, codes = np.repeat(np.arange(len(tokens.offsets) - 1), np.diff(tokens.offsets)), tokens.codes.astype(np.int64)
    whole = (rows[1:] == rows[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)
    return rows[1:][whole], ((codes[:-1] << 32) | codes[1:])[whole]


def _having(tokens: testbed.Tokens, known: np.ndarray) -> sparse.csr_array:
    """Return a row for each text, which says whether it has each of the known pairs."""
    rows, pairs = _pairs(tokens)
    columns = np.searchsorted(known, pairs).clip(max=len(known) - 1)
    hit = known[columns] == pairs
    return sparse.csr_array((hit[hit], (rows[hit], columns[hit])), (len(tokens.offsets) - 1, len(known)))
