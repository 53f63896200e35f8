"""The compiled part of a search: add up the gains of postings, and keep the best documents.

It knows no formula. A document's sum starts at -0.0, which no addition leaves as it is, so those bits mean no match.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

_UNMATCHED = np.iinfo(np.int64).min  # the bits of -0.0
_SAMPLE_STEP = 15
u64 = np.uint64  # an unsigned index needs no check for wrapping around


class Work(NamedTuple):
    """One sum in one segment. Query `q` has the entries `offsets[q]:offsets[q + 1]`; each is a factor and a slot.

    Slot `s` has the postings `starts[s]:ends[s]`, and posting `p` gains `gains[bases[s] + codes[p]]`.
    With no match, a document `d` scores `constants[q] + scales[q] * table[rows[q], classes[d]]`.
    """

    offsets: np.ndarray
    slots: np.ndarray
    factors: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    bases: np.ndarray
    docs: np.ndarray
    codes: np.ndarray
    gains: np.ndarray
    constants: np.ndarray
    scales: np.ndarray
    rows: np.ndarray
    table: np.ndarray
    classes: np.ndarray


class Limits(NamedTuple):
    """Query `q` may not return `skip[q]`, nor, unless `clock[q]` is -1, a `d` with `ticks[clock[q], d] > latest[q]`."""

    skip: np.ndarray
    clock: np.ndarray
    latest: np.ndarray
    ticks: np.ndarray


class Best(NamedTuple):
    """The best `counts[q]` documents of each query so far, in order."""

    docs: np.ndarray
    scores: np.ndarray
    counts: np.ndarray


@njit(nogil=True, cache=True)
def rank_queries(work: Work, limits: Limits, best: Best, start: int, first: int, last: int) -> None:
    """Score the segment that begins at document `start` for the queries `first:last`, and update `best`."""
    scores, space = np.empty(len(work.classes)), _sorting_space(len(work.classes))
    for query in range(first, last):
        if _accumulate(work, query, scores):
            _complete(work, query, scores, np.bool_(True))
            _exclude(limits, query, start, scores)
            _keep_best(scores, start, best, query, space)


@njit(nogil=True, cache=True)
def sum_queries(work: Work, first: int, sums: np.ndarray, mark: bool) -> None:
    """Fill a row of `sums` for each query from `first`. With `mark`, documents that match nothing get -inf."""
    for row in range(len(sums)):
        _accumulate(work, first + row, sums[row])
        _complete(work, first + row, sums[row], np.bool_(mark))


@njit(nogil=True, cache=True)
def keep_queries(scores: np.ndarray, limits: Limits, best: Best, start: int, first: int) -> None:
    """Update `best` from a row of finished scores for each query from `first`."""
    space = _sorting_space(scores.shape[1])
    for row in range(len(scores)):
        _exclude(limits, first + row, start, scores[row])
        _keep_best(scores[row], start, best, first + row, space)


@njit(nogil=True, cache=True)
def _accumulate(work: Work, query: int, sums: np.ndarray) -> int:
    """Set `sums` to the gains of the query's postings, and return how many there were."""
    sums[:] = -0.0
    postings = 0
    for entry in range(work.offsets[query], work.offsets[query + 1]):
        slot, factor = work.slots[entry], work.factors[entry]
        start, end = work.starts[slot], work.ends[slot]
        docs, codes, gains = work.docs[start:end], work.codes[start:end], work.gains[work.bases[slot] :]
        if factor > 0:
            for p in range(len(docs)):
                sums[docs[p]] += factor * gains[codes[p]]
        else:
            for p in range(len(docs)):
                sums[docs[p]] += factor * gains[codes[p]] + 0.0  # never -0.0
        postings += len(docs)
    return postings


@njit(nogil=True, cache=True)
def _complete(work: Work, query: int, sums: np.ndarray, mark: np.bool_) -> None:
    """Add what a document scores with no match. With `mark`, one that matched nothing gets -inf."""
    constant, scale, by_class = work.constants[query], work.scales[query], work.table[work.rows[query]]
    classes = work.classes
    if scale == 0:
        for doc in range(len(sums)):
            value = np.float64(sums[doc])
            sums[doc] = -np.inf if mark & (value.view(np.int64) == _UNMATCHED) else value + constant
    else:
        for doc in range(len(sums)):
            value = np.float64(sums[doc])
            total = value + (constant + scale * by_class[np.uint32(classes[doc])])
            sums[doc] = -np.inf if mark & (value.view(np.int64) == _UNMATCHED) else total


@njit(nogil=True, cache=True)
def _exclude(limits: Limits, query: int, start: int, scores: np.ndarray) -> None:
    if start <= limits.skip[query] < start + len(scores):
        scores[limits.skip[query] - start] = -np.inf
    if limits.clock[query] >= 0:
        ticks, latest = limits.ticks[limits.clock[query]][start:], limits.latest[query]
        for doc in range(len(scores)):
            scores[doc] = -np.inf if ticks[doc] > latest else scores[doc]


@njit(nogil=True, cache=True)
def _sorting_space(size: int) -> np.ndarray:
    return np.empty((2, size + 256), np.uint64)


@njit(nogil=True, cache=True)
def _keep_best(scores: np.ndarray, start: int, best: Best, query: int, space: np.ndarray) -> None:
    """Merge a segment's scores into the best so far. Its documents come later, so they lose ties."""
    docs, kept, count, depth = best.docs[query], best.scores[query], best.counts[query], best.docs.shape[1]
    floor = kept[depth - 1] if count == depth else -np.inf
    guess = floor if count == depth else _guess_threshold(scores, depth, space[1].view(np.float64))
    found = _collect(scores, guess, space[0])
    if found < depth and guess > floor:
        found = _collect(scores, floor, space[0])
    order = _sort(scores, space[0][:found], space[1][:found])
    old, new = count - 1, min(found, depth) - 1
    for at in range(old + new + 1, -1, -1):
        if new < 0:
            break
        doc = np.int64(order[new] & u64(0xFFFF))
        if old >= 0 and kept[old] < scores[doc]:
            if at < depth:
                docs[at], kept[at] = docs[old], kept[old]
            old -= 1
        else:
            if at < depth:
                docs[at], kept[at] = start + doc, scores[doc]
            new -= 1
    best.counts[query] = min(count + found, depth)


@njit(nogil=True, cache=True)
def _guess_threshold(scores: np.ndarray, depth: int, space: np.ndarray) -> float:
    """Bisect a sample for a score that somewhat more than `depth` documents are likely to exceed."""
    size, low, high = 0, np.inf, -np.inf
    for doc in range(0, len(scores), _SAMPLE_STEP):
        score = scores[u64(doc)]
        space[u64(size)] = score
        size += score > -np.inf
    sample = space[:size]
    expected = depth / _SAMPLE_STEP
    wanted = int(expected + 2 * np.sqrt(expected)) + 2
    if size <= wanted:
        return -np.inf
    for i in range(size):
        low, high = sample[i] if sample[i] < low else low, sample[i] if sample[i] > high else high
    guess = -np.inf
    for _ in range(24):
        middle, above = low / 2 + high / 2, 0
        for i in range(size):
            above += sample[i] > middle
        if above < wanted:
            high = middle
        else:
            guess = low = middle
            if above <= wanted + 2:
                break
    return guess


@njit(nogil=True, cache=True)
def _collect(scores: np.ndarray, threshold: float, found: np.ndarray) -> int:
    """List the documents above a threshold, comparing 64 at a time into a bit mask."""
    count, whole = 0, len(scores) // 64 * 64
    for first in range(0, whole, 64):
        mask = u64(0)
        for i in range(64):
            mask |= u64(scores[u64(first + i)] > threshold) << u64(i)
        while mask:
            found[u64(count)] = u64(first) + trailing_zeros(mask)
            count += 1
            mask &= mask - u64(1)
    for doc in range(whole, len(scores)):
        found[count] = doc
        count += scores[doc] > threshold
    return count


@njit(cache=True)
def _descending_key(score: float) -> np.uint64:
    """Return bits that ascend as scores descend."""
    bits = np.float64(score + 0.0).view(np.int64)
    return u64(bits if bits < 0 else bits ^ 0x7FFFFFFFFFFFFFFF)


@njit(nogil=True, cache=True)
def _sort(scores: np.ndarray, items: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """Order ascending documents by score descending. In the result, each is the low 16 bits of an item.

    A radix sort on the leading 24 bits in which scores differ nearly does it, and an insertion sort finishes. If
    that takes long, as when scores differ only in their last bits, the radix sort goes through all 64.
    """
    low, high = ~u64(0), u64(0)
    for i in range(len(items)):
        spare[i] = _descending_key(scores[items[i]])
        low, high = min(low, spare[i]), max(high, spare[i])
    shift = 0
    while len(items) and (high - low) >> u64(shift + 24):
        shift += 1
    for i in range(len(items)):
        items[i] |= (spare[i] - low) >> u64(shift) << u64(16)
    items, spare = _radix_sort(items, spare)
    if not _insertion_sort(scores, items):
        for shift in range(0, 72, 24):
            for i in range(len(items)):
                doc = items[i] & u64(0xFFFF)
                items[i] = doc | _descending_key(scores[doc]) >> u64(shift) << u64(16)
            items, spare = _radix_sort(items, spare)
    return items


@njit(nogil=True, cache=True)
def _radix_sort(items: np.ndarray, spare: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort stably by bits 16 to 40. Return the sorted array, which is one of the two, and the other."""
    places = np.zeros((3, 256), np.uint32)
    for item in items:
        for digit in range(3):
            places[digit, item >> u64(16 + 8 * digit) & u64(255)] += 1
    for digit in range(3):
        place, total, shift = places[digit], 0, u64(16 + 8 * digit)
        for value in range(256):
            place[value], total = total, total + place[value]
        for item in items:
            byte = item >> shift & u64(255)
            spare[place[byte]] = item
            place[byte] += 1
        items, spare = spare, items
    return items, spare


@njit(nogil=True, cache=True)
def _insertion_sort(scores: np.ndarray, items: np.ndarray) -> bool:
    """Finish a nearly sorted order, stably. Give up, and return false, if it is far from sorted."""
    moves = 0
    for i in range(1, len(items)):
        item, at = items[i], i
        while at and scores[items[at - 1] & u64(0xFFFF)] < scores[item & u64(0xFFFF)]:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item
        moves += i - at
        if moves > 8 * len(items):
            return False
    return True
