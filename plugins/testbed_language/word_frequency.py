"""Identification by published word frequencies (*ours*, on the lists of Speer's wordfreq)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from pydantic import Field

import testbed
from testbed.formats import UNDETERMINED
from testbed_language import lexicon
from testbed_language.identifier import Examples, Identifier, Model, softmax
from testbed_language.words import Words

_COMMON = 10
"""A word this many times as frequent as the rarest is judged by its frequencies alone."""
_SMALL_SAMPLE_FLOOR = 1e-6
_SHARED = 0.5
"""The share of an unlisted language's words that some list has."""
_MISFIT = 0.15
"""The share of a text's words that its best list must lack for an unlisted relative to be plausible."""
_RELATIVE_ODDS = 0.02
_ENGLISH = lexicon.LISTED.index("en")


class WordFrequency(Identifier):
    """Sum the log frequencies of the words, and judge rare words by their spelling. It needs no training.

    It has lists for 42 languages, and counts words in the training posts for any other that it is asked about.
    """

    spelling: float = Field(default=0.12, ge=0, le=1, description="The weight of a rare word's letter n-grams.")
    damping: float = Field(
        default=0.35, ge=0, le=1, description="The sum is divided by the number of words to this power."
    )
    fallback: Identifier = testbed.named(
        "py3langid", "Names the language of a text that fits no list, unless the languages are given."
    )

    def prepare(self, examples: Examples) -> Model:
        languages = self.choices(examples)
        if not languages:
            tables = _Tables(lexicon.LISTED, {})
            return Model((*lexicon.LISTED, UNDETERMINED), partial(self._score, tables, True), self.fallback)
        if unknown := [name for name in languages if name not in lexicon.LISTED and name not in examples]:
            raise testbed.Error(
                f"the {self} has neither a word list nor training posts for {', '.join(unknown)}. "
                f"It has lists for: {', '.join(lexicon.LISTED)}."
            )
        complete = set(languages) <= set(lexicon.LISTED)
        tables = _Tables(languages, {} if complete else self.training(examples))
        return Model(languages, partial(self._score, tables, False))

    def _score(self, tables: _Tables, with_other: bool, texts: Sequence[str]) -> np.ndarray:
        words = Words.of(texts)
        frequency = tables.frequency(words)
        rare = np.flatnonzero(frequency.max(axis=1) < _COMMON * tables.floor)
        unseen = np.full_like(frequency, 1 / frequency.shape[1])
        unseen[rare] = softmax(self.spelling * tables.main.spelling(words, rare))
        damping = np.maximum(words.lengths, 1).astype(np.float32) ** self.damping
        scores = words.counts @ np.log(frequency + tables.floor * unseen) / damping[:, None]
        if not with_other:
            return scores
        stranger = words.counts @ np.log(_SHARED * frequency.mean(axis=1) + tables.floor) / damping
        return np.column_stack([scores, np.maximum(stranger, _relative(words, frequency, scores))])


def _relative(words: Words, frequency: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Score the chance that a text is in a relative of its best language, as Marathi is of Hindi.

    The sign is words that the list lacks. English ones are borrowed, and in English text they are nearly always names.
    """
    best = scores.argmax(axis=1)
    texts = np.repeat(np.arange(len(best)), words.lengths)
    tokens = words.counts.indices
    lacking = (frequency[tokens, _ENGLISH] == 0) & (frequency[tokens, best[texts]] == 0)
    misfit = (np.bincount(texts, lacking, len(best)) >= np.maximum(_MISFIT * words.lengths, 2)) & (best != _ENGLISH)
    return np.where(misfit, scores.max(axis=1) + np.float32(np.log(_RELATIVE_ODDS)), -np.inf)


class _Tables:
    """The published lexicon or, if it lacks a language, that of the examples with the published frequencies added."""

    def __init__(self, languages: Sequence[str], examples: Examples) -> None:
        self.listed = [column for column, language in enumerate(languages) if language in lexicon.LISTED]
        names = [languages[column] for column in self.listed]
        self.added = lexicon.published(tuple(names)) if examples and names else None
        self.main = lexicon.counted(examples.values()) if examples else lexicon.published(tuple(names))
        self.floor = _SMALL_SAMPLE_FLOOR if examples else lexicon.rarest(names)

    def frequency(self, words: Words) -> np.ndarray:
        frequency = self.main.frequency(words)
        if self.added is not None:
            frequency[:, self.listed] = (frequency[:, self.listed] + self.added.frequency(words)) / 2
        return frequency
