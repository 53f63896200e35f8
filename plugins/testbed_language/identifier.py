"""The base class of identifiers, which tell a language from text alone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator

import testbed
from testbed.formats import UNDETERMINED, language_code, strings, to_numpy
from testbed_language.prose import prose

Examples = Mapping[str, Sequence[str]]
"""Training texts, by language."""
Scorer = Callable[[Sequence[str]], np.ndarray]

MIN_CONFIDENCE = 0.5
_BATCH_BYTES = 1 << 19


@dataclass(frozen=True)
class Reading:
    """What the text alone says about some posts."""

    has_words: np.ndarray
    probabilities: np.ndarray
    """Posts by languages. A post with no words has zeros."""


@dataclass(frozen=True)
class Labels:
    """The language of each post, and its probability. For `und` that is 0."""

    languages: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class Model:
    """An identifier that is ready for use."""

    languages: tuple[str, ...]
    """What it chooses from. `und` among them stands for all other languages."""
    score: Scorer
    """Gives texts by languages: log probabilities, apart from a constant for each text."""
    lift: np.ndarray | None = None
    """How many times more a prior counts for each language, where `score` holds some down for being rare."""
    calibrate: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """Gives the confidence of answers, from their columns and probabilities. By default it is the probability."""
    score_and_fit: Callable[[Sequence[str]], tuple[np.ndarray, np.ndarray]] | None = None
    """For a model that can tell when a text is like none of its languages: see `assess`."""
    words: tuple[Sequence[str], np.ndarray] | None = None
    """For a model that knows some whole words: those, and each one's share of running text in each language."""

    def assess(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores, and each text's strangeness: about 0 if it is typical of its best language, 3 if not."""
        return self.score_and_fit(texts) if self.score_and_fit else (self.score(texts), np.zeros(len(texts)))

    def read(self, texts: pa.Array) -> Reading:
        """Score the texts, without their links, mentions and hashtags."""
        cleaned = prose(texts)
        plain, has_words = cleaned.to_pylist(), to_numpy(pc.match_substring_regex(cleaned, "[A-Za-z]")).copy()
        others = np.flatnonzero(~has_words).tolist()
        has_words[others] = [any(map(str.isalpha, plain[row])) for row in others]
        probabilities = np.empty((len(plain), len(self.languages)), np.float32)

        def fill(batch: slice) -> None:
            probabilities[batch] = self._probabilities(plain[batch])

        batches = _batches(to_numpy(pc.binary_length(cleaned)))
        for _ in testbed.progress(testbed.in_threads(fill, batches), "Identifying languages", len(batches)):
            pass
        probabilities[~has_words] = 0
        return Reading(has_words, probabilities)

    def decide(self, reading: Reading, probabilities: np.ndarray, min_confidence: float) -> Labels:
        """Return the likeliest languages, or `und` for a post that has no words or too little confidence."""
        best = probabilities.argmax(axis=1)
        languages = np.array(self.languages, object)[best]
        confidence = probabilities[np.arange(len(best)), best].astype(np.float64)
        if self.calibrate:
            confidence = self.calibrate(best, confidence)
        languages[~reading.has_words | (confidence < min_confidence)] = UNDETERMINED
        confidence[languages == UNDETERMINED] = 0
        return Labels(languages, confidence)

    def _probabilities(self, texts: Sequence[str]) -> np.ndarray:
        scores = np.asarray(self.score(texts))
        if scores.shape != (len(texts), len(self.languages)) or not np.isfinite(scores).all():
            raise ValueError("its scores must be finite, with a row for each text and a column for each language")
        return softmax(scores)


class Identifier(testbed.Method):
    """Tells the language of a text."""

    kind: ClassVar[str] = "identifier"

    languages: tuple[str, ...] = Field(
        default=(),
        max_length=1000,
        description="The languages to choose from. By default those of the training posts or, with none, all it knows.",
    )

    @field_validator("languages")
    @classmethod
    def _standard_codes(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(map(language_code, given)) - {"", UNDETERMINED}))

    @abstractmethod
    def prepare(self, examples: Examples) -> Model:
        """Return the model. `examples` is empty where there are no training posts."""

    def identify(self, texts: Sequence[str], min_confidence: float = MIN_CONFIDENCE) -> Labels:
        """Return the language of each text and its probability, with no training step."""
        model = self.prepare({})
        reading = model.read(strings(texts))
        return model.decide(reading, reading.probabilities, min_confidence)

    def label(self, texts: Sequence[str]) -> list[str]:
        """Return the language code of each text, or `und`, with no training step."""
        return self.identify(texts).languages.tolist()

    def choices(self, examples: Examples) -> tuple[str, ...]:
        """Return the languages that were asked for, or those of the examples. None means all."""
        return self.languages or tuple(sorted(examples))

    def training(self, examples: Examples) -> Examples:
        """Return the examples of each of `choices`, for an identifier that cannot do without."""
        if not examples:
            raise testbed.Error(f"the {self} needs labelled posts: give --train, or `train` under [data]")
        if missing := [language for language in self.languages if language not in examples]:
            raise testbed.Error(f"the {self} has no training posts in {', '.join(missing)}")
        return {language: examples[language] for language in self.choices(examples)}


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn each row of log probabilities into probabilities, none so small that float32 arithmetic slows down."""
    weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -50))
    return weights / weights.sum(axis=1, keepdims=True)


def _batches(sizes: np.ndarray) -> list[slice]:
    """Cut texts of these sizes into batches, an even number of equal ones if they are not few."""
    ends = np.cumsum(sizes + 16)
    total = int(ends.max(initial=0)) + 1
    count = 2 * -(-total // (2 * _BATCH_BYTES)) if total > _BATCH_BYTES // 16 else 1
    starts = np.flatnonzero(np.diff(ends * count // total, prepend=-1)).tolist()
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], len(sizes)], strict=False)]
