"""Windows: how often two terms stand near each other, as virtual terms.

Each occurrence of a term gets a place among the bits of a bitmap of the whole collection (see `positions`). Pairs are
grouped by their more frequent term, whose places are set. One read then says whether anything is near an occurrence of
the rarer term. Few pass, and for those the bits of each window are counted, up to the ends of the document.

With the frequent term at the places 65 and 70 and the rare one at 66, the reach -1 to -1 counts one, and -7 to 7 two.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from testbed.core.runtime import compiled, in_threads
from testbed.data.arrays import offsets_of, to_arrow
from testbed.data.queries import Queries
from testbed.retrieval.index.build import text_index
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.positions import Positions, positions_of
from testbed.retrieval.index.postings import term_ranges
from testbed.retrieval.index.virtual import Lists, VirtualTerms
from testbed.retrieval.tokenizer import Tokens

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
    swapped = index.df[pairs.firsts] < index.df[pairs.seconds]
    frequent, rare = np.where(swapped, [pairs.seconds, pairs.firsts], [pairs.firsts, pairs.seconds]).astype(np.int64)
    _, chosen, numbers = np.unique(frequent << 32 | rare << 1 | swapped, return_index=True, return_inverse=True)
    reach, queries = _reach(shapes, swapped[chosen], (frequent == rare)[chosen]), Queries.of(*pairs[:2], numbers)

    def name(shape: Window, term: int) -> str:
        words = " ".join(index._name_of(int(some[chosen[term]])) for some in (pairs.firsts, pairs.seconds))
        return f'"{words}"' if shape == Window() else f"{words} ({'in order, ' * shape.ordered}within {shape.width})"

    found = zip(shapes, _matches(index, frequent[chosen], rare[chosen], reach), strict=True)
    return [
        VirtualTerms(offsets_of(sizes), docs, counts, queries, partial(name, shape))
        for shape, (sizes, docs, counts) in found
    ]


def _reach(shapes: tuple[Window, ...], swapped: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Return, for each pair and window, the least and the most by which the frequent term follows the rare one."""
    widths, ordered = np.array(shapes, np.int64).T
    least = np.where(ordered | same[:, None], 1, 1 - widths)  # by which the second follows the first
    reach = np.stack(np.broadcast_arrays(least, widths - 1), axis=2)
    return np.where(swapped[:, None, None], reach, -reach[..., ::-1])


def _matches(index: Index, frequent: np.ndarray, rare: np.ndarray, reach: np.ndarray) -> list[list[np.ndarray]]:
    """Return for each window the number of documents that match each pair, those documents, and their counts."""
    terms, pairs = np.unique(np.column_stack([frequent, rare]), return_inverse=True)
    stored, lists, offsets = positions_of(index), Lists.of(index, terms), offsets_of(index.cf[terms].astype(np.int64))
    starts, places = stored.starts[terms], np.zeros(offsets[-1], np.uint32 if stored.bases[-1] < 1 << 32 else np.int64)

    def place(some: slice) -> None:
        _place(lists, stored._replace(starts=starts), some.start, some.stop, offsets, places)

    def count(some: slice) -> list[tuple[np.ndarray, ...]]:
        asked, room = pairs.reshape(-1, 2)[some], int(index.df[rare[some]].sum())
        found = zip(*_count_windows(stored, offsets, places, asked, reach[some], room), strict=True)
        return [(sizes, docs[: sizes.sum()].copy(), counts[: sizes.sum()].copy()) for sizes, docs, counts in found]

    list(in_threads(place, term_ranges(offsets)))
    jobs = in_threads(count, term_ranges(offsets_of(index.df[rare].astype(np.int64))))
    return [list(map(np.concatenate, zip(*window, strict=True))) for window in zip(*jobs, strict=True)]


@compiled
def _place(lists: Lists, stored: Positions, start: int, stop: int, offsets: np.ndarray, places: np.ndarray) -> None:
    """Fill in the places of some terms, which start as zeros. A loop over a posting's few would be mispredicted."""
    for term in range(start, stop):
        own, at = places[offsets[term] : offsets[term + 1]], u64(0)
        for run in range(lists.offsets[term], lists.offsets[term + 1]):
            bases, values = stored.bases[lists.firsts[run] :], lists.counts[lists.bases[run] :]
            for p in range(u64(lists.starts[run]), u64(lists.ends[run])):
                own[at] = bases[lists.docs[p]]
                at += u64(values[lists.codes[p]])
        base, positions = np.int64(0), stored.positions[stored.starts[term] :]
        for i in range(len(own)):
            base = np.maximum(base, np.int64(own[i]))
            own[i] = base + positions[i]


@compiled
def _count_windows(
    stored: Positions, offsets: np.ndarray, places: np.ndarray, pairs: np.ndarray, reach: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return rows for each window, as `_matches` does. `pairs` are a frequent term and a rare one, in that order."""
    bitmap, shapes, marked = np.zeros(len(stored.owners) + 1, np.uint64), reach.shape[1], places[:0]
    sizes, ends = np.zeros((shapes, len(pairs)), np.int64), np.zeros(shapes, np.int64)
    docs, counts = np.empty((shapes, room + 1), np.int32), np.empty((shapes, room + 1), np.int64)
    for pair, (frequent, rare) in enumerate(pairs):
        if pair == 0 or frequent != pairs[pair - 1, 0]:
            for place in marked:
                bitmap[u64(place) >> u64(6)] = 0
            marked = places[offsets[frequent] : offsets[frequent + 1]]
            for place in marked:
                bitmap[u64(place) >> u64(6)] |= u64(1) << (u64(place) & u64(63))
        near = _near(bitmap, places[offsets[rare] : offsets[rare + 1]], reach[pair].min(), reach[pair].max())
        for shape, (least, most) in enumerate(reach[pair]):
            free, some = ends[shape], _near(bitmap, near, least, most)
            sizes[shape, pair] = _tally(stored, bitmap, some, least, most, docs[shape, free:], counts[shape, free:])
            ends[shape] += sizes[shape, pair]
    return sizes, docs, counts


@compiled
def _near(bitmap: np.ndarray, places: np.ndarray, least: int, most: int) -> np.ndarray:
    """Return the places that a bit follows by `least` to `most`, in any document; all, if one read cannot tell."""
    if most - least > 63:
        return places
    near, count = np.empty_like(places), u64(0)
    for i in range(len(places)):
        near[count] = places[i]
        count += u64(_read(bitmap, places[i] + least, most - least) != 0)
    return near[:count]


@compiled
def _tally(
    stored: Positions, bitmap: np.ndarray, near: np.ndarray, least: int, most: int, docs: np.ndarray, counts: np.ndarray
) -> int:
    """Add up by document the bits that follow some places by `least` to `most`. Return how many documents have any."""
    at, last, total = 0, -1, 0
    for place in near:
        doc = stored.owners[u64(place) >> u64(6)]
        low, high = max(place + least, stored.bases[u64(doc)]), min(place + most, stored.bases[u64(doc + 1)] - 1)
        at, total = at + ((doc != last) & (total > 0)), total * (doc == last)
        while low <= high:
            low, total = low + 64, total + _ones(_read(bitmap, low, min(high - low, 63)))  # type: ignore[call-arg]
        docs[u64(at)], counts[u64(at)], last = doc, total, doc
    return at + (total > 0)


@compiled(forceinline=True, _nrt=False)
def _read(bitmap: np.ndarray, first: int, more: int) -> np.uint64:
    """Return the bit at a place and up to 63 more, and no others."""
    word, shift = u64(first) >> u64(6), u64(first) & u64(63)
    return (bitmap[word] >> shift | bitmap[word + u64(1)] << u64(1) << (u64(63) - shift)) << u64(63 - more)


@intrinsic
def _ones(_context: Any, bits: Any) -> Any:
    return types.int64(bits), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])
