"""How much of the query a post has (ours)."""

from __future__ import annotations

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

import testbed
from testbed import formats
from testbed_microblog.posts import distinct, idf, listed_links, matches, topics_of

_SHORTEST_PART = 4


class Coverage(testbed.Prior):
    """The share of the query's terms, weighted by idf, that a post has in its text or in its links.

    A term of four letters or more is also found inside a word, as `oscar` is in `#theoscars`.
    """

    idf_among: Literal["documents", "results"] = Field(
        default="documents",
        description="Where idf is taken. Among a topic's results, a term that most of them have counts little.",
    )
    terms: int = Field(
        default=10, ge=1, description="Of a longer query, so many terms count: the best by weight × idf."
    )

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index, run, queries = candidates.index, candidates.run, candidates.queries
        rarity = idf(index.df[queries.terms], index.documents)
        queries = queries.reweighted(np.maximum(queries.weights, 0) * rarity).top(self.terms)
        docs, places = distinct(run.docs, index)
        values, spellings = np.zeros(len(run.docs)), index.terms.take(formats.to_arrow(queries.terms)).to_pylist()
        if not len(docs):
            return values
        texts = _searchable(index, docs)
        for entries, asked in zip(topics_of(run), topics_of(queries), strict=True):
            if entries.start < entries.stop and asked.start < asked.stop:
                found = index.counts(run.docs[entries], queries.terms[asked]).T > 0
                for has, spelling in zip(found, spellings[asked], strict=True):
                    has[~has] = matches(texts.take(formats.to_arrow(places[entries][~has])), _pattern(spelling))
                weights = queries.weights[asked]
                if self.idf_among == "results":
                    local = idf(found.sum(axis=1), found.shape[1])
                    weights = weights * local / idf(index.df[queries.terms[asked]], index.documents)
                values[entries] = np.einsum("t,te->e", weights / weights.sum(), found)
        return values


def _searchable(index: testbed.Index, docs: np.ndarray) -> pa.Array:
    joined = pc.binary_join_element_wise(index.texts(docs), listed_links(index, docs), formats.strings([" "])[0])
    return pc.utf8_lower(joined)


def _pattern(term: str) -> str:
    """A stem's last letter is left open, since `happi` stands for `happy`."""
    if len(term) < _SHORTEST_PART:
        return rf"\b{re.escape(term.lower())}\b"
    return re.escape(term.lower()[: max(_SHORTEST_PART, len(term) - 1)])
