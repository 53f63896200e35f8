"""Term weights that documents and topics bring in the field `vector`. The documents' are inverted into an artifact."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from testbed.core.errors import InputError
from testbed.core.runtime import progress
from testbed.data import storage
from testbed.data.arrays import offsets_of, ranges, strings
from testbed.data.queries import Queries
from testbed.data.topic import Topic
from testbed.identity.artifacts import Artifact, artifact
from testbed.retrieval.corpus import Corpus
from testbed.retrieval.index.strings import Interner, Lexicon
from testbed.retrieval.index.virtual import VirtualTerms, renumbered

FIELD = "vector"
_Vector = dict[str, float | None]


def given_terms(corpus: Corpus, topics: Sequence[Topic]) -> VirtualTerms:
    """Return the terms of the topics' `vector`, with the weights in the documents' `vector` as their counts."""
    if FIELD not in corpus.fields:
        raise InputError(
            f"no document has the field {FIELD!r}, of term weights. They have: {', '.join(corpus.fields)}."
        )
    for topic in topics:
        if FIELD not in topic.fields:
            raise InputError(f"topic {topic.id!r} has no field {FIELD!r}, of term weights")

    def opened() -> tuple[Artifact, dict[str, np.ndarray]]:
        return (kept := _inverted(corpus.artifact)), kept.arrays()

    stored = corpus._columns.get((FIELD,), opened)[1]
    lexicon, ids = Lexicon(stored["hashes"], stored["data"], stored["bounds"]), [topic.id for topic in topics]
    sizes, words, weights = _entries([topic.fields[FIELD] for topic in topics], ids, "topic")
    rows = np.repeat(np.arange(len(ids)), sizes)
    terms, queries = renumbered(Queries.of(ids, rows, lexicon.find(strings(words)), weights))
    starts = stored["offsets"][terms]
    entries = ranges(starts, sizes := stored["offsets"][terms + 1] - starts)
    postings = offsets_of(sizes), stored["docs"][entries], stored["weights"][entries]
    return VirtualTerms(*postings, queries, lambda term: lexicon.strings()[int(terms[term])].as_py())


@artifact
def _inverted(folder: Path, documents: Artifact) -> None:
    from scipy import sparse

    corpus, terms, parts = Corpus(documents, None), Interner(), []
    for number in progress(range(corpus._blocks), "Indexing the term weights"):
        block = corpus._block(number)
        vectors = block[FIELD].to_pylist() if FIELD in block.column_names else [None] * len(block)
        sizes, words, weights = _entries(vectors, block["id"].to_pylist(), "document")
        parts.append((sizes, terms.add(strings(words)), weights))
    sizes, numbers, weights = map(np.concatenate, zip(*parts, strict=True))
    lexicon, order = Lexicon.of(terms.strings())
    arrived = weights, np.argsort(order).astype(np.int32)[numbers], offsets_of(sizes)
    matrix = sparse.csr_array(arrived, (len(corpus), terms.size))[corpus._origins].tocsc()
    matrix.eliminate_zeros()
    storage.save(folder, offsets=matrix.indptr.astype(np.int64), docs=matrix.indices.astype(np.int32))
    storage.save(folder, weights=matrix.data, hashes=lexicon.hashes, data=lexicon.data, bounds=lexicon.offsets)


def _entries(vectors: Sequence[Any], ids: Sequence[str], owner: str) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return the number of terms of each vector, and all their terms and weights."""
    read = []
    for vector, id in zip(vectors, ids, strict=True):
        try:
            read.append(_weights(vector))
        except (msgspec.MsgspecError, TypeError, ValueError):
            raise InputError(f"the {FIELD} of {owner} {id!r} must be an object of term to finite number") from None
    weights = np.fromiter(itertools.chain.from_iterable(one.values() for one in read), np.float64)
    return np.fromiter(map(len, read), np.int64), list(itertools.chain.from_iterable(read)), weights


def _weights(vector: Any) -> Mapping[str, Any]:
    """Readers give a vector as JSON text, as a mapping with None for other records' terms, or as a list of pairs."""
    if isinstance(vector, str):
        weights = msgspec.json.decode(vector or "{}", type=_Vector)
    else:
        weights = msgspec.convert(dict(vector or ()), _Vector, strict=False)
    if None in weights.values():
        weights = {term: weight for term, weight in weights.items() if weight is not None}
    if not math.isfinite(sum(filter(None, weights.values()))):
        raise ValueError
    return weights
