"""Events that follow one another: topics to be cut in two, and words of two languages that return together."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from testbed_hashtags.matrices import members, products, renumbered, rows_of
from testbed_hashtags.profiles import time_scale
from testbed_hashtags.stream import Stream
from testbed_hashtags.words import frequency

_CUTS, _OUTER_CUTS = 20, 4
_LEAST_SIDE, _NEXT_TO_NONE, _TAKEN_OVER = 20, 0.05, 1 / 3
_COMMON_WORD, _FRESH_RATIO, _FRESH_POSTS = 0.05, 10, 0.15
_BURST_POSTS, _BURST_RATIO, _EPISODES = 3, 2, 2
_MOST_WORDS = 2000
_OVERLAP, _TOGETHER = 0.3, 2


def cut_in_time(topics: np.ndarray, tagged: csr_array, times: np.ndarray, words: csr_array) -> np.ndarray:
    """Cut a topic where new tags take it over and bring new words, as from one explosion to the next.

    An event that only changes its tag keeps its words, and stays whole. `words` is posts by words, without their tags.
    """
    new, moved = _newcomers(topics, tagged, times), np.zeros(len(topics), bool)
    for topic in np.unique(topics[new]):
        tags = np.flatnonzero(new & (topics == topic))
        late, old = np.unique(tagged[tags].indices), np.unique(tagged[~new & (topics == topic)].indices)
        early = old[times[old] < np.nanquantile(times[late], _NEXT_TO_NONE)]
        late_words = words[late]
        earlier_rate = (words[early].sum(axis=0) + 1) / (len(early) + 1)
        fresh = np.flatnonzero(late_words.mean(axis=0) >= np.maximum(_COMMON_WORD, _FRESH_RATIO * earlier_rate))
        has_fresh, uses = late_words[:, fresh].sum(axis=1) > 0, tagged[tags][:, late]
        if has_fresh.mean() >= _FRESH_POSTS:
            moved[tags] = uses @ has_fresh >= _FRESH_POSTS / 2 * uses.sum(axis=1)
    return renumbered(2 * topics + moved)


def _newcomers(topics: np.ndarray, tagged: csr_array, times: np.ndarray) -> np.ndarray:
    """Mark the tags that had next to no use before some moment, if they have a good share of their topic's after it.

    What rare tags would get by luck does not count towards that share.
    """
    timed = np.flatnonzero(np.isfinite(times))
    tagged, of_topic = tagged[:, timed], members(topics)
    running = _running_counts(topics, rows_of(tagged), times[timed][tagged.indices])
    before, uses = running[:, _OUTER_CUTS - 1 : -_OUTER_CUTS], running[:, -1:]
    early, late = of_topic @ before, of_topic @ (uses - before)
    new = before <= _NEXT_TO_NONE * uses
    by_luck = (late / np.maximum(early + late, 1))[topics] ** uses
    taken = of_topic @ (uses * (new - by_luck)) / np.maximum(late, 1) * (np.minimum(early, late) >= _LEAST_SIDE)
    return new[np.arange(len(topics)), taken.argmax(axis=1)[topics]] & (taken.max(axis=1) >= _TAKEN_OVER)[topics]


def _running_counts(topics: np.ndarray, tags: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return each tag's uses up to each of the evenly spaced quantiles of its topic's times."""
    moments, moment = np.unique(times, return_inverse=True)
    start = topics[tags].astype(np.int64) * len(moments)
    ordered = np.sort(start + moment)
    earlier = np.searchsorted(ordered, start + moment) - np.searchsorted(ordered, start)
    part = earlier * _CUTS // np.bincount(topics[tags])[topics[tags]]
    return np.bincount(tags * _CUTS + part, minlength=len(topics) * _CUTS).reshape(-1, _CUTS).cumsum(axis=1)


def recurring_words(stream: Stream) -> list[tuple[int, int]]:
    """Return the pairs of tags that are words of two languages and burst together on separate occasions.

    Within one event, every tag goes with every other. Over several, `#sismo` stays with `#earthquake` and the names of
    the places change (Schafer and Yarowsky 2002 use dates and frequencies so). Each must be the other's best match in
    its language, and some posts must have both.
    """
    timed = np.flatnonzero(np.isfinite(stream.times))
    if len(timed) == 0:
        return []
    tagged, elapsed = stream.tagged[:, timed], stream.times[timed] - stream.times[timed].min()
    bins, bin_of = np.unique(elapsed // time_scale(tagged, elapsed), return_inverse=True)
    counts = (tagged @ members(bin_of).T).tocsr()
    expected = np.diff(tagged.indptr)[rows_of(counts)] * np.bincount(bin_of)[counts.indices] / len(timed)
    bursts = counts.copy()
    bursts.data = counts.data >= np.maximum(_BURST_POSTS, _BURST_RATIO * expected)
    repeated = np.flatnonzero(bursts.sum(axis=1) >= _EPISODES)
    if len(set(stream.languages[repeated]) - {""}) < 2:
        return []
    words = np.array([tag for tag in repeated if frequency(stream.tags[tag], stream.languages[tag])][:_MOST_WORDS], int)
    languages, roots = stream.languages[words], counts[words].sqrt()
    shared, uses = (roots @ roots.T).toarray(), counts[words].sum(axis=1)
    shared *= shared >= _OVERLAP * np.sqrt(np.outer(uses, uses))
    shared *= _could_translate([stream.tags[word] for word in words], languages)
    best = np.zeros(shared.shape, bool)
    for language in np.unique(languages):
        best[np.arange(len(words)), (shared * (languages == language)).argmax(axis=1)] = True
    first, second = words[np.array(np.nonzero(np.triu(best & best.T & (shared > 0))))]
    together = products(tagged, first, second) >= _TOGETHER
    pairs = zip(first[together].tolist(), second[together].tolist(), strict=True)
    return [pair for pair in pairs if _occasions(bins[bursts[list(pair)].toarray().all(axis=0)]) >= _EPISODES]


def _occasions(bins: np.ndarray) -> int:
    """Count the runs of these time bins. It takes two empty bins to end one."""
    return int(np.count_nonzero(np.diff(bins, prepend=-np.inf) > 2))


def _could_translate(words: list[str], languages: np.ndarray) -> np.ndarray:
    """Mark the pairs of about equally frequent words of which each is ten times rarer in the other's language.

    Names and loan words, such as `#tsunami`, are at home in both, and need no translation.
    """
    codes, language_of = np.unique(languages, return_inverse=True)
    table = np.array([[frequency(word, code) for code in codes] for word in words]).reshape(len(words), len(codes))
    at_home = table[np.arange(len(words)), language_of]
    foreign = table[:, language_of] <= at_home[:, None] - 1
    return foreign & foreign.T & (abs(at_home - at_home[:, None]) <= 1)
