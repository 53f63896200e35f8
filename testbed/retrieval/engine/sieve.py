"""The compiled search for short queries on a large index. It gives the bits that `kernel` gives, and knows no formula.

Each gain is rounded up to a whole number of steps, so that a document's sum fits in a byte and bounds its score. For
each segment these bytes are added into one row, which stays in the cache. Only the documents whose bytes could reach
the threshold are then scored, in float64 and in the kernel's order of terms.

The threshold is a guess from the documents so far. If fewer than `depth` reach it in the end, the query is done again
with no guessing. Frequent terms that add little beside the threshold are left out of the row, and count at their
highest byte. It is one file because numba's cache of a function does not notice edits in other files.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from testbed.core.runtime import compiled
from testbed.retrieval.engine.contract import Best, Blend, Limits

MOST_TERMS, MOST_DEPTH, WINDOW = 200, 1 << 16, 32
"""A query's terms share a byte, `kernel.order_queries` sorts so many, and so many postings are compared at once."""
_MOST_SLACK, _SURVIVOR_COST = 0.4, 100  # a share of the cut, and postings
u64 = np.uint64  # an unsigned index needs no check for wrapping around
_intrinsic: Any = intrinsic  # whose stubs count the typing context as an argument
_inner = compiled(_nrt=False, error_model="numpy")  # counting references to the arrays would cost more than the work


class Lists(NamedTuple):
    """`kernel.Work` for the whole collection: `starts` and `bases` have a column for each segment.

    Slot `s` has the gains `gain_offsets[s]:gain_offsets[s + 1]`. For query `q`, a byte counts in `steps[q]`, and no
    document scores over `ceilings[q]` with no match.
    """

    offsets: np.ndarray
    slots: np.ndarray
    factors: np.ndarray
    segments: np.ndarray
    starts: np.ndarray
    bases: np.ndarray
    docs: np.ndarray
    codes: np.ndarray
    gains: np.ndarray
    gain_offsets: np.ndarray
    steps: np.ndarray
    ceilings: np.ndarray
    constants: np.ndarray
    scales: np.ndarray
    rows: np.ndarray
    table: np.ndarray
    classes: np.ndarray


class _Room(NamedTuple):
    """A query's gains as bytes, each entry's highest, a segment's sums, its survivors, and the documents kept."""

    gains: np.ndarray
    tops: np.ndarray
    row: np.ndarray
    found: np.ndarray
    places: np.ndarray
    sums: np.ndarray
    docs: np.ndarray
    scores: np.ndarray


@compiled
def rank_queries(lists: Lists, limits: Limits, blend: Blend, best: Best, queries: np.ndarray) -> None:
    """Fill `best` for some queries, but in the order of the documents."""
    size, depth, values = lists.segments[1], best.docs.shape[1], 0
    for query in queries:
        slots = lists.slots[lists.offsets[query] : lists.offsets[query + 1]]
        values = max(values, sum([lists.gain_offsets[slot + 1] - lists.gain_offsets[slot] for slot in slots]))
    gains, row, kept = np.empty(values, np.uint8), np.zeros(size + 128, np.uint8), size + 4 * depth + 1
    row = row[-np.int64(row.ctypes.data) % 64 :][: -(-size // 64) * 64]  # whole lines of the cache
    found, places = np.empty(size + 64, np.int32), np.empty(size, np.int64)
    tops = np.empty(MOST_TERMS, np.int64)
    room = _Room(gains, tops, row, found, places, np.empty(kept), np.empty(kept, np.int32), np.empty(kept))
    for query in queries:
        _round_up(lists, query, gains, tops)
        count = _rank(lists, limits, blend, query, depth, room, limits.clock[query] < 0)
        if count < 0:
            count = _rank(lists, limits, blend, query, depth, room, np.bool_(False))
        for i in range(count):
            best.docs[query, i], best.scores[query, i] = room.docs[i], room.scores[i]
        best.counts[query] = count


@_inner
def _rank(lists: Lists, limits: Limits, blend: Blend, query: int, depth: int, room: _Room, guess: np.bool_) -> int:
    """Keep a query's best documents in `room`. Return their number, or -1 if the threshold was guessed too high."""
    threshold, count, due, leeway = -np.inf, int(np.int64(0)), 0, _MOST_SLACK / 2
    for segment in range(len(lists.segments) - 1):
        share = lists.segments[segment + 1] / lists.segments[-1] if guess else 1.0
        rank = min(depth, int(depth * share + 4 * np.sqrt(depth * share * (1 - share))) + 4)
        cut = _cut(lists, blend, query, threshold)
        slack, spared = _scatter(lists, query, segment, room, int(leeway * cut))
        if threshold == -np.inf:  # score the likeliest documents, only to have a threshold
            found = _likeliest(room.row, rank, room.found)
            trial = _score(lists, limits, blend, query, segment, room, found, slack, threshold, count)
            threshold = _kth_highest(room.scores, trial, rank, room.sums) if trial >= rank else threshold
            count, cut = _keep(room, count, threshold, depth), _cut(lists, blend, query, threshold)
        found = _above(room.row, cut - slack, room.found, len(room.row))
        count = _score(lists, limits, blend, query, segment, room, found, slack, threshold, count)
        leeway = 0.7 * leeway if found * _SURVIVOR_COST > spared > 0 else min(1.05 * leeway, _MOST_SLACK)
        for doc in range(len(room.row)):
            room.row[doc] = 0
        if count >= rank and (segment >= due or count > 2 * rank):
            threshold, due = _kth_highest(room.scores, count, rank, room.sums), 3 * segment // 2 + 1
            count = _keep(room, count, threshold, depth)
    if count < depth:
        return count if threshold == -np.inf else -1
    return _keep(room, count, _kth_highest(room.scores, count, depth, room.sums), depth)


@_inner
def _round_up(lists: Lists, query: int, rounded: np.ndarray, tops: np.ndarray) -> None:
    """Write the gains of each of the query's entries in turn, in steps. A match is at least 1."""
    at = 0
    for entry in range(lists.offsets[query], lists.offsets[query + 1]):
        slot, factor, per_step = lists.slots[entry], lists.factors[entry], 1 / lists.steps[query]
        gains, target = lists.gains[lists.gain_offsets[slot] : lists.gain_offsets[slot + 1]], rounded[at:]
        for i in range(len(gains)):
            gain = factor * gains[i]
            target[i] = np.int32((gain if gain > 0 else 0.0) * per_step) + 1
        top = np.uint8(0)
        for i in range(len(gains)):
            top = max(top, target[i])
        tops[entry - lists.offsets[query]], at = top, at + len(gains)


@_inner
def _cut(lists: Lists, blend: Blend, query: int, threshold: float) -> int:
    """Return a byte that a document must exceed to reach the threshold."""
    low, high = 0, 255
    while low < high:
        middle = (low + high + 1) // 2
        score = _blended(blend, query, _bound(lists, query, middle, lists.ceilings[query]), np.int64(-1))
        low, high = (middle, high) if score < threshold else (low, middle - 1)
    return low


@_inner
def _bound(lists: Lists, query: int, steps: int, unmatched: float) -> float:
    """Return a sum that so many steps cannot exceed. The margin is for the rounding of gains as they are added."""
    return (steps + 1e-6) * lists.steps[query] + unmatched


@_inner
def _blended(blend: Blend, query: int, score: float, doc: int) -> float:
    """Return the final score of a document or, for -1, of one with the highest boosts. It never falls with `score`."""
    if len(blend.boosts):
        score = (score - blend.lows[query]) / blend.spans[query] if blend.spans[query] else 1.0
        for boost in range(len(blend.boosts)):
            score += blend.boosts[boost, doc] if doc >= 0 else blend.highest[boost]
    return score


@_inner
def _scatter(lists: Lists, query: int, segment: int, room: _Room, most_slack: int) -> tuple[int, int]:
    """Add up the bytes of a query's postings in a segment, and ask for the first of those in the next.

    Entries are left out while their highest bytes add up to `most_slack`. Return that sum, and the postings spared.
    """
    at, row, slack, spared = 0, room.row, 0, 0
    for entry in range(lists.offsets[query], lists.offsets[query + 1]):
        slot = lists.slots[entry]
        start, end = lists.starts[slot, segment], lists.starts[slot, segment + 1]
        gains = room.gains[at + lists.bases[slot, segment] - lists.gain_offsets[slot] :]
        at += lists.gain_offsets[slot + 1] - lists.gain_offsets[slot]
        top = room.tops[entry - lists.offsets[query]]
        if slack + top <= most_slack:
            slack += top
            spared += end - start
            continue
        for p in range(start, end - 3, 4):
            docs, codes = _four(lists.docs, p), _four(lists.codes, p)
            for shift in range(0, 64, 16):
                row[np.uint16(docs >> u64(shift))] += gains[np.uint16(codes >> u64(shift))]
        for p in range(u64(end - (end - start) % 4), u64(end)):
            row[lists.docs[p]] += gains[lists.codes[p]]
        for ahead in range(end, end + min(end - start, 128) + 32, 32):
            _prefetch(lists.docs, ahead)
            _prefetch(lists.codes, ahead)
    return slack, spared


@_inner
def _above(row: np.ndarray, cut: int, found: np.ndarray, enough: int) -> int:
    """List the documents whose bytes exceed the cut, or stop once there are more than enough."""
    count = 0
    for first in range(0, len(row), 64):
        mask = _exceeding(row, first, np.uint8(cut))
        if mask:
            while mask:
                found[u64(count)] = u64(first) + trailing_zeros(mask)  # type: ignore[call-arg]
                count += 1
                mask &= mask - u64(1)
            if count > enough:
                break
    return count


@_inner
def _likeliest(row: np.ndarray, wanted: int, found: np.ndarray) -> int:
    """List somewhat more than `wanted` documents with high bytes, if so many match."""
    low, high = 0, 255
    while low < high:
        middle = (2 * low + high + 2) // 3
        count = _above(row, middle, found, 2 * wanted)
        if wanted <= count <= 2 * wanted:
            return count
        low, high = (middle, high) if count > wanted else (low, middle - 1)
    return _above(row, low, found, 4 * wanted)


@_inner
def _score(
    lists: Lists,
    limits: Limits,
    blend: Blend,
    query: int,
    segment: int,
    room: _Room,
    found: int,
    slack: int,
    threshold: float,
    count: int,
) -> int:
    """Score the survivors, and keep those that reach the threshold after the first `count`. Return the new count."""
    start, clock, left = lists.segments[segment], limits.clock[query], 0
    for i in range(found):
        doc = start + room.found[i]
        bound = _bound(lists, query, np.int32(room.row[u64(room.found[i])]) + slack, _unmatched(lists, query, doc))
        visible = (doc != limits.skip[query]) & (clock < 0 or limits.ticks[clock, doc] <= limits.latest[query])
        room.found[u64(left)], room.sums[i] = room.found[i], 0.0
        left += visible & (_blended(blend, query, bound, doc) >= threshold)
    for entry in range(lists.offsets[query], lists.offsets[query + 1] if left else 0):
        _add_gains(lists, entry, segment, room.found[:left], room.places, room.sums)
    for i in range(left):
        doc = start + room.found[i]
        score = _blended(blend, query, room.sums[i] + _unmatched(lists, query, doc), doc)
        room.docs[u64(count)], room.scores[u64(count)] = doc, score
        count += score >= threshold
    return count


@compiled(_nrt=False, inline="always")
def _unmatched(lists: Lists, query: int, doc: int) -> float:
    constant, scale = lists.constants[query], lists.scales[query]
    return constant + scale * lists.table[u64(lists.rows[query]), u64(lists.classes[u64(doc)])] if scale else constant


@_inner
def _add_gains(lists: Lists, entry: int, segment: int, found: np.ndarray, places: np.ndarray, sums: np.ndarray) -> None:
    """Add one entry's gain to the documents that have its term. Their bisections go in step, with no branch."""
    slot, factor, docs = lists.slots[entry], lists.factors[entry], lists.docs
    start, base = lists.starts[slot, segment], lists.bases[slot, segment]
    size = lists.starts[slot, segment + 1] - start
    if not size:
        return
    for i in range(len(found)):
        places[i] = start
    while size > WINDOW:
        half = size // 2
        for i in range(len(found)):
            places[i] += half & (np.int64(docs[u64(places[i] + half)]) - found[i] - 1) >> 63
        size -= half
    for i in range(len(found)):
        at = min(places[i], len(docs) - WINDOW)
        mask = _equalling(docs, at, np.uint16(found[i])) >> u64(places[i] - at) & (u64(1) << u64(size)) - u64(1)
        p = u64(places[i]) + (trailing_zeros(mask | u64(1) << u64(WINDOW)) & u64(WINDOW - 1))  # type: ignore[call-arg]
        sums[i] += factor * lists.gains[u64(base + lists.codes[p])] * np.float64(mask != 0)


@_inner
def _kth_highest(scores: np.ndarray, count: int, k: int, spare: np.ndarray) -> float:
    """Select among the first `count` scores, by keeping one side of a pivot."""
    values, draw = scores, u64(count)
    while True:
        draw = draw * u64(6364136223846793005) + u64(1)
        pivot, above, equal = values[(draw >> u64(33)) % u64(count)], 0, 0
        for i in range(count):
            above, equal = above + (values[i] > pivot), equal + (values[i] == pivot)
        if above < k <= above + equal:
            return pivot
        side, left = 1.0 if k <= above else -1.0, 0
        for i in range(count):
            spare[u64(left)] = value = values[i]
            left += side * value > side * pivot
        values, count, k = spare, left, k if k <= above else k - above - equal


@_inner
def _keep(room: _Room, count: int, threshold: float, depth: int) -> int:
    """Keep the documents that reach a threshold, but no more ties than fit in `depth`. The earlier one wins a tie."""
    ties, left = depth, 0
    for i in range(count):
        ties -= room.scores[i] > threshold
    for i in range(count):
        score = room.scores[i]
        room.docs[u64(left)], room.scores[u64(left)] = room.docs[i], score
        ties -= score == threshold
        left += (score > threshold) | ((score == threshold) & (ties >= 0))
    return left


def _address(context: Any, builder: Any, values: Any, arguments: Any, kind: Any) -> Any:
    """Return the address of `values[at]`, the first two arguments, as that of another type."""
    data = context.make_array(values)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


@_intrinsic
def _four(_: Any, values: Any, at: Any) -> Any:
    """Load four 16-bit numbers as one. Loads are what adding up the bytes waits for."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, values, arguments, ir.IntType(64)), align=1)

    return types.uint64(values, types.int64), generate


def _comparison(operator: str, width: int) -> Any:
    """Make `f(values, at, value)`: a bit for each of `values[at : at + width]`. numba makes no such vector code."""

    def typed(_: Any, values: Any, at: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            vector, int32 = ir.VectorType(arguments[2].type, width), ir.IntType(32)
            loaded = builder.load(_address(context, builder, values, arguments, vector), align=1)
            first = builder.insert_element(vector(None), arguments[2], int32(0))
            everywhere = builder.shuffle_vector(first, first, ir.VectorType(int32, width)(None))
            bits = builder.bitcast(builder.icmp_unsigned(operator, loaded, everywhere), ir.IntType(width))
            return builder.zext(bits, ir.IntType(64))

        return types.uint64(values, types.int64, value), generate

    return _intrinsic(typed)


_exceeding, _equalling = _comparison(">", 64), _comparison("==", WINDOW)


@_intrinsic
def _prefetch(_: Any, values: Any, at: Any) -> Any:
    """Ask for `values[at]` to be brought into the cache. It may lie past the end."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address, int32 = _address(context, builder, values, arguments, ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, int32(0), int32(2), int32(1)])

    return types.void(values, types.int64), generate
