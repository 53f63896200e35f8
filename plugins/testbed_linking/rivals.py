"""Let the topics compete for each document (*ours*)."""

import numpy as np
from pydantic import Field

import testbed

_POOL = 1000
_FEW_TOPICS = 10


class Rivals(testbed.Ranker):
    """Discount a document that another topic claims, so a ranking depends on which other topics are asked with it.

    The score is multiplied by (usual / rival) ^ strength, where `usual` is the document's score for the mean of all
    queries, and `rival` its best score for any other topic, or `usual` if that is more. So a post about one other
    story loses much, and a post that suits all stories a little loses little. With one topic, nothing changes.
    """

    base: testbed.Ranker = testbed.named("bm25", "Gives the scores, which must not be negative.")
    strength: float = Field(
        default=0.25, ge=0, le=1, description="The power of the discount; it is halved with ten other topics."
    )

    @property
    def couples_units(self) -> bool:
        return True

    def rank(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
        if not self.base.uses_terms:
            raise testbed.Error(f"the {self} needs a base that ranks by terms, which the {self.base} does not")
        # A long article must not outbid a short one by its length alone.
        queries, pool = queries.scaled_to(1.0), max(depth, _POOL)
        found = request.search(queries, pool, self.base)
        claims = (
            queries.sizes[found.rows] > 0
        )  # with no query, a topic's candidates keep the scores that they came with
        run = found.where(claims)
        if (run.scores < 0).any():
            raise testbed.Error(
                f"the {self} needs scores that are not negative, such as bm25's; the {self.base} has others"
            )
        asked = int(np.count_nonzero(queries.sizes))
        if asked < 2:
            return found
        usual = self._usual(request, queries, asked)[run.docs]
        # A topic that did not list a document may still score it as high as its last result.
        unlisted = run.scores[run.offsets[1:][run.sizes == pool] - 1].sum() / asked
        rival = np.maximum(_best_for_others(run), np.maximum(usual, unlisted))
        ratio = np.divide(usual, rival, out=np.ones(len(usual)), where=rival > 0)
        scores = found.scores.copy()
        scores[claims] *= ratio ** (self.strength * (asked - 1) / (asked - 1 + _FEW_TOPICS))
        return found.rescored(scores)

    def _usual(self, request: testbed.Request, queries: testbed.Queries, asked: int) -> np.ndarray:
        """Return every document's score for the mean query."""
        mean = testbed.Queries.of(["mean"], np.zeros_like(queries.rows), queries.terms, queries.weights / asked)
        run = request.about([testbed.Topic("mean", "")]).search(mean, len(request.corpus), self.base)
        return np.bincount(run.docs, np.maximum(run.scores, 0), len(request.corpus))


def _best_for_others(run: testbed.Run) -> np.ndarray:
    """Return, for each entry, its document's best score among the other topics; 0 if no other has it."""
    best, second = np.zeros((2, len(run.ids)))
    np.maximum.at(best, run.docs, run.scores)
    leads = run.scores == best[run.docs]
    np.maximum.at(second, run.docs[~leads], run.scores[~leads])
    alone = leads & (np.bincount(run.docs[leads], minlength=len(best))[run.docs] == 1)
    return np.where(alone, second[run.docs], best[run.docs])
