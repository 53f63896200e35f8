"""Joint clustering and translation (*ours*, for the problem of Carter, Tsagkias and Weerkamp, WebSci 2011)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator
from scipy.sparse import csr_array, hstack

from testbed_hashtags.chance import Resemblance, supported
from testbed_hashtags.episodes import cut_in_time
from testbed_hashtags.equivalents import equivalents
from testbed_hashtags.graph import cliques, communities, components, likely_pairs, mutual_best, symmetric
from testbed_hashtags.matrices import members, products, renumbered
from testbed_hashtags.profiles import context_profile, spelling_profile, time_bins, time_profile
from testbed_hashtags.stream import Stream
from testbed_hashtags.translator import Grouping, Translator
from testbed_hashtags.voting import Evidence, vote
from testbed_hashtags.words import stem_matrix, without_tags

_SAMPLED_POSTS = 200_000
_POSTS_OF_A_TAG = (12, 1000)
_COGNATE = 0.5
"""Above this cosine, spelling is evidence that two clusters are one."""
_WORD_SMOOTHING, _TIME_SMOOTHING, _TIME_WEIGHT = 8000, 300, 0.75
_MERGE, _MERGE_UNTIMED, _MERGE_ROUNDS = 0.15, 1.0, 3
_SIMULTANEOUS = 0.7
"""The least overlap in time of two clusters that merge."""
_MAJOR_TAG = 0.1
"""The share of its cluster's posts that a tag needs to speak for it."""
_TIME_IN_TESTS = 0.7
"""The length of a post's vector of times, beside that of its words and links, in the tests against chance."""


@dataclass(frozen=True)
class _Pairs:
    """Pairs of tags or of clusters, and their signals, each from 0 to 1."""

    first: np.ndarray
    second: np.ndarray
    spelling: np.ndarray
    content: np.ndarray
    time: np.ndarray


@dataclass(frozen=True)
class _Posts:
    """The features of the sampled posts."""

    tagged: csr_array
    words: csr_array
    prose: csr_array
    """The words without the tags."""
    links: csr_array
    bins: csr_array
    content: list[tuple[float, csr_array]]
    """The share and the features of each content signal that the stream has."""

    def profiles(self, holders: csr_array) -> list[csr_array]:
        """Return a profile for each content signal. `holders` marks the posts of each tag or cluster."""
        return [context_profile(holders, features) for _, features in self.content]

    def compare(
        self, holders: csr_array, profiles: list[csr_array], first: np.ndarray, second: np.ndarray, spelling: np.ndarray
    ) -> _Pairs:
        """Return the signals of pairs of holders. Where one has no times, time does not speak against the pair."""
        content = np.zeros(len(first))
        for (share, _), profile in zip(self.content, profiles, strict=True):
            content += share * products(profile, first, second)
        when = time_profile(holders, self.bins)
        timed = np.diff(when.indptr) > 0
        time = np.where(timed[first] & timed[second], products(when, first, second), 1)
        return _Pairs(first, second, spelling, content, time)


class Joint(Translator):
    """Link tags whose posts are alike and simultaneous, keep the topics that beat chance, and find translations."""

    context: float = Field(default=0.6, ge=0, le=1, description="The weight of shared context words.")
    links: float = Field(default=0.25, ge=0, le=1, description="The weight of shared links and mentioned accounts.")
    cooccurrence: float = Field(default=0.15, ge=0, le=1, description="The weight of tags that are used together.")
    spelling: float = Field(default=0.5, ge=0, le=2, description="How much like spelling strengthens a link.")
    time: float = Field(
        default=0.95, ge=0, le=1, description="The share of a link that two tags lose if their times do not overlap."
    )
    threshold: float = Field(default=0.15, gt=0, le=1, description="The least affinity that links two tags.")
    neighbours: int = Field(default=10, ge=1, le=100, description="The most links that a tag makes.")
    rounds: int = Field(
        default=5, ge=0, le=50, description="The most rounds in which the posts vote on their clusters."
    )

    @model_validator(mode="after")
    def _some_content(self) -> Self:
        if not self.context + self.links + self.cooccurrence:
            raise ValueError("context, links and cooccurrence are all 0; for spelling alone, use `spelling`")
        return self

    def group(self, stream: Stream, seed: int) -> Grouping:
        random, count = np.random.default_rng(seed), len(stream.tags)
        sample = stream.sample(_posts_per_tag(stream.uses), random)
        posts = self._features(sample)
        spelled, profiles = spelling_profile(stream.tags), posts.profiles(posts.tagged)
        first, second = likely_pairs([spelled, *profiles], count)
        pairs = posts.compare(posts.tagged, profiles, first, second, products(spelled, first, second))

        affinity = self._affinity(pairs, 0)
        graph = symmetric(first, second, affinity * (affinity >= self.threshold), count)
        evidence = [
            Evidence(posts.words, float(self.context > 0), _WORD_SMOOTHING),
            Evidence(posts.bins, _TIME_WEIGHT * self.time, _TIME_SMOOTHING),
        ]
        clusters = vote(posts.tagged, communities(graph, self.neighbours, random), evidence, self.rounds)

        for _ in range(_MERGE_ROUNDS):
            clusters = self._merge(clusters, pairs, posts)
        if self.time:
            clusters = cut_in_time(clusters, sample.tagged, sample.times, posts.prose)

        content = [(1.0, hstack([posts.prose, posts.links], format="csr"))]
        resemblance = Resemblance(sample.tagged, [*content, (_TIME_IN_TESTS * self.time, posts.bins)], random)
        kept = supported(clusters, resemblance)
        if self.time and posts.bins.nnz:  # among simultaneous topics, time only hides what the words show
            kept |= supported(clusters, Resemblance(sample.tagged, content, random))
        topics = renumbered(np.where(kept, clusters, count + np.arange(count)))
        links, times = context_profile(posts.tagged, posts.links), time_profile(posts.tagged, posts.bins)
        translations = equivalents(stream, topics, resemblance, links, times)
        return Grouping(_with_translations(topics, translations), translations)

    def _features(self, sample: Stream) -> _Posts:
        stems, count = stem_matrix(pa.concat_arrays([sample.texts, without_tags(sample.texts)])), len(sample.texts)
        words, prose = _shared(stems[:count]), _shared(stems[count:])
        links = _shared(sample.links) if self.links else sample.links[:, :0]
        signals = [(self.context, words), (self.links, links), (self.cooccurrence, sample.hashtags)]
        signals = [(weight, features) for weight, features in signals if weight and features.nnz]
        total = sum(weight for weight, _ in signals)
        content = [(weight / total, features) for weight, features in signals]
        return _Posts(sample.tagged, words, prose, links, time_bins(sample.tagged, sample.times), content)

    def _affinity(self, pairs: _Pairs, alike: np.ndarray | float) -> np.ndarray:
        """Content says that two belong together, and so does `alike`, which comes from spelling. Time can only deny."""
        evidence = pairs.content * (1 + self.spelling * pairs.spelling) + 2 * self.spelling * alike
        return evidence * (1 - self.time * (1 - pairs.time))

    def _merge(self, clusters: np.ndarray, pairs: _Pairs, posts: _Posts) -> np.ndarray:
        """Compare clusters as tags are compared. Their spelling is that of the most alike of their major tags."""
        count = clusters.max() + 1
        holders = members(clusters) @ posts.tagged
        holders.data[:] = 1
        profiles = posts.profiles(holders)
        ends = np.sort([clusters[pairs.first], clusters[pairs.second]], axis=0)
        major = np.diff(posts.tagged.indptr) >= _MAJOR_TAG * np.diff(holders.indptr)[clusters]
        bridges = (pairs.spelling > _COGNATE) & major[pairs.first] & major[pairs.second] & (ends[0] != ends[1])
        ends = np.hstack([ends[:, bridges], likely_pairs(profiles, count)])
        distinct, pair_of = np.unique(ends[0].astype(np.int64) * count + ends[1], return_inverse=True)
        spelling = np.zeros(len(distinct))
        np.maximum.at(spelling, pair_of[: bridges.sum()], pairs.spelling[bridges])
        first, second = np.divmod(distinct, count)
        compared = posts.compare(holders, profiles, first, second, spelling)
        affinity = self._affinity(compared, _cognate(spelling))
        if self.time and posts.bins.nnz:
            affinity *= (affinity >= _MERGE) & (compared.time >= _SIMULTANEOUS)
        else:  # events of one kind share their words, so more is asked where time cannot tell them apart
            affinity *= affinity >= _MERGE_UNTIMED
        return components(*mutual_best(symmetric(first, second, affinity, count)), count)[clusters]


def _with_translations(topics: np.ndarray, translations: csr_array) -> np.ndarray:
    """Put each tag that has no topic into that of its most used translation."""
    leaders = cliques(translations)
    return np.where(np.bincount(topics)[topics] == 1, topics[leaders], topics)


def _cognate(spelling: np.ndarray) -> np.ndarray:
    return np.maximum(spelling - _COGNATE, 0) / (1 - _COGNATE)


def _shared(features: csr_array) -> csr_array:
    """Drop the features that only one post has."""
    return features[:, np.flatnonzero(features.sum(axis=0) > 1)]


def _posts_per_tag(uses: np.ndarray) -> int:
    """Return the largest sample of each tag that keeps the whole within its budget."""
    fewest, per_tag = _POSTS_OF_A_TAG
    while per_tag > fewest and np.minimum(uses, per_tag).sum() > _SAMPLED_POSTS:
        per_tag = max(fewest, per_tag * 3 // 4)
    return per_tag
