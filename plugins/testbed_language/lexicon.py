"""Word frequencies and spelling statistics for several languages: from the wordfreq package, or from labelled posts.

wordfreq is by Robyn Speer, and its data is CC BY-SA 4.0. Its lists are read from the installed package.
"""

from __future__ import annotations

import functools
import gzip
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import testbed
from testbed.formats import offsets_of, ranges
from testbed_language.words import Words, find, occurrences

log = logging.getLogger("testbed")

LISTED = (
    "ar", "bg", "bn", "ca", "cs", "da", "de", "el", "en", "es", "fa", "fi", "fr", "he", "hi", "hu", "id", "is", "it",
    "ja", "ko", "lt", "lv", "mk", "ms", "nl", "no", "pl", "pt", "ro", "ru", "sh", "sk", "sl", "sv", "ta", "tl", "tr",
    "uk", "ur", "vi", "zh",
)  # fmt: skip
"""The languages of wordfreq's lists. `sh` is Bosnian, Croatian and Serbian in Latin letters."""
_LONG_LISTS = {
    "ar", "bn", "ca", "cs", "de", "en", "es", "fi", "fr", "he", "it", "ja", "mk", "nl", "no", "pl", "pt", "ru", "sv",
    "uk", "zh",
}  # fmt: skip
_LIST_NAMES = {"no": "nb", "tl": "fil"}
_ARABIC_KEYBOARD = str.maketrans("یک", "يك")
_OTHER_SPELLINGS = {
    "el": str.maketrans("άέήίόύώ", "αεηιουω"),  # capitals take no accents
    "fa": _ARABIC_KEYBOARD,
    "ro": str.maketrans("șț", "şţ"),  # older keyboards have cedillas for commas
    "tr": str.maketrans("ı", "i"),  # a capital I folds to i
    "ur": _ARABIC_KEYBOARD,
}
"""Letters that people type in place of those in a language's list."""
_OTHERWISE_SPELLED = 0.1
"""The share of a word's frequency that goes to its other spelling."""
_LONGEST_GRAM = 4
_BUCKET_BITS = 17
_SPELLING_SMOOTHING = 0.05


@dataclass(frozen=True)
class Lexicon:
    """Word `keys[i]` has the `frequencies` in the languages `columns`, between `offsets[i]` and `offsets[i + 1]`."""

    keys: np.ndarray
    offsets: np.ndarray
    columns: np.ndarray
    frequencies: np.ndarray
    grams: np.ndarray
    """Buckets of hashed n-grams by languages: log probabilities."""

    @classmethod
    def of(cls, lists: Iterable[tuple[Words, np.ndarray]]) -> Lexicon:
        """Merge each language's words and their frequencies."""
        keys, frequencies, grams = zip(
            *((words.keys, frequency, _gram_model(words)) for words, frequency in lists), strict=True
        )
        columns = np.repeat(np.arange(len(keys), dtype=np.int16), [len(part) for part in keys])
        joined = np.concatenate(keys)
        order = np.argsort(joined, kind="stable")
        distinct, sizes = np.unique(joined[order], return_counts=True)
        offsets = offsets_of(np.append(sizes, 0))  # the last row is that of an unknown word
        ordered = np.concatenate(frequencies)[order].astype(np.float32)
        return cls(distinct, offsets, columns[order], ordered, np.stack(grams, axis=1))

    def frequency(self, words: Words) -> np.ndarray:
        """Return each word's share of each language's running text; 0 where the language lacks it."""
        rows = find(self.keys, words.keys)
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        entries = ranges(starts, sizes)
        parts = self.frequencies[entries], self.columns[entries], offsets_of(sizes)
        return csr_array(parts, shape=(len(rows), self.grams.shape[1])).toarray()

    def spelling(self, words: Words, chosen: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of the chosen words' n-grams in each language."""
        hashes, offsets = words.grams(_LONGEST_GRAM, chosen)
        return occurrences(_buckets(hashes), offsets, len(self.grams)) @ self.grams


@dataclass(frozen=True)
class Evidence:
    """What a lexicon says about some texts."""

    words: Words
    frequency: np.ndarray
    """Words by languages, smoothed so that none is 0."""
    damping: np.ndarray
    """What each text's sums over its words are divided by."""
    scores: np.ndarray
    """Texts by languages: the damped sums of log frequencies."""


def rarest(languages: Sequence[str]) -> float:
    """Return the frequency at which the lists stop. All stop at the same one, or the longer would win rare words."""
    return 1e-8 if _LONG_LISTS.issuperset(languages) else 1e-6


def counted(texts: Iterable[Sequence[str]]) -> Lexicon:
    """Return the lexicon of each language's texts."""
    return Lexicon.of((words, words.counts.sum(axis=0) / words.lengths.sum()) for words in map(Words.of, texts))


@functools.lru_cache(maxsize=8)
def published(languages: tuple[str, ...]) -> Lexicon:
    """Return the lexicon of some of the `LISTED` languages."""
    return Lexicon(**_word_tables(languages).arrays())


@testbed.artifact
def _word_tables(folder: Path, languages: tuple[str, ...]) -> None:
    log.info("building the word tables, which later runs take from the cache")
    size = "large" if _LONG_LISTS.issuperset(languages) else "small"
    built = Lexicon.of(_word_list(language, size) for language in testbed.progress(languages, "Reading word lists"))
    for name, array in vars(built).items():
        np.save(folder / name, array)


def _word_list(language: str, size: str) -> tuple[Words, np.ndarray]:
    """Split a list's entries as posts are split, so that `don't` adds to `don` and to `t`."""
    import wordfreq

    bands = wordfreq.read_cBpack(wordfreq.available_languages(size)[_LIST_NAMES.get(language, language)])
    texts = [" ".join(band) for band in bands]
    if language == "zh":
        both_scripts = _with_traditional(wordfreq.DATA_PATH / "_chinese_mapping.msgpack.gz")
        texts = [text.translate(both_scripts) for text in texts]
    frequencies = 10 ** (-np.arange(len(bands)) / 100)  # band i is at -i centibels
    if language in _OTHER_SPELLINGS:
        texts += [text.translate(_OTHER_SPELLINGS[language]) for text in texts]
        frequencies = np.outer([1 - _OTHERWISE_SPELLED, _OTHERWISE_SPELLED], frequencies).ravel()
    words = Words.of(texts)
    return words, frequencies @ words.counts


def _with_traditional(mapping: Path) -> dict[int, str]:
    """The Chinese list is in simplified characters. Return a translation that adds the traditional forms of each."""
    import msgpack

    forms: dict[int, str] = {}
    for traditional, simple in msgpack.unpackb(gzip.decompress(mapping.read_bytes()), strict_map_key=False).items():
        forms[ord(simple)] = forms.get(ord(simple), simple) + chr(traditional)
    return forms


def _buckets(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(64 - _BUCKET_BITS)).view(np.int64)


def _gram_model(words: Words) -> np.ndarray:
    """Count each distinct word once, since unknown words are spelled like rare ones."""
    counts = np.bincount(_buckets(words.grams(_LONGEST_GRAM)[0]), minlength=1 << _BUCKET_BITS)
    shares = counts / max(counts.sum(), 1)
    return np.log((1 - _SPELLING_SMOOTHING) * shares + _SPELLING_SMOOTHING / len(shares)).astype(np.float32)
