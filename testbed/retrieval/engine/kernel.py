"""The compiled part of a search: add up the gains of postings, and keep the best documents. It knows no formula.

For one segment, `sums` is (queries, documents) and `Best` is (queries, depth). Frequent terms that several queries
share are added as dense rows, and the rest posting by posting. Then the score with no match is added, and documents
above a threshold, guessed from a sample or set by the results so far, are sorted and merged in. Throughout:

- A sum starts at -0.0, which adding a gain never leaves as it is, so those bits mean no match. Excluded is -inf.
- Terms are added in the order of their slots on either path, so a score does not depend on the other queries.
- Segments come in order and the sort is stable, so the lower document number wins a tie.

It is one file because numba's cache of a function does not notice edits to those that it calls in other files.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from testbed.core.runtime import compiled
from testbed.retrieval.engine.contract import Best, Blend, Limits

_UNMATCHED = np.iinfo(np.int64).min  # the bits of -0.0
_INFINITY = 0x7FF << 52
_SAMPLE_STEP = 15
_TILE, _MOST_ROWS = 128, 640  # a tile's documents and rows: under a megabyte
_ROW_COST = 0.14  # of adding one value of a row, in postings
u64 = np.uint64  # an unsigned index needs no check for wrapping around


class Work(NamedTuple):
    """One sum in one segment. Query `q` has the entries `offsets[q]:offsets[q + 1]`; each is a factor and a slot,
    in the order of the slots.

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


@compiled
def rank_queries(
    work: Work, limits: Limits, blend: Blend, best: Best, start: int, first: int, sums: np.ndarray
) -> None:
    """Update `best` from the segment at document `start`. `sums` is room: a row for each query from `first`."""
    last = first + len(sums)
    shared, space = _shared_slots(work, first, last), _sorting_space(len(work.classes))
    by_doc = np.zeros(len(work.classes))
    _add_shared(work, first, shared, sums)
    for query in range(first, last):
        scores = sums[query - first if len(shared) else 0]
        _add_postings(work, query, shared, scores)
        _complete(work, query, first, by_doc, scores, np.bool_(True))
        _exclude(limits, query, start, scores)
        _blend(blend, query, start, scores)
        _keep_best(scores, start, best, query, space)


@compiled
def sum_queries(work: Work, first: int, sums: np.ndarray, mark: bool) -> None:
    """Fill a row of `sums` for each query from `first`. With `mark`, documents that match nothing get -inf."""
    shared, by_doc = _shared_slots(work, first, first + len(sums)), np.zeros(len(work.classes))
    _add_shared(work, first, shared, sums)
    for row in range(len(sums)):
        _add_postings(work, first + row, shared, sums[row])
        _complete(work, first + row, first, by_doc, sums[row], np.bool_(mark))


@compiled
def keep_queries(scores: np.ndarray, limits: Limits, blend: Blend, best: Best, start: int, first: int) -> None:
    """Update `best` from a row of finished scores for each query from `first`."""
    space = _sorting_space(scores.shape[1])
    for row in range(len(scores)):
        _exclude(limits, first + row, start, scores[row])
        _blend(blend, first + row, start, scores[row])
        _keep_best(scores[row], start, best, first + row, space)


@compiled
def order_queries(best: Best, first: int, last: int) -> None:
    """Sort the results of some queries, which are in the order of their documents."""
    space = _sorting_space(best.docs.shape[1])
    for query in range(first, last):
        count = best.counts[query]
        docs, scores = best.docs[query].copy(), best.scores[query].copy()
        for i in range(count):
            space[0, i] = i
        order = _sort(scores, space[0][:count], space[1][:count])
        for i in range(count):
            best.docs[query, i], best.scores[query, i] = docs[order[i] & u64(0xFFFF)], scores[order[i] & u64(0xFFFF)]


@compiled
def range_queries(work: Work, limits: Limits, ranges: np.ndarray, start: int, first: int, sums: np.ndarray) -> None:
    """Do `sum_queries` and `widen_ranges` a query at a time, in one row of `sums`, which stays in the cache."""
    by_doc = np.zeros(len(work.classes))
    for query in range(first, first + len(sums)):
        _add_postings(work, query, np.empty(0, np.int64), sums[0])
        _complete(work, query, first, by_doc, sums[0], np.bool_(True))
        widen_ranges(sums[:1], limits, ranges, start, query)


@compiled
def widen_ranges(scores: np.ndarray, limits: Limits, ranges: np.ndarray, start: int, first: int) -> None:
    """Update the lowest and the highest score of each query from `first`, from a row of finished scores for each."""
    for row in range(len(scores)):
        _exclude(limits, first + row, start, scores[row])
        bits, low, high = scores[row].view(np.int64), _ordered(_INFINITY), _ordered(_INFINITY ^ _UNMATCHED)
        excluded = high
        for doc in range(len(bits)):  # as integers, whose extremes are found a vector at a time
            key = _ordered(bits[doc])
            low, high = min(low, _INFINITY if key == excluded else key), max(high, key)
        ranges[first + row, 0] = min(ranges[first + row, 0], np.int64(_ordered(low)).view(np.float64))
        ranges[first + row, 1] = max(ranges[first + row, 1], np.int64(_ordered(high)).view(np.float64))


@njit(forceinline=True)
def _ordered(bits: int) -> int:
    """Turn the bits of a float into an integer that ascends with it, or back."""
    return bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)


@compiled(error_model="numpy")
def _blend(blend: Blend, query: int, start: int, scores: np.ndarray) -> None:
    low, span = blend.lows[query], blend.spans[query]
    for doc in range(len(scores) if len(blend.boosts) else 0):
        scores[doc] = ((scores[doc] - low) / span if span else 1.0) if scores[doc] > -np.inf else -np.inf
    for row in range(len(blend.boosts)):
        boosts = blend.boosts[row][start:]
        for doc in range(len(scores)):
            scores[doc] += boosts[doc]


@compiled
def _shared_slots(work: Work, first: int, last: int) -> np.ndarray:
    """Choose the frequent terms that are cheaper to add as whole rows of gains, shared among these queries.

    They are the first slots up to some point, so that either way a query's terms are added in the same order.
    """
    uses = np.zeros(len(work.starts), np.int32)
    for entry in range(work.offsets[first], work.offsets[last]):
        uses[work.slots[entry]] += 1 if work.factors[entry] > 0 else first - last  # that would turn -0.0 into 0.0
    shared, size, count, chosen = np.empty(_MOST_ROWS, np.int64), len(work.classes), 0, 0
    saving, most_saved = 0.0, _ROW_COST * 4 * size * (last - first)
    for slot in range(len(uses)):
        if uses[slot] < 0 or count == _MOST_ROWS:
            break
        if uses[slot]:
            saving += (uses[slot] - 1.5) * (work.ends[slot] - work.starts[slot]) - (uses[slot] + 2) * _ROW_COST * size
            shared[count] = slot
            count += 1
            if saving > most_saved:
                most_saved, chosen = saving, count
    return shared[:chosen]


@compiled
def _add_shared(work: Work, first: int, shared: np.ndarray, sums: np.ndarray) -> None:
    """Set `sums` to the gains of the shared slots, a tile of documents at a time, so that its rows stay in cache."""
    if not len(shared):
        return
    places, factors, sizes = _rows_of_queries(work, first, len(sums), shared)
    space = np.empty((len(shared) + 1) * _TILE + 8)
    tile = space[-(np.int64(space.ctypes.data) // 8) % 8 :]  # starts on a cache line
    total, cursors = np.empty(_TILE), np.empty(len(shared), np.int64)
    for row in range(len(shared)):
        cursors[row] = work.starts[shared[row]]
    for start in range(0, sums.shape[1], _TILE):
        _fill_tile(work, shared, cursors, start, tile)
        for query in range(len(sums)):
            _add_rows(tile, places[query], factors[query], sizes[query], total)
            target = sums[query, start : start + _TILE]
            for doc in range(len(target)):
                target[doc] = total[doc]


@compiled
def _rows_of_queries(
    work: Work, first: int, count: int, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each query's rows start in a tile, their factors, and their number. An empty row pads them."""
    places, factors = np.empty((count, len(shared) + 4), np.uint64), np.empty((count, len(shared) + 4))
    sizes = np.zeros(count, np.int64)
    for query in range(count):
        entry, size = work.offsets[first + query], 0
        for row in range(len(shared)):
            if entry < work.offsets[first + query + 1] and work.slots[entry] == shared[row]:
                places[query, size], factors[query, size] = row * _TILE, work.factors[entry]
                entry, size = entry + 1, size + 1
        for padding in range(size, size + 4):
            places[query, padding], factors[query, padding] = len(shared) * _TILE, 1.0
        sizes[query] = size
    return places, factors, sizes


@compiled
def _fill_tile(work: Work, shared: np.ndarray, cursors: np.ndarray, start: int, tile: np.ndarray) -> None:
    docs, codes, gains = work.docs, work.codes, work.gains
    for row in range(len(shared) + 1):
        for doc in range(_TILE):
            tile[u64(row * _TILE + doc)] = -0.0
        if row < len(shared):
            p, end, base = cursors[row], work.ends[shared[row]], work.bases[shared[row]]
            while p < end and docs[u64(p)] < start + _TILE:
                tile[u64(row * _TILE - start + docs[u64(p)])] = gains[u64(base + codes[u64(p)])]
                p += 1
            cursors[row] = p


@compiled
def _add_rows(tile: np.ndarray, places: np.ndarray, factors: np.ndarray, size: int, total: np.ndarray) -> None:
    for doc in range(_TILE):
        total[doc] = -0.0
    for first in range(0, size, 4):
        a, b, c, d = places[first], places[first + 1], places[first + 2], places[first + 3]
        fa, fb, fc, fd = factors[first], factors[first + 1], factors[first + 2], factors[first + 3]
        for doc in range(u64(_TILE)):
            total[doc] = total[doc] + fa * tile[a + doc] + fb * tile[b + doc] + fc * tile[c + doc] + fd * tile[d + doc]


@compiled
def _add_postings(work: Work, query: int, shared: np.ndarray, sums: np.ndarray) -> None:
    """Add the gains of the query's other slots, posting by posting. With none shared, start the sums here."""
    if not len(shared):
        sums[:] = -0.0
    for entry in range(work.offsets[query], work.offsets[query + 1]):
        slot, factor = work.slots[entry], work.factors[entry]
        if len(shared) and slot <= shared[-1]:
            continue
        start, end = work.starts[slot], work.ends[slot]
        docs, codes, gains = work.docs[start:end], work.codes[start:end], work.gains[work.bases[slot] :]
        if factor == 1:
            for p in range(len(docs)):
                sums[docs[p]] += gains[codes[p]]
        elif factor > 0:
            for p in range(len(docs)):
                sums[docs[p]] += factor * gains[codes[p]]
        else:
            for p in range(len(docs)):
                sums[docs[p]] += factor * gains[codes[p]] + 0.0  # never -0.0


@compiled
def _complete(work: Work, query: int, first: int, by_doc: np.ndarray, sums: np.ndarray, mark: np.bool_) -> None:
    """Add what a document scores with no match. With `mark`, one that matched nothing gets -inf.

    `by_doc` keeps a row of the table, spread over the documents, from one query to the next since `first`.
    """
    constant, scale, by_class = work.constants[query], work.scales[query], work.table[work.rows[query]]
    if len(by_class) == 1:
        constant += scale * by_class[0]
        for doc in range(len(sums)):
            value = np.float64(sums[doc])
            sums[doc] = -np.inf if mark & (value.view(np.int64) == _UNMATCHED) else value + constant
        return
    if query == first or work.rows[query] != work.rows[query - 1]:
        for doc in range(len(sums)):
            by_doc[doc] = by_class[np.uint32(work.classes[doc])]
    for doc in range(len(sums)):
        value = np.float64(sums[doc])
        total = value + (constant + scale * by_doc[doc])
        sums[doc] = -np.inf if mark & (value.view(np.int64) == _UNMATCHED) else total


@compiled
def _exclude(limits: Limits, query: int, start: int, scores: np.ndarray) -> None:
    if start <= limits.skip[query] < start + len(scores):
        scores[limits.skip[query] - start] = -np.inf
    if limits.clock[query] >= 0:
        ticks, latest = limits.ticks[limits.clock[query]][start:], limits.latest[query]
        for doc in range(len(scores)):
            scores[doc] = -np.inf if ticks[doc] > latest else scores[doc]


@compiled
def _sorting_space(size: int) -> np.ndarray:
    return np.empty((2, size + 256), np.uint64)


@compiled
def _keep_best(scores: np.ndarray, start: int, best: Best, query: int, space: np.ndarray) -> None:
    """Find the documents of a segment that may be among the best, and merge them in."""
    depth = best.docs.shape[1]
    full = best.counts[query] == depth
    threshold = best.scores[query, -1] if full else _guess_threshold(scores, depth, space[1].view(np.float64))
    found = _collect(scores, threshold, space[0])
    if found < depth and not full and threshold > -np.inf:
        found = _collect(scores, -np.inf, space[0])
    _merge(scores, start, best, query, _sort(scores, space[0][:found], space[1][:found])[:depth])


@compiled
def _merge(scores: np.ndarray, start: int, best: Best, query: int, order: np.ndarray) -> None:
    """Merge sorted documents of a segment into the best so far, from the end. They come later, so they lose ties."""
    docs, kept, depth = best.docs[query], best.scores[query], best.docs.shape[1]
    old, new = best.counts[query], len(order)
    best.counts[query] = min(old + new, depth)
    while new and old:
        doc = np.int64(order[u64(new - 1)] & u64(0xFFFF))
        earlier, score, other = docs[u64(old - 1)], kept[u64(old - 1)], scores[u64(doc)]
        moves = np.int64(score < other)  # as a number, since a branch here is wrong half the time
        if old + new <= depth:
            at = u64(old + new - 1)
            docs[at], kept[at] = start + doc + (earlier - start - doc) * moves, score if moves else other
        old, new = old - moves, new - 1 + moves
    for i in range(new):
        doc = np.int64(order[i] & u64(0xFFFF))
        docs[i], kept[i] = start + doc, scores[u64(doc)]


@compiled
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


@compiled
def _collect(scores: np.ndarray, threshold: float, found: np.ndarray) -> int:
    """List the documents above a threshold, comparing 64 at a time into a bit mask."""
    count, whole = 0, len(scores) // 64 * 64
    for first in range(0, whole, 64):
        mask = u64(0)
        for i in range(64):
            mask |= u64(scores[u64(first + i)] > threshold) << u64(i)
        while mask:
            found[u64(count)] = u64(first) + trailing_zeros(mask)  # type: ignore[call-arg]
            count += 1
            mask &= mask - u64(1)
    for doc in range(whole, len(scores)):
        found[count] = doc
        count += scores[doc] > threshold
    return count


@njit(forceinline=True)
def _descending_key(score: float) -> np.uint64:
    """Return bits that ascend as scores descend."""
    bits = np.float64(score + 0.0).view(np.int64)
    return u64(bits if bits < 0 else bits ^ 0x7FFFFFFFFFFFFFFF)


@compiled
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


@compiled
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


@compiled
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
