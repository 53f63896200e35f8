"""From texts to arrays of term numbers. A tokenizer that works word by word is asked about each word only once.

Text `t` has the terms `terms[codes[offsets[t] : offsets[t + 1]]]`. "The foxes" and "foxes" `split` into the words
[0, 1] and [1]; if "The" gives no term and "foxes" gives fox, they `expand` to the codes [0, 0] and offsets [0, 1, 2].
Every path must give the terms that `tokenize` gives for the whole text, which `check_fast_path` tries. A term keeps its
number, but with threads that number depends on timing, so `merge` numbers them again.
"""

import itertools
import string
import threading
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from testbed.core.errors import PluginError, blame
from testbed.core.runtime import compiled
from testbed.data.arrays import frozen, offsets_of, strings, to_bytes
from testbed.retrieval.index.strings import Interner, grown
from testbed.retrieval.tokenizer import DerivedTokenizer, Tokenizer, Tokens

Texts: TypeAlias = Sequence[str] | pa.Array | pa.ChunkedArray


def encode(texts: Texts, tokenizer: Any = "english") -> Tokens:
    """Tokenize texts into arrays, with no index. The terms of the result are distinct."""
    return Encoder(Tokenizer.of(tokenizer)).encode(as_array(texts))


def check_fast_path(tokenizer: Tokenizer, texts: Sequence[str]) -> None:
    """Raise if what is declared or derived gives other terms than `tokenize`, for these texts or around a break."""
    texts = [*texts, " ".join(f"fox{mark}hen" for mark in tokenizer.breaks)]
    tokens = encode(texts, tokenizer)
    terms = np.array(tokens.terms.to_pylist(), object)[tokens.codes].tolist()
    for text, (start, end) in zip(texts, itertools.pairwise(tokens.offsets), strict=True):
        with blame(tokenizer):
            plain = list(tokenizer.tokenize(text))
        if terms[start:end] != plain:
            raise PluginError(
                f"the {tokenizer} indexes {text!r} as {terms[start:end]}, but tokenize() gives {plain}. "
                "Remove `by_word` or `breaks`, inherited ones too, or make derive() agree."
            )


def as_array(texts: Texts) -> pa.Array:
    return texts if isinstance(texts, pa.Array | pa.ChunkedArray) else strings(texts)


class Encoder:
    """Tokenizes batch after batch, from any thread, into one growing vocabulary."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.terms, self.words = Interner(), Interner()
        self._word_offsets, self._word_codes = np.zeros(1, np.int64), np.zeros(0, np.int32)
        self._base = Encoder(tokenizer.base) if isinstance(tokenizer, DerivedTokenizer) else None
        self._lock = threading.Lock()

    def encode(self, texts: pa.Array) -> Tokens:
        if isinstance(self.tokenizer, DerivedTokenizer) and self._base:
            with blame(self.tokenizer):
                derived = self.tokenizer.derive(self._base.encode(texts))
                if not _is_sound(derived, len(texts)):
                    raise PluginError(f"{self.tokenizer} must return Tokens for the same texts from derive()")
                codes, offsets = self._number(derived.terms)[derived.codes], derived.offsets
        elif self.tokenizer.by_word:
            words = split(texts, self.tokenizer)
            codes, offsets = expand(words, *self._look_up(words.terms))
        else:
            codes, offsets = tokenize(self.tokenizer, texts, self._number)
        with self._lock:
            return Tokens(self.terms.strings(), codes, offsets)

    def word_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms of each of `words`, as codes and offsets."""
        offsets = self._word_offsets[: self.words.size + 1]
        return self._word_codes[: offsets[-1]], offsets

    def _number(self, terms: pa.Array) -> np.ndarray:
        with self._lock:
            return self.terms.add(terms)

    def _look_up(self, words: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return where each word's terms start and end in the third array, tokenizing the words that are new."""
        with self._lock:
            known = self.words.size
            numbers = self.words.add(words)
            try:
                codes, offsets = tokenize(self.tokenizer, self.words.strings()[known:], self.terms.add)
            except BaseException:
                self.words = Interner()  # so that no other thread finds a word without its terms
                raise
            used = int(self._word_offsets[known])
            self._word_codes = _appended(self._word_codes, used, codes)
            self._word_offsets = _appended(self._word_offsets, known + 1, used + offsets[1:])
            return self._word_offsets[numbers], self._word_offsets[numbers + 1], self._word_codes


def tokenize(
    tokenizer: Tokenizer, texts: pa.Array, number: Callable[[pa.Array], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Call the tokenizer on each text, and return the terms' numbers and the offsets between the texts."""
    with blame(tokenizer):
        lists = [tokenizer.tokenize(unicodedata.normalize("NFC", text)) for text in texts.to_pylist()]
    try:
        if str in set(map(type, lists)):
            raise TypeError
        sizes = np.fromiter(map(len, lists), np.int64, len(lists))
        terms = strings(list(itertools.chain.from_iterable(lists)))
    except (TypeError, AttributeError):
        raise PluginError(f"{tokenizer} must return a list of strings from tokenize()") from None
    return number(terms), offsets_of(sizes)


def split(texts: pa.Array, tokenizer: Tokenizer) -> Tokens:
    """Split texts at ASCII white space and at the tokenizer's breaks. The result's terms are the distinct words."""
    (data, bounds), breaks = to_bytes(texts), np.zeros(256, np.uint8)
    breaks[list((string.whitespace + tokenizer.breaks).encode("ascii", "ignore"))] = 1
    edges, offsets = _word_edges(data, bounds, breaks)
    words = Interner()
    codes = words.add_spans(data, edges, 2)
    return Tokens(words.strings(), codes, offsets)


def expand(words: Tokens, starts: np.ndarray, ends: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace each word `w` by `terms[starts[w] : ends[w]]`, and return the codes and offsets."""
    return _expand(words.codes, words.offsets, starts, ends - starts, frozen(terms))


def _is_sound(tokens: Tokens, texts: int) -> bool:
    offsets = tokens.offsets
    whole = offsets.shape == (texts + 1,) and offsets[0] == 0 and offsets[-1] == len(tokens.codes)
    return bool(whole and (offsets[1:] >= offsets[:-1]).all() and tokens.codes.min(initial=0) >= 0)


def _appended(values: np.ndarray, used: int, more: np.ndarray) -> np.ndarray:
    if used + len(more) > len(values):
        values = grown(values[:used], 2 * (used + len(more)))
    values[used : used + len(more)] = more
    return values


@compiled
def _word_edges(data: np.ndarray, bounds: np.ndarray, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each word starts and ends, in turn, and the number of words before each text."""
    edges, offsets = np.empty(bounds[-1] - bounds[0] + 2 * len(bounds), np.int64), np.zeros(len(bounds), np.int64)
    count = np.uint64(0)
    for text in range(len(bounds) - 1):
        before = np.uint8(1)
        for i in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):  # without a branch to mispredict
            edges[count] = i
            count += np.uint64(breaks[data[i]] ^ before)
            before = breaks[data[i]]
        edges[count] = bounds[text + 1]
        count += np.uint64(not before)
        offsets[text + 1] = np.int64(count) // 2
    return edges[:count], offsets


@compiled
def _expand(
    words: np.ndarray, bounds: np.ndarray, starts: np.ndarray, sizes: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    first = np.zeros(len(starts), np.int32)
    for word in range(len(starts)):
        if sizes[word]:
            first[word] = terms[starts[word]]
    total = 0
    for word in words:
        total += sizes[word]
    codes, offsets = np.empty(total + 1, np.int32), np.zeros(len(bounds), np.int64)
    at = 0
    for text in range(len(bounds) - 1):
        for word in words[bounds[text] : bounds[text + 1]]:
            codes[at] = first[word]  # most words give one term or none; the latter is overwritten
            for i in range(1, sizes[word]):
                codes[at + i] = terms[starts[word] + i]
            at += sizes[word]
        offsets[text + 1] = at
    return codes[:total], offsets
