"""Identification by published word frequencies (*ours*, on the lists of Speer's wordfreq)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pydantic import Field

import testbed
from testbed_language import lexicon
from testbed_language.identifier import Examples, Identifier, Model, softmax
from testbed_language.words import Words

_COMMON = 10
"""A word this many times as frequent as the rarest is judged by its frequencies alone."""
_SMALL_SAMPLE_FLOOR = 1e-6


class WordFrequency(Identifier):
    """Sum the log frequencies of the words, and judge rare words by their spelling. It needs no training.

    It has lists for 42 languages, and learns any other from the training posts or, with none, asks `fallback`.
    """

    spelling: float = Field(default=0.12, ge=0, le=1, description="The weight of a rare word's letter n-grams.")
    damping: float = Field(
        default=0.35, ge=0, le=1, description="The sum is divided by the number of words to this power."
    )
    fallback: Identifier = testbed.named(
        "py3langid", "Gives a second opinion on a text that fits no list, and knows other languages."
    )

    def prepare(self, examples: Examples) -> Model:
        languages = self.choices(examples)
        complete = set(languages) <= set(lexicon.LISTED)
        if languages and (complete or examples):
            tables = _Tables(languages, {} if complete else self.training(examples))
            return Model(languages, lambda texts: self._evidence(tables, Words.of(texts)).scores)
        return self._with_fallback(languages)

    def _with_fallback(self, wanted: tuple[str, ...]) -> Model:
        """Return the model of all languages, or of some of which not all have a list."""
        from testbed_language.second_opinion import second_opinion, tempered

        tables, second = _Tables(lexicon.LISTED, {}), second_opinion(self.fallback, wanted)
        if unknown := [language for language in wanted if language not in second.languages]:
            raise testbed.Error(
                f"the {self} has neither a word list nor training posts for {', '.join(unknown)}. "
                f"It has lists for: {', '.join(lexicon.LISTED)}. "
                f"Its fallback knows: {', '.join(second.languages[len(lexicon.LISTED) : -1])}."
            )
        columns = [second.languages.index(language) for language in wanted]

        def score(texts: Sequence[str]) -> np.ndarray:
            scores = second.widen(self._evidence(tables, Words.of(texts, squeeze=True)), texts, always=bool(wanted))
            return (scores - second.handicaps)[:, columns] if wanted else scores

        if wanted:
            return Model(wanted, score, calibrate=lambda _, probabilities: tempered(probabilities))
        return Model(second.languages, score, second.lift, second.calibrate)

    def _evidence(self, tables: _Tables, words: Words) -> lexicon.Evidence:
        frequency = tables.frequency(words)
        rare = np.flatnonzero(frequency.max(axis=1) < _COMMON * tables.floor)
        unseen = np.full_like(frequency, 1 / frequency.shape[1])
        unseen[rare] = softmax(self.spelling * tables.main.spelling(words, rare))
        frequency += tables.floor * unseen
        damping = np.maximum(words.lengths, 1).astype(np.float32) ** self.damping
        return lexicon.Evidence(words, frequency, damping, words.counts @ np.log(frequency) / damping[:, None])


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
