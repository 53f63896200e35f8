"""Numbering strings without making Python objects of them: a table that grows, and a sorted one that is stored."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import njit

from testbed.formats.arrays import from_bytes, frozen, to_arrow, to_bytes


class Interner:
    """Gives each distinct string a number, in order of arrival."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros(0, np.int32)
        self._hashes = np.zeros(0, np.uint64)
        self._offsets = np.zeros(1, np.int64)
        self._bytes = np.zeros(0, np.uint8)

    def add(self, texts: pa.Array) -> np.ndarray:
        """Return the number of each text."""
        data, offsets = to_bytes(texts)
        return self.add_spans(data, offsets[:-1], offsets[1:])

    def add_spans(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the number of each `data[start:end]`."""
        numbers, done = np.empty(len(starts), np.int32), 0
        while done < len(starts):
            self._make_room(int(ends[done] - starts[done]), len(starts) // 16)
            table = self._slots, self._hashes, self._offsets, self._bytes
            done, self.size = _intern(data, frozen(starts), frozen(ends), numbers, done, self.size, *table)
        return numbers

    def strings(self) -> pa.LargeStringArray:
        """Return the strings so far, by number. Later additions leave the result as it is."""
        return from_bytes(self._bytes, self._offsets[: self.size + 1])

    def sorted(self) -> tuple[Lexicon, np.ndarray]:
        """Return the strings as a lexicon, and for each of its positions the number that the string has here."""
        hashes, texts = self._hashes[: self.size], self.strings()
        order = np.argsort(hashes)
        ordered = hashes[order]
        if len(same := np.flatnonzero(ordered[1:] == ordered[:-1])):
            colliding = np.union1d(same, same + 1)
            order[colliding] = sorted(order[colliding], key=lambda n: (hashes[n], texts[int(n)].as_py()))
        return Lexicon(frozen(ordered), *to_bytes(texts.take(to_arrow(order)))), order

    def _make_room(self, length: int, expected: int) -> None:
        if self.size == len(self._hashes):
            capacity = 1 << max(2 * self.size, expected, 16).bit_length()
            self._hashes, self._offsets = grown(self._hashes, capacity), grown(self._offsets, capacity + 1)
            self._slots = _slots_for(self._hashes[: self.size], 2 * capacity)
        if (needed := int(self._offsets[self.size]) + length) > len(self._bytes):
            self._bytes = grown(self._bytes, max(2 * needed, 8 * len(self._hashes)))


@dataclass(frozen=True)
class Lexicon:
    """Distinct strings, sorted by their hashes: an order that depends on nothing else, and needs no table to search."""

    hashes: np.ndarray
    data: np.ndarray
    offsets: np.ndarray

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


@njit(cache=True)
def _hash(data: np.ndarray, start: int, end: int) -> np.uint64:
    """FNV-1a, with a last mix so that the high and the low bits are both even."""
    value = np.uint64(0xCBF29CE484222325)
    for i in range(np.uint64(start), np.uint64(end)):
        value = (value ^ data[i]) * np.uint64(0x100000001B3)
    value = (value ^ (value >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return value ^ (value >> np.uint64(32))


@njit(cache=True)
def _equal(data: np.ndarray, start: int, end: int, stored: np.ndarray, first: int, last: int) -> bool:
    if end - start != last - first:
        return False
    difference = 0
    for i in range(end - start):
        difference |= data[np.uint64(start + i)] ^ stored[np.uint64(first + i)]
        if difference:
            break
    return difference == 0


@njit(nogil=True, cache=True)
def _intern(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    numbers: np.ndarray,
    done: int,
    size: int,
    slots: np.ndarray,
    hashes: np.ndarray,
    offsets: np.ndarray,
    stored: np.ndarray,
) -> tuple[int, int]:
    """Number the spans from `done` on, by linear probing, until the table is full. Return the progress and its size."""
    mask = len(slots) - 1
    for span in range(done, len(starts)):
        start, end = starts[span], ends[span]
        hashed = _hash(data, start, end)
        slot = np.int64(hashed) & mask
        while slots[slot] >= 0:
            number = slots[slot]
            if hashes[number] == hashed and _equal(data, start, end, stored, offsets[number], offsets[number + 1]):
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            used = offsets[size]
            if size == len(hashes) or used + end - start > len(stored):
                return span, size
            for i in range(end - start):
                stored[used + i] = data[start + i]
            slots[slot], hashes[size], offsets[size + 1] = size, hashed, used + end - start
            size += 1
        numbers[span] = slots[slot]
    return len(starts), size


@njit(nogil=True, cache=True)
def _slots_for(hashes: np.ndarray, count: int) -> np.ndarray:
    slots = np.full(count, -1, np.int32)
    for number in range(len(hashes)):
        slot = np.int64(hashes[number]) & (count - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (count - 1)
        slots[slot] = number
    return slots


@njit(nogil=True, cache=True)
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
