"""Numbering strings without making Python objects of them: a table that grows, and a sorted one that is stored.

Strings are UTF-8 bytes end to end, with n + 1 offsets: "fox", "a" are b"foxa" and [0, 3, 4]. An `Interner` finds them
through slots (2 * capacity, 2), a power of two and at most half full. Compiled code never allocates them: it stops
when it is out of room, and is called again. Bytes are only appended, so arrays that were handed out stay true.
Equal hashes prove equality only under eight bytes. A `Lexicon` stores hashes, so changing `_hash` changes the format.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from testbed.core.runtime import compiled
from testbed.data.arrays import from_bytes, frozen, to_arrow, to_bytes

u64 = np.uint64
_SLOTS_IN_CACHE, _AHEAD = 1 << 18, 128
_UNCOUNTED: dict[str, Any] = {"_nrt": False}  # counting references to the arrays would cost more than the work
_inlined = njit(forceinline=True, **_UNCOUNTED)


class Interner:
    """Gives each distinct string a number, in order of arrival."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((0, 2), np.uint64)  # a hash and its string's number plus one, or zeros
        self._offsets = np.zeros(1, np.int64)
        self._bytes = np.zeros(0, np.uint8)

    def add(self, texts: pa.Array) -> np.ndarray:
        """Return the number of each text."""
        return self.add_spans(*to_bytes(texts), 1)

    def add_spans(self, data: np.ndarray, edges: np.ndarray, step: int) -> np.ndarray:
        """Return the number of each `data[edges[i] : edges[i + 1]]`, for every `step`th `i`."""
        numbers, done = np.empty((len(edges) + step - 2) // step, np.int32), 0
        while done < len(numbers):
            self._make_room(int(edges[step * done + 1] - edges[step * done]), len(numbers) // 16)
            table = self._slots, self._offsets, self._bytes, np.empty(_AHEAD, np.uint64)
            done, self.size = _intern(data, frozen(edges), step, numbers, done, self.size, *table)
        return numbers

    def strings(self) -> pa.LargeStringArray:
        """Return the strings so far, by number. Later additions leave the result as it is."""
        return from_bytes(self._bytes, self._offsets[: self.size + 1])

    def _make_room(self, length: int, expected: int) -> None:
        if 2 * self.size == len(self._slots):
            capacity = 1 << max(self.size, expected, 16).bit_length()
            self._offsets = grown(self._offsets, capacity + 1)
            old, self._slots = self._slots, np.zeros((2 * capacity, 2), np.uint64)
            _fill_slots(self._slots, old)
        if (needed := int(self._offsets[self.size]) + length) > len(self._bytes):
            self._bytes = grown(self._bytes, max(2 * needed, 4 * len(self._slots)))


@dataclass(frozen=True)
class Lexicon:
    """Distinct strings, sorted by their hashes: an order that depends on nothing else, and needs no table to search."""

    hashes: np.ndarray
    data: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array) -> tuple[Lexicon, np.ndarray]:
        """Return distinct strings as a lexicon, and for each of its positions the string's position in `texts`."""
        hashes = _hash_all(*to_bytes(texts))
        order = np.argsort(hashes)
        ordered = hashes[order]
        if len(same := np.flatnonzero(ordered[1:] == ordered[:-1])):
            colliding = np.union1d(same, same + 1)
            order[colliding] = sorted(order[colliding], key=lambda n: (hashes[n], texts[int(n)].as_py()))
        return cls(frozen(ordered), *to_bytes(texts.take(to_arrow(order)))), order

    def strings(self) -> pa.LargeStringArray:
        return from_bytes(self.data, self.offsets)

    def find(self, texts: pa.Array) -> np.ndarray:
        """Return the position of each text, or -1."""
        return _find(*to_bytes(texts), self.hashes, self.data, self.offsets)


def grown(values: np.ndarray, size: int) -> np.ndarray:
    """Return a longer array that starts with `values`."""
    longer = np.empty(size, values.dtype)
    longer[: len(values)] = values
    return longer


@_inlined
def _eight(data: np.ndarray, start: int, end: int) -> np.uint64:
    """Return the first eight bytes of a span as one number, with zeros past its end."""
    value = u64(0)
    if start + 8 > len(data):
        for i in range(end - start):
            value |= u64(data[start + i]) << u64(8 * i)
        return value
    for i in range(8):  # compiled to a single load
        value |= u64(data[u64(start) + u64(i)]) << u64(8 * i)
    bits = u64(4 * min(end - start, 8))
    return value & ((u64(1) << bits << bits) - u64(1))


@_inlined
def _mix(value: np.uint64) -> np.uint64:
    """Spread the bits evenly, one to one."""
    value = (value ^ (value >> u64(31))) * u64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> u64(32))) * u64(0xD6E8FEB86659FD93)
    return value ^ (value >> u64(32))


@_inlined
def _hash(data: np.ndarray, start: int, end: int) -> np.uint64:
    """A string of under eight bytes shares its hash with no other, so it needs no comparison."""
    value = _eight(data, start, end)
    if end - start < 8:
        return _mix(value | u64(end - start) << u64(56))
    for at in range(start + 8, end, 8):
        value = _mix(value) ^ _eight(data, at, end)
    return _mix(_mix(value + u64(end - start)) | u64(1) << u64(63))


@_inlined
def _equal(data: np.ndarray, start: int, end: int, stored: np.ndarray, first: int, last: int) -> bool:
    difference = u64(end - start) ^ u64(last - first)
    for i in range(0, min(end - start, last - first), 8):
        difference |= _eight(data, start + i, end) ^ _eight(stored, first + i, last)
    return difference == 0


@compiled(**_UNCOUNTED)
def _warm(
    data: np.ndarray,
    edges: np.ndarray,
    step: int,
    slots: np.ndarray,
    offsets: np.ndarray,
    stored: np.ndarray,
    ahead: np.ndarray,
) -> int:
    """Read what the next spans will need of a large table. With no branch between them, the cache misses overlap."""
    for i in range(_AHEAD):
        ahead[i] = _hash(data, edges[u64(step * i)], edges[u64(step * i + 1)])
    for i in range(_AHEAD):
        ahead[i] = slots[ahead[i] & u64(len(slots) - 1), 1]
    for i in range(_AHEAD):
        ahead[i] = offsets[ahead[i]]
    total = 0
    for i in range(_AHEAD):
        total += stored[max(int(np.int64(ahead[i])) - 1, 0)]
    return total


@compiled(**_UNCOUNTED)
def _intern(
    data: np.ndarray,
    edges: np.ndarray,
    step: int,
    numbers: np.ndarray,
    done: int,
    size: int,
    slots: np.ndarray,
    offsets: np.ndarray,
    stored: np.ndarray,
    ahead: np.ndarray,
) -> tuple[int, int]:
    """Number the spans from `done` on, by linear probing, until the table is full. Return the progress and its size."""
    mask = u64(len(slots) - 1)
    for span in range(done, len(numbers)):
        if len(slots) > _SLOTS_IN_CACHE and span % _AHEAD == 0 and span + _AHEAD <= len(numbers):
            numbers[u64(span)] = _warm(data, edges[step * span :], step, slots, offsets, stored, ahead)  # so it stays
        start, end = edges[u64(step * span)], edges[u64(step * span + 1)]
        hashed = _hash(data, start, end)
        slot = hashed & mask
        while slots[slot, 1]:
            after = np.int64(slots[slot, 1])
            if slots[slot, 0] == hashed and (
                end - start < 8 or _equal(data, start, end, stored, offsets[after - 1], offsets[after])
            ):
                break
            slot = (slot + u64(1)) & mask
        if not slots[slot, 1]:
            used = offsets[size]
            if 2 * size == len(slots) or used + end - start > len(stored):
                return span, size
            for i in range(end - start):
                stored[used + i] = data[start + i]
            offsets[size + 1] = used + end - start
            size += 1
            slots[slot, 0], slots[slot, 1] = hashed, size
        numbers[u64(span)] = np.int64(slots[slot, 1]) - 1
    return len(numbers), size


@compiled
def _fill_slots(slots: np.ndarray, old: np.ndarray) -> None:
    """Going through the old table in order, the writes are nearly in order too."""
    mask = u64(len(slots) - 1)
    for at in range(len(old)):
        if old[at, 1]:
            slot = old[at, 0] & mask
            while slots[slot, 1]:
                slot = (slot + u64(1)) & mask
            slots[slot, 0], slots[slot, 1] = old[at, 0], old[at, 1]


@compiled
def _hash_all(data: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for text in range(len(hashes)):
        hashes[text] = _hash(data, bounds[text], bounds[text + 1])
    return hashes


@compiled
def _find(
    data: np.ndarray, bounds: np.ndarray, hashes: np.ndarray, stored: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Hashes are spread evenly, so a few steps of interpolation land beside the one that is sought."""
    size = len(hashes)
    found = np.full(len(bounds) - 1, -1, np.int32)
    for text in range(len(found) if size else 0):
        start, end = bounds[text], bounds[text + 1]
        hashed = _hash(data, start, end)
        at = size // 2
        for _ in range(4):
            at = min(max(at + int((float(hashed) - float(hashes[at])) * size * 2.0**-64), 0), size - 1)
        while at > 0 and hashes[at - 1] >= hashed:
            at -= 1
        while at < size and hashes[at] <= hashed:
            if hashes[at] == hashed and _equal(data, start, end, stored, offsets[at], offsets[at + 1]):
                found[text] = at
            at += 1
    return found
