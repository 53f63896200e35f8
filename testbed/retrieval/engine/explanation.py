"""One score, taken apart."""

from dataclasses import dataclass

import numpy as np

from testbed.core.exhibits import Listing
from testbed.data.queries import Queries
from testbed.formats import to_arrow
from testbed.retrieval.engine import reference
from testbed.retrieval.engine.contract import Summed
from testbed.retrieval.index.index import Index


@dataclass(frozen=True)
class TermPart:
    """What one query term adds to each of the ranker's sums. Most rankers have one."""

    term: str
    query_weight: float
    tf: int
    df: int
    values: list[float]


@dataclass(frozen=True)
class Explanation:
    """The terms' parts and the `offset` add up to the score, unless the ranker has a last step and so is `finished`."""

    document: str
    length: int
    score: float
    offset: float
    finished: bool
    sums: list[str]
    terms: list[TermPart]

    def listing(self) -> Listing:
        note = f"The document has {self.length:,} tokens."
        note += f" An offset of {self.offset:.6g} comes from the lengths alone." if self.offset else ""
        note += " The ranker's last step makes the score from the totals." if self.finished else ""
        if not any(part.tf for part in self.terms):
            note += " It has none of the terms, so a search does not return it."
        totals = np.sum([part.values for part in self.terms], axis=0).tolist()
        return Listing(
            title=f"{self.document} scores {self.score:.6f}",
            note=note,
            columns=["Term", "Query weight", "tf", "df", *self.sums],
            rows=[
                *([part.term, part.query_weight, part.tf, part.df, *part.values] for part in self.terms),
                ["(total)", None, None, None, *totals],
            ],
        )


def explain(index: Index, ranker: Summed, query: Queries, doc: int) -> Explanation:
    """Return what each term of a single query adds to the score of one document."""
    scorer, docs = reference.Scorer(index, reference.prepared(ranker, index, query), query), np.array([doc])
    counts, values = scorer.term_values(0, docs)
    names = index.terms.take(to_arrow(query.terms)).to_pylist()
    columns = query.weights, counts[0].astype(int), index.df[query.terms].astype(int), np.vstack(values).T
    parts = [TermPart(*row) for row in zip(names, *(column.tolist() for column in columns), strict=True)]
    return Explanation(
        document=index.ids[doc].as_py(),
        length=int(index.lengths[doc]),
        score=float(scorer.scores(0, docs)[0]),
        offset=float(scorer.offsets(0, docs)[0]),
        finished=type(ranker).finish is not Summed.finish,
        sums=[part.label for part, _ in scorer.sums],
        terms=sorted(parts, key=lambda part: (not part.tf, -part.values[0], part.term)),
    )
