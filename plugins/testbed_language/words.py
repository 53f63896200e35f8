"""Texts as counts of their distinct words and letter n-grams, so that each distinct word is scored once."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from testbed.formats import offsets_of, ranges

_SPACE = ord(" ")
_BASE = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(256, _BASE))
# Thai and Lao, Tibetan and Myanmar, Khmer, kana, and Han. They have no spaces, so each letter counts as a word.
_UNSPACED = ((0xE00, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF), (0x20000, 0x323AF))
# Hebrew and Arabic vowel points, the tatweel, and the dot that folding leaves of İ: optional, and not in word lists.
_OPTIONAL = ((0x591, 0x5BD), (0x5BF, 0x5C2), (0x5C7, 0x5C7), (0x64B, 0x65F), (0x640, 0x640), (0x307, 0x307))
_SELECTORS = ((0xFE00, 0xFE0F), (0x20E3, 0x20E3))
_EMOJI_STYLE = 0xFE0F
_INVISIBLE = (0xAD, 0x200D, 0x2060, 0xFEFF)  # the soft hyphen and the joiners
_GAP, _LETTER, _ALONE, _DROPPED = range(4)


@dataclass(frozen=True)
class Words:
    """The distinct words of some texts: runs of letters, with case folded."""

    counts: csr_array
    """Texts by words."""
    keys: np.ndarray
    """A 64-bit hash of each word, ascending."""
    letters: np.ndarray
    """The code points of the texts, in which word `i` starts at `starts[i]` and has `sizes[i]` letters."""
    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], *, squeeze: bool = False) -> Words:
        """Split texts into words. With `squeeze`, a letter that is drawn out, as in `hellooo`, counts once."""
        folded = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
        letters = np.frombuffer(" ".join([*folded, ""]).encode("utf-32-le", "replace"), np.uint32)
        bounds = offsets_of(np.fromiter(map(len, folded), np.int64, len(folded)) + 1)
        roles = _roles(letters)
        if squeeze:
            roles[_drawn_out(letters) & (roles == _LETTER)] = _DROPPED
        if len(dropped := np.flatnonzero(roles == _DROPPED)):
            letters, roles = np.delete(letters, dropped), np.delete(roles, dropped)
            bounds -= np.searchsorted(dropped, bounds)
        inside, joined = roles != _GAP, np.zeros(len(roles) + 1, bool)
        joined[1:-1] = (roles[1:] == _LETTER) & (roles[:-1] == _LETTER)
        starts = np.flatnonzero(inside & ~joined[:-1])
        sizes = np.flatnonzero(inside & ~joined[1:]) + 1 - starts
        keys, codes = np.unique(_hashes(letters[inside], sizes), return_inverse=True)
        example = np.empty(len(keys), np.int64)
        example[codes] = np.arange(len(codes))
        counts = occurrences(codes, np.searchsorted(starts, bounds), len(keys))
        return cls(counts, keys, letters, starts[example], sizes[example])

    @property
    def lengths(self) -> np.ndarray:
        """The number of words in each text."""
        return np.diff(self.counts.indptr)

    def grams(self, longest: int, chosen: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Return hashes of the 1- to `longest`-grams of words with a space at each end, and offsets between words."""
        sizes = self.sizes[chosen] + 2
        offsets = offsets_of(sizes)
        padded = self.letters[ranges(self.starts[chosen] - 1, sizes)].astype(np.uint64)
        padded[offsets[:-1]] = padded[offsets[1:] - 1] = _SPACE
        room = np.repeat(offsets[1:], sizes) - np.arange(len(padded))
        hashes, running = np.empty((len(padded), longest), np.uint64), np.zeros_like(padded)
        for order in range(longest):
            running = hashes[:, order] = (running + np.roll(padded, -order)) * _BASE
        counts = np.maximum(sizes[:, None] - np.arange(longest), 0).sum(axis=1)
        return hashes[room[:, None] > np.arange(longest)], offsets_of(counts)

    def gram_counts(self, longest: int) -> tuple[np.ndarray, csr_array]:
        """Return the hashes of the distinct n-grams, ascending, and their counts in each text."""
        hashes, offsets = self.grams(longest)
        keys, codes = np.unique(hashes, return_inverse=True)
        return keys, self.counts @ occurrences(codes, offsets, len(keys))


def plain_prose(texts: Sequence[str]) -> list[str]:
    """Make texts like the prose that models learn from: words in lower case, not drawn out, between single spaces."""
    lines = " \n ".join([text.replace("\n", " ") for text in texts]).lower().replace("’", "'")
    letters = np.frombuffer(f" {lines} ".encode("utf-32-le", "replace"), np.uint32)
    marks = (letters == ord("\n")) | (letters == ord("'"))
    kept = (_roles(letters) != _GAP) & (letters != _EMOJI_STYLE)
    letters = np.where(kept | marks, letters, np.uint32(_SPACE))
    dropped = _drawn_out(letters)
    dropped[1:] |= (letters[1:] == _SPACE) & (letters[:-1] == _SPACE)
    return letters[~dropped].tobytes().decode("utf-32-le").split("\n")


def _drawn_out(letters: np.ndarray) -> np.ndarray:
    """Mark all but the first of three or more equal letters in a row."""
    marked, third = np.zeros(len(letters), bool), (letters[2:] == letters[1:-1]) & (letters[2:] == letters[:-2])
    marked[2:] = third
    marked[1:-1] |= third
    return marked


def occurrences(codes: np.ndarray, offsets: np.ndarray, width: int) -> csr_array:
    """Return the matrix in which each row counts the codes between two consecutive offsets."""
    return csr_array((np.ones(len(codes), np.float32), codes, offsets), shape=(len(offsets) - 1, width))


def find(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return where each key is in an ascending array, or its length for a key that it lacks."""
    places = np.searchsorted(known, keys)
    return np.where(known.take(places, mode="clip") == keys, places, len(known)) if len(known) else places


def _hashes(letters: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    offsets = offsets_of(sizes)[:-1]
    places = (np.arange(len(letters)) - np.repeat(offsets, sizes)).astype(np.uint8)
    return np.add.reduceat(letters * _POWERS.take(places), offsets)


def _roles(letters: np.ndarray) -> np.ndarray:
    present = np.union1d(np.arange(128), letters[letters > 127])
    roles = np.zeros(present[-1] + 1, np.uint8)
    roles[present] = [unicodedata.category(chr(letter))[0] in "LM" for letter in present.tolist()]
    for role, spans in ((_ALONE, _UNSPACED), (_DROPPED, _OPTIONAL + _SELECTORS)):
        for first, last in spans:
            roles[first : last + 1] *= role
    roles[np.intersect1d(present, _INVISIBLE)] = _DROPPED
    return roles.take(letters)
