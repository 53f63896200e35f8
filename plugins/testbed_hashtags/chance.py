"""Whether some posts resemble others by more than chance.

A post is scored by its mean cosine with a reference, such as the posts of a topic, and ranked among unrelated posts
that are scored the same way. If tags had nothing to do with posts, those ranks would be uniform. A post is never
compared with itself and its tags are not among its features, so using two tags together proves nothing here.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import gammaincc

from testbed_hashtags.matrices import members, rows_of, some_of, unit_rows, with_values

_STRANGERS = 1000
_POSTS_OF_A_TAG, _POSTS_OF_A_TOPIC = 20, 400
_ROWS_AT_ONCE = 512
_LEVEL, _TESTED_POSTS, _FEWEST_POSTS = 0.05, 3, 5
_CORE_RANK, _MEMBER_RANK = 0.3, 0.35
"""Posts of one language are alike by more than chance. Those of one topic must also rank this high, on average."""


@dataclass(frozen=True)
class Ranks:
    """How the posts of each row ranked among unrelated posts."""

    mean: np.ndarray
    """0 is above them all, and 0.5 is chance. It is NaN where there are no unrelated posts."""
    p: np.ndarray
    """The probability of ranks as good, by Fisher's method."""


class Resemblance:
    """Tests on the posts of tags. `tagged` is tags by posts, and `features` has a weight and posts by features."""

    def __init__(self, tagged: csr_array, features: list[tuple[float, csr_array]], random: np.random.Generator) -> None:
        self._vectors = hstack([weight * _by_rarity(kind) for weight, kind in features], format="csr")
        self._priority = 1 + random.random(tagged.shape[1])
        strangers = random.permutation(tagged.shape[1])[:_STRANGERS]
        self._strangers, self._tags_of_strangers = self._vectors[strangers].T.tocsr(), tagged[:, strangers]
        self.tagged = some_of(tagged, _POSTS_OF_A_TAG, self._priority)

    def of_pairs(self, first: np.ndarray, second: np.ndarray) -> Ranks:
        """Rank the posts of each second tag by their likeness to those of the first."""
        related = self._tags_of_strangers[first] + self._tags_of_strangers[second]
        return self._ranks(self.tagged[second], self.tagged[first], related)

    def of_topics(self, topics: np.ndarray) -> Ranks:
        """Rank the posts of each tag by their likeness to those of the other tags of its topic."""
        uses = members(topics) @ self.tagged
        others = uses.multiply(some_of(uses, _POSTS_OF_A_TOPIC, self._priority)).tocsr()[topics] - self.tagged
        related = (members(topics) @ self._tags_of_strangers)[topics]
        return self._ranks(self.tagged, with_values(others, others.data > 0), related)

    def _ranks(self, own: csr_array, references: csr_array, related: csr_array) -> Ranks:
        """Each matrix has a row for each test. `related` marks the strangers that are none to that row."""
        count = own.shape[0]
        parts = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE))
        blocks = [self._beaten(own[part], references[part], related[part]) for part in parts]
        above, tied = np.hstack([np.zeros((2, 0)), *blocks])
        rows, sizes = rows_of(own), np.diff(own.indptr)
        strangers = (related.shape[1] - np.diff(related.indptr))[rows]
        mean = np.bincount(rows, (above + tied / 2) / np.where(strangers, strangers, np.nan), count) / sizes
        surprise = np.bincount(rows, np.log((strangers + 1) / (above + tied + 1)), count)
        return Ranks(mean, gammaincc(sizes, surprise))

    def _beaten(self, own: csr_array, references: csr_array, related: csr_array) -> np.ndarray:
        """Return how many strangers score above each post of `own`, and how many the same."""
        rows, posts = rows_of(own), own.indices
        centres, vectors = (references @ self._vectors).sorted_indices(), self._vectors[posts]
        post = rows_of(vectors)
        itself = references[rows, posts][post] * vectors.data
        shared = centres[rows[post], vectors.indices] - itself if len(post) else itself
        scores = np.bincount(post, vectors.data * shared, len(posts)).astype(np.float32)[:, None]
        theirs = (centres @ self._strangers).toarray()
        theirs[related.nonzero()] = -1
        margins = theirs[rows] - scores
        above = np.count_nonzero(margins > 1e-5, axis=1)
        return np.array([above, np.count_nonzero(margins >= -1e-5, axis=1) - above])


def supported(topics: np.ndarray, resemblance: Resemblance) -> np.ndarray:
    """Return whether the posts bear out each tag's topic, and its place there.

    A tag was put in the best of all topics, so its p-value is multiplied by their number. A topic stands if the tags
    that then pass the two stages of Benjamini, Krieger and Yekutieli (2006) have a fifth of its tested posts: rare tags
    can seldom pass, so many of them must not bring it down. Its other tags stay if they pass an uncorrected test, or
    are mostly used with one another.
    """
    ranks, sizes = resemblance.of_topics(topics), np.diff(resemblance.tagged.indptr)
    tested = (np.bincount(topics)[topics] > 1) & (sizes >= _TESTED_POSTS)
    p = np.where(tested, ranks.p * len(np.unique(topics[tested])), np.inf)
    ordered = np.sort(p[tested])
    steps = _LEVEL / (1 + _LEVEL) * np.arange(1, len(ordered) + 1)
    first = np.flatnonzero(ordered <= steps / len(ordered)).max(initial=-1) + 1
    passed = ordered[ordered <= np.minimum(steps / max(len(ordered) - first, 1), 1)]
    core = (p <= passed.max(initial=0)) & (ranks.mean <= _CORE_RANK)
    uses = members(topics) @ resemblance.tagged
    stands = np.bincount(topics, core * sizes) >= np.maximum(1, np.bincount(topics, tested * sizes) / 5)
    stands &= np.diff(uses.indptr) >= _FEWEST_POSTS
    tags, posts = resemblance.tagged.nonzero()
    accompanied = np.bincount(tags, uses[topics[tags], posts] > 1) >= np.bincount(tags) / 2
    return stands[topics] & (accompanied | (ranks.p <= _LEVEL) & (ranks.mean <= _MEMBER_RANK))


def _by_rarity(features: csr_array) -> csr_array:
    rarity = np.log(features.shape[0] / np.maximum(features.sum(axis=0), 1))
    return unit_rows(with_values(features, rarity[features.indices]))
