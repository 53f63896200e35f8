"""Windows: how often two terms stand near each other, as virtual terms.

Pairs are grouped by their more frequent term, whose positions are marked in a bitmap of the whole collection. One read
of that says whether anything is near an occurrence of the rarer term. Few documents pass, and only those are counted.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.core.runtime import compiled, in_threads
from testbed.data.arrays import offsets_of, ranges, to_arrow
from testbed.data.queries import Queries
from testbed.retrieval.index.build import text_index
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.positions import Positions, positions_of
from testbed.retrieval.index.virtual import Lists, VirtualTerms
from testbed.retrieval.tokenizer import Tokens

_POSTINGS_IN_A_JOB = 1 << 20
_FARTHEST_SEEN = 31  # by one read of 64 bits
u64 = np.uint64


class Pairs(NamedTuple):
    """Pairs of the index's terms: the `i`th is `firsts[i]` and `seconds[i]`, and belongs to `topics[rows[i]]`."""

    topics: tuple[str, ...]
    rows: np.ndarray
    firsts: np.ndarray
    seconds: np.ndarray

    @classmethod
    def neighbours(cls, topics: tuple[str, ...], tokens: Tokens) -> Pairs:
        """Return the neighbouring terms in each topic's tokens, as `index.encode` gives them, if the index has both."""
        rows, codes = np.repeat(np.arange(len(topics)), np.diff(tokens.offsets)), tokens.codes
        pairs = cls(topics, rows[1:], codes[:-1], codes[1:])
        return pairs.where((rows[1:] == rows[:-1]) & (pairs.firsts >= 0) & (pairs.seconds >= 0))

    def where(self, keep: np.ndarray) -> Pairs:
        """Return the pairs that a mask keeps."""
        return Pairs(self.topics, self.rows[keep], self.firsts[keep], self.seconds[keep])


class Window(NamedTuple):
    """Two terms fit in so many positions and, if `ordered`, the first comes first. The defaults make a phrase."""

    width: int = 2
    ordered: bool = True


def windows(index: Index, pairs: Pairs, *shapes: Window) -> list[VirtualTerms]:
    """Return for each window a term for each distinct pair, which counts the pairs of its occurrences that fit.

    A query's weight for a pair is how often it has it. Several windows cost little more than one.
    """
    if min((shape.width for shape in shapes), default=0) < 2 or np.min([pairs.firsts, pairs.seconds], initial=0) < 0:
        raise ValueError("windows() takes a Window or more, each of width 2 or more, and terms that the index has")
    if (own := text_index(index)) is not index:
        firsts, seconds = (own.find_terms(index.terms.take(to_arrow(some))) for some in (pairs.firsts, pairs.seconds))
        index, pairs = own, pairs._replace(firsts=firsts, seconds=seconds).where((firsts >= 0) & (seconds >= 0))
    keys, numbers = np.unique(pairs.firsts.astype(np.int64) << 32 | pairs.seconds, return_inverse=True)
    firsts, seconds, queries = keys >> 32, keys & 0xFFFFFFFF, Queries.of(pairs.topics, pairs.rows, numbers)
    rows, docs, counts = _matches(index, firsts, seconds, shapes)

    def of(shape: Window, counts: np.ndarray) -> VirtualTerms:
        def name(term: int) -> str:
            words = " ".join(index._name_of(int(some[term])) for some in (firsts, seconds))
            return (
                f'"{words}"' if shape == Window() else f"{words} ({'in order, ' * shape.ordered}within {shape.width})"
            )

        found = np.flatnonzero(counts)
        return VirtualTerms(np.searchsorted(found, rows), docs[found], counts[found], queries, name)

    return list(map(of, shapes, counts.T))


def _matches(
    index: Index, firsts: np.ndarray, seconds: np.ndarray, shapes: tuple[Window, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the offsets between the pairs, the documents that may match each, and a count there for each window."""
    swapped, (widths, ordered) = index.df[firsts] < index.df[seconds], np.array(shapes, np.int64).T
    frequent, rare = np.where(swapped, [seconds, firsts], [firsts, seconds])
    least = np.where(ordered | (firsts == seconds)[:, None], 1, 1 - widths)  # by which the second follows the first
    reach = np.stack(np.broadcast_arrays(least, widths - 1), axis=2)
    reach = np.where(swapped[:, None, None], reach, -reach[..., ::-1])
    terms = np.union1d(firsts, seconds)
    order, stored, lists = np.argsort(frequent, kind="stable"), positions_of(index), Lists.of(index, terms)
    stored, places = stored._replace(starts=stored.starts[terms]), np.argsort(order)
    asked = np.searchsorted(terms, np.column_stack([frequent, rare]))
    postings = offsets_of(index.df[rare[order]].astype(np.int64))
    cuts = np.searchsorted(postings, np.arange(_POSTINGS_IN_A_JOB, postings[-1], _POSTINGS_IN_A_JOB)).tolist()

    def count(span: tuple[int, int]) -> tuple[np.ndarray, ...]:
        some, room = order[slice(*span)], postings[span[1]] - postings[span[0]]
        return _count_windows(lists, stored, asked[some], reach[some], widths.max() - 1, room)

    done = in_threads(count, list(pairwise([0, *cuts, len(order)])))
    sizes, docs, counts = map(np.concatenate, zip(*done, strict=True))
    entries = ranges(offsets_of(sizes)[places], sizes[places])
    return offsets_of(sizes[places]), docs[entries], counts[entries]


@compiled
def _count_windows(
    lists: Lists, stored: Positions, pairs: np.ndarray, reach: np.ndarray, farthest: int, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`reach` has, for each pair and window, the least and the most by which the frequent term follows the rare one.

    `spans` has where the frequent term's positions in each document start and end. Terms ascend, so those that an
    earlier term left lie lower.
    """
    sizes, docs = np.zeros(len(pairs), np.int64), np.empty(room, np.int32)
    counts, at, positions, bases = np.empty((room, reach.shape[1]), np.int64), 0, stored.positions, stored.bases
    spans, shared = np.full((len(bases), 2), -1), np.empty((len(bases), 3), np.int64)
    bitmap, marked = np.zeros(bases[-1] // 64 + 3, np.uint64), np.empty(0, np.int64)
    for pair in range(len(pairs)):
        frequent, rare = pairs[pair, 0], pairs[pair, 1]
        if pair == 0 or frequent != pairs[pair - 1, 0]:
            for word in marked:
                bitmap[u64(word)] = 0
            marked = _mark(lists, stored, frequent, spans, bitmap)
        for i in range(_shared_documents(lists, rare, stored.starts[rare], spans, stored.starts[frequent], shared)):
            doc, start, end = u64(shared[i, 0]), u64(shared[i, 1]), u64(shared[i, 2])
            if farthest > _FARTHEST_SEEN or _is_near(bitmap, bases[doc], positions, start, end, farthest):
                docs[at] = doc
                for window in range(reach.shape[1]):
                    least, most = reach[pair, window, 0], reach[pair, window, 1]
                    counts[at, window] = _within(positions, start, end, spans[doc, 0], spans[doc, 1], least, most)
                at, sizes[pair] = at + 1, sizes[pair] + 1
    return sizes, docs[:at].copy(), counts[:at].copy()


@compiled
def _mark(lists: Lists, stored: Positions, term: int, spans: np.ndarray, bitmap: np.ndarray) -> np.ndarray:
    """Note a term's spans, and set its positions' bits, counted from the second word. Return the words of those."""
    start, positions, bases = stored.starts[term], stored.positions, stored.bases
    for run in range(lists.offsets[term], lists.offsets[term + 1]):
        first, values = lists.firsts[run], lists.counts[lists.bases[run] :]
        for p in range(u64(lists.starts[run]), u64(lists.ends[run])):
            doc, end = u64(first + lists.docs[p]), start + values[lists.codes[p]]
            spans[doc, 0], spans[doc, 1], start = start, end, end
    own = positions[stored.starts[term] : start]
    places, base = np.zeros(len(own), np.int64), 0
    for run in range(lists.offsets[term], lists.offsets[term + 1]):
        for p in range(u64(lists.starts[run]), u64(lists.ends[run])):
            doc = u64(lists.firsts[run] + lists.docs[p])
            places[u64(spans[doc, 0] - stored.starts[term])] = bases[doc]
    for i in range(len(own)):  # a loop over each document's few positions would be mispredicted
        base = max(base, places[i])
        bit = u64(64 + base + own[i])
        bitmap[bit >> u64(6)] |= u64(1) << (bit & u64(63))
        places[i] = bit >> u64(6)
    return places


@compiled
def _shared_documents(lists: Lists, term: int, start: int, spans: np.ndarray, lowest: int, shared: np.ndarray) -> int:
    """List a term's documents that have a span from `lowest` on, and where its own positions start and end there."""
    count = u64(0)
    for run in range(lists.offsets[term], lists.offsets[term + 1]):
        first, values = lists.firsts[run], lists.counts[lists.bases[run] :]
        for p in range(u64(lists.starts[run]), u64(lists.ends[run])):
            doc, end = first + lists.docs[p], start + values[lists.codes[p]]
            shared[count, 0], shared[count, 1], shared[count, 2], start = doc, start, end, end
            count += u64(spans[u64(doc), 0] >= lowest)
    return int(np.int64(count))


@compiled(forceinline=True, _nrt=False)
def _is_near(bitmap: np.ndarray, base: int, positions: np.ndarray, start: int, end: int, farthest: int) -> bool:
    seen = u64(0)
    for i in range(start, end):
        bit = u64(64 + base + positions[i] - farthest)
        word, shift = bit >> u64(6), bit & u64(63)
        seen |= bitmap[word] >> shift | bitmap[word + u64(1)] << u64(1) << (u64(63) - shift)
    return seen << u64(63 - 2 * farthest) != 0


@compiled(forceinline=True, _nrt=False)
def _within(positions: np.ndarray, start: int, end: int, low: int, last: int, least: int, most: int) -> int:
    """Count the pairs of a position in `start:end` and one in `low:last` that follows it by `least` to `most`."""
    found, high = 0, low
    for i in range(start, end):
        while low < last and positions[u64(low)] < positions[i] + least:
            low += 1
        while high < last and positions[u64(high)] <= positions[i] + most:
            high += 1
        found += high - low
    return found
