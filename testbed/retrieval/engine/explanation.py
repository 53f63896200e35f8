"""One score, taken apart."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from testbed.core.errors import Error
from testbed.core.exhibits import Listing
from testbed.data.queries import Queries
from testbed.retrieval.engine import reference
from testbed.retrieval.engine.contract import Summed
from testbed.retrieval.index.index import Index


@dataclass(frozen=True)
class TermPart:
    """What one query term adds to each of the ranker's sums. Most rankers have one."""

    term: str
    query_weight: float
    tf: float
    df: int
    values: list[float]
    """What it adds to each of `Explanation.sums`."""


@dataclass(frozen=True)
class Evidence:
    """The ranker's score, the first stage's or a prior's log value, as the system combines it with the others."""

    name: str
    weight: float
    value: float


@dataclass(frozen=True)
class Explanation:
    """The terms' parts and the `offset` add up to the score, unless the ranker has a last step and so is `finished`.

    That is the ranker's score. If there is `evidence`, the system's is its weighted sum.
    """

    document: str
    """Its id."""
    length: int | None
    """Its number of tokens, if the ranker reads terms."""
    score: float
    """The ranker's score."""
    offset: float
    """What comes from the lengths alone."""
    finished: bool
    """Whether a last step makes the score from the sums."""
    sums: list[str]
    """The label of each sum."""
    terms: list[TermPart]
    """Each term of the query: those that match first, and by what they add."""
    evidence: list[Evidence] = field(default_factory=list)
    """What the system combines, if it has priors or a `first_stage_weight`."""
    absent: str | None = None
    """Why the system does not score the document, if it does not."""

    def listing(self) -> Listing:
        """Return the table of terms, which `report.print_listing` prints."""
        note = f"The document has {self.length:,} tokens." if self.length is not None else ""
        note += f" An offset of {self.offset:.6g} comes from the lengths alone." if self.offset else ""
        note += " The ranker's last step makes the score from the totals." if self.finished else ""
        note += f" {self.absent}" if self.absent else ""
        totals = np.sum([part.values for part in self.terms], axis=0).tolist()
        return Listing(
            title=f"{self.document} scores {self.score:.6f}",
            note=note.strip(),
            columns=["Term", "Query weight", "tf", "df", *self.sums],
            rows=[
                *([part.term, part.query_weight, part.tf, part.df, *part.values] for part in self.terms),
                ["(total)", None, None, None, *totals],
            ],
        )

    def listings(self) -> list[Listing]:
        """Return the table of terms, and that of the evidence if there is any."""
        rows: list[list[Any]] = [[one.name, one.weight, one.value, one.weight * one.value] for one in self.evidence]
        title = f"In the system it scores {sum(row[-1] for row in rows):.6f}"
        combined = Listing(title=title, columns=["Evidence", "Weight", "Value", "Adds"], rows=rows)
        return [self.listing(), combined] if rows else [self.listing()]


def explain(index: Index, ranker: Summed, query: Queries, doc: int) -> Explanation:
    """Return what each term of a single query adds to the score of one document."""
    if not len(query.terms):
        raise Error("the query has no term that is in the collection")
    scorer, docs = reference.Scorer(index, reference.prepared(ranker, index, query), query), np.array([doc])
    counts, values = scorer.term_values(0, docs)
    names = map(index._name_of, query.terms.tolist())
    tf = np.array([int(count) if count.is_integer() else count for count in counts[0].tolist()], object)
    columns = query.weights, tf, index.df[query.terms].astype(int), np.vstack(values).T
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
