"""The counts of terms field by field. Each field has an index of its own, which is built when it is first asked for."""

from collections.abc import Mapping

import numpy as np

from testbed.core.errors import Error
from testbed.core.runtime import compiled, in_threads
from testbed.data.arrays import frozen, offsets_of, to_arrow
from testbed.data.queries import Queries
from testbed.formats.documents import document_field
from testbed.retrieval.corpus import with_fields
from testbed.retrieval.index.build import build_index
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.postings import term_ranges
from testbed.retrieval.index.virtual import Lists, VirtualTerms, renumbered

u64 = np.uint64


def field_index(index: Index, field: str) -> Index:
    """Return the index of one of the `searched` fields alone. It has the same documents, and its own terms' numbers."""
    name = field.lower() if field.lower() in index.fields else document_field(field)
    if index.corpus._importer is not None:
        raise Error("an imported index has no counts by field; give the documents themselves as docs")
    if name not in index.searched:
        advice = "add it to doc_fields" if name in index.fields else f"the documents have: {', '.join(index.fields)}"
        raise Error(f"the field {field!r} is not among those searched ({', '.join(index.searched)}); {advice}")
    if index.searched == [name]:
        return index
    return index.remember(name, lambda: build_index(with_fields(index.corpus, [name], None), index.tokenizer))


def field_terms(index: Index, queries: Queries, weights: Mapping[str, float | np.ndarray]) -> VirtualTerms:
    """Return the queries' terms with their counts in some fields, weighted and added up.

    A field's weight is a number, or one for each document, and is not negative. `{"title": 1}` counts in titles alone.
    """
    terms, asked = renumbered(queries)
    words, fields = index.terms.take(to_arrow(terms)), []
    for field, weight in weights.items():
        own = field_index(index, field)
        factors = frozen(np.ascontiguousarray(np.broadcast_to(np.asarray(weight, np.float64), index.documents)))
        fields.append((Lists.of(own, own.find_terms(words)), factors))
    whole, offsets = Lists.of(index, terms), offsets_of(index.df[terms].astype(np.int64))
    docs, counts = np.empty(offsets[-1], np.int32), np.zeros(offsets[-1])

    def add(some: slice) -> None:
        room = np.zeros(index.documents)
        for lists, factors in fields:
            _add_field(whole, lists, factors, some.start, some.stop, offsets, room, docs, counts)

    list(in_threads(add, term_ranges(offsets)))
    if not counts.all():
        kept = counts != 0
        offsets, docs, counts = offsets_of(kept)[offsets], docs[kept], counts[kept]
    return VirtualTerms(offsets, docs, counts, asked, lambda term: words[term].as_py())


@compiled
def _add_field(
    whole: Lists,
    field: Lists,
    factors: np.ndarray,
    start: int,
    stop: int,
    offsets: np.ndarray,
    room: np.ndarray,
    docs: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add a field's counts of some terms to their postings in the whole text. `room` is zeros, and stays so."""
    for term in range(start, stop):
        _scatter(field, term, factors, room)
        at, found = u64(offsets[term]), 0
        for run in range(whole.offsets[term], whole.offsets[term + 1]):
            first = whole.firsts[run]
            for p in range(u64(whole.starts[run]), u64(whole.ends[run])):
                doc = u64(first + whole.docs[p])
                docs[at], counts[at] = doc, counts[at] + room[doc]
                found, room[doc], at = found + (room[doc] != 0), 0.0, at + u64(1)
        runs = slice(field.offsets[term], field.offsets[term + 1])
        if found < field.ends[runs].sum() - field.starts[runs].sum():  # as where a tokenizer looks past a field's end
            _scatter(field, term, np.broadcast_to(0.0, len(room)), room)


@compiled
def _scatter(field: Lists, term: int, factors: np.ndarray, room: np.ndarray) -> None:
    for run in range(field.offsets[term], field.offsets[term + 1]):
        first, values = field.firsts[run], field.counts[field.bases[run] :]
        for p in range(u64(field.starts[run]), u64(field.ends[run])):
            doc = u64(first + field.docs[p])
            room[doc] = factors[doc] * values[field.codes[p]]
