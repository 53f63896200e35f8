"""Link by a model's vectors for the parts of an article (*ours*)."""

import re
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_linking.parts import part_of

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_OPENING_WORDS, _DOCS_AT_ONCE = 150, 4096


class Meaning(testbed.Ranker):
    """A post's mean similarity to an article's title, its lead, its opening and the best of its first sentences.

    With `margin`, the score is twice that, less the post's highest for any other article that is asked.
    """

    uses_terms: ClassVar[bool] = False

    base: testbed.VectorRanker = testbed.named({"name": "dense", "addresses": False}, "Gives the vectors.")
    sentences: int = Field(default=40, ge=0, description="How many of the body's first sentences are compared.")
    margin: bool = Field(default=True, description="Let the articles compete for each post.")

    @property
    def couples_units(self) -> bool:
        return self.margin

    @property
    def tolerance(self) -> float:
        return 3 * self.base.tolerance

    def rank(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
        if request.query_model and request.query_model.name != "text":
            raise testbed.Error(f"the {self} chooses its own texts, so the {request.query_model} cannot apply")
        space, given, ids = self.base.space(request), request.candidates, request.corpus.ids
        parts = [self._parts(topic) for topic in request.topics]
        sizes = [len(part) for own in parts for part in own]
        vectors = space.queries([text for own in parts for part in own for text in part])
        pieces = iter(np.split(vectors, np.cumsum(sizes)))
        articles = [[next(pieces) for _ in own] for own in parts]
        asked = np.array([bool(own) for own in parts], bool)
        if given is not None:
            docs, columns = np.unique(given.docs, return_inverse=True)
            scores = self._scores(articles, asked, space.documents(docs))[given.rows, columns]
            return given.rescored(np.where(asked[given.rows], scores, given.scores))
        nothing = np.zeros(0, np.int64)
        best = testbed.Run.ranked(request.ids, nothing, nothing, nothing, ids)
        for start in range(0, len(ids), _DOCS_AT_ONCE):
            posts = space.documents(np.arange(start, min(start + _DOCS_AT_ONCE, len(ids))))
            scores = self._scores(articles, asked, posts)
            floor, full = np.full(len(asked), -np.inf), best.sizes == depth
            floor[full] = best.scores[best.offsets[1:][full] - 1]
            rows, columns = np.nonzero((scores >= floor[:, None]) & asked[:, None] & posts.any(axis=1))
            entries = (best.rows, rows), (best.docs, start + columns), (best.scores, scores[rows, columns])
            rows, docs, scores = map(np.concatenate, entries)
            best = testbed.Run.ranked(request.ids, rows, docs, scores, ids)
            best = best.where(request.allows(best)).cut(depth)
        return best

    def _parts(self, topic: testbed.Topic) -> list[list[str]]:
        """Return the texts of each part that the article has."""
        body = part_of(topic, "body")
        opening = " ".join(body.split()[:_OPENING_WORDS])
        sentences = [text for text in _SENTENCE_END.split(body) if text.strip()][: self.sentences]
        parts = [part_of(topic, "title")], [part_of(topic, "lead")], [opening], sentences
        return [part for part in parts if any(map(str.strip, part))]

    def _scores(self, articles: list[list[np.ndarray]], asked: np.ndarray, posts: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(articles), len(posts)))
        for own, parts in zip(scores, articles, strict=True):
            for part in parts:
                own += (part @ posts.T).max(axis=0) / len(parts)
        if not self.margin or asked.sum() < 2:
            return scores
        second, first = np.partition(scores[asked], -2, axis=0)[-2:]
        return 2 * scores - np.where(scores == first, second, first)
