"""An identifier and its priors, applied to a stream of posts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

import testbed
from testbed.formats import to_arrow
from testbed_language.combination import Opinion, combine, likeliest_weights, track_record
from testbed_language.identifier import MIN_CONFIDENCE, Examples, Identifier, Labels, Model
from testbed_language.priors.base import Context, LanguagePrior
from testbed_language.prose import prose
from testbed_language.stream import Labelled, Stream

_FOLDS = 3


@dataclass(frozen=True)
class Labelling:
    """The labels of a stream and, for each prior, the language that it expected of each post, or nothing."""

    labels: Labels
    expected: list[np.ndarray]


class Labeller(testbed.System):
    """A system of the `language` task."""

    identifier: Identifier = testbed.named("wordfreq", "What tells the language from the text.")
    priors: tuple[LanguagePrior, ...] = Field(default=(), description="What expects it from other texts.")
    combination: Literal["fixed", "learned", "post-dependent"] = Field(
        default="post-dependent",
        description="The priors' weights: as given, fitted to the training posts, or from each one's record so far.",
    )
    limit: float = Field(
        default=1000.0,
        ge=1,
        le=1e9,
        description="The most by which all priors together can multiply a language's odds.",
    )
    min_confidence: float = Field(default=0.0, ge=0, le=1, description="Below this probability the answer is `und`.")

    def label(self, stream: Stream, train: Labelled | None = None) -> Labelling:
        """Label every post. Only `train` holds labels."""
        with testbed.blame(self.identifier):
            model = self.identifier.prepare(_examples(train))
            reading = model.read(stream.texts)
        context, expected = Context(stream, model, reading.probabilities), []
        weights = [prior.weight * len(model.languages) for prior in self.priors]
        if self.combination == "learned" and self.priors:
            weights = self._learn(weights, model, train)

        def weighted(prior: LanguagePrior, weight: float) -> tuple[Opinion, np.ndarray]:
            opinion = _opinion(prior, context)
            expected.append(np.full(len(stream.ids), "", object))
            expected[-1][opinion.posts] = np.array(model.languages, object)[opinion.shares.argmax(axis=1)]
            by_record = self.combination == "post-dependent" and not prior.base_rate
            return opinion, track_record(opinion, weight, context) if by_record else weight * opinion.support

        probabilities = combine(reading.probabilities, map(weighted, self.priors, weights), self.limit, model.lift)
        return Labelling(model.decide(reading, probabilities, self.min_confidence), expected)

    def _learn(self, start: list[float], model: Model, train: Labelled | None) -> list[float]:
        """Fit the priors' weights. Each training post is read by a model that has not seen it."""
        if train is None:
            raise testbed.Error("learned weights need labelled posts: give --train, or `train` under [data]")
        folds = _folds(train.labels)
        text = np.zeros((len(folds), len(model.languages)), np.float32)
        for fold in range(_FOLDS):
            rows = np.flatnonzero(folds == fold)
            unseen = self.identifier.prepare(_examples(train, folds != fold))
            text[rows] = unseen.read(train.stream.texts.take(to_arrow(rows))).probabilities
        opinions = [_opinion(prior, Context(train.stream, model, text)) for prior in self.priors]
        text[~text.any(axis=1)] = 1 / len(model.languages)
        columns = {language: column for column, language in enumerate(model.languages)}
        truth = np.array([columns.get(label, -1) for label in train.labels])
        return likeliest_weights(text, opinions, truth, start, self.limit)


def recommended(**settings: Any) -> Labeller:
    """Return the labeller for posts in any language: all the priors, and `und` when in doubt. Settings override."""
    priors = ["author", "link", "mention", "hashtag", "conversation", "stream"]
    return Labeller.parse({"priors": priors, "min_confidence": MIN_CONFIDENCE, **settings})


def _opinion(prior: LanguagePrior, context: Context) -> Opinion:
    with testbed.blame(prior):
        votes = prior.votes(context)
        shape = len(votes.posts), len(context.model.languages)
        if votes.counts.shape != shape or not 0 <= votes.counts.min(initial=0) <= votes.counts.sum() < np.inf:
            raise ValueError("its counts must be finite, not negative, and a row of languages for each source")
        return Opinion.of(votes, prior.sharpness)


def _examples(train: Labelled | None, kept: np.ndarray | bool = True) -> Examples:
    if train is None:
        return {}
    texts = np.array(prose(train.stream.texts).to_pylist(), object)
    return {language: texts[(train.labels == language) & kept].tolist() for language in train.languages}


def _folds(labels: np.ndarray) -> np.ndarray:
    """Deal out each language's posts in turn. Its first is in no fold, so that every model knows every language."""
    folds = np.empty(len(labels), np.int64)
    for language in set(labels):
        rows = np.flatnonzero(labels == language)
        folds[rows] = np.append(-1, np.arange(len(rows) - 1) % _FOLDS)
    return folds
