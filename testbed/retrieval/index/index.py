"""An index that is open for searching."""

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from testbed.core.runtime import in_threads
from testbed.core.watch import Memo
from testbed.data import storage
from testbed.data.arrays import frozen, offsets_of, ranges, strings, to_arrow
from testbed.data.queries import Queries
from testbed.data.stats import Stats
from testbed.identity.artifacts import Artifact
from testbed.retrieval.corpus import Corpus, checked
from testbed.retrieval.index import encoding
from testbed.retrieval.index.postings import Coding, Postings
from testbed.retrieval.index.strings import Lexicon
from testbed.retrieval.index.vectors import by_document
from testbed.retrieval.tokenizer import DerivedTokenizer, Tokenizer, Tokens

T = TypeVar("T")
_BYTES_AT_ONCE = 1 << 19
MOST_TERMS_LOOKED_UP = 64  # in their postings; for more, reading the documents' terms is quicker


class Vectors(NamedTuple):
    """The terms of some documents: the `i`th has the entries `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray
    """Where each document's entries start, and where the last one's end."""
    terms: np.ndarray
    """For each entry, the index's number of its term. They ascend within a document."""
    counts: np.ndarray
    """For each entry, how often the document has the term."""

    @property
    def rows(self) -> np.ndarray:
        """For each entry, which of the documents it belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


class Classes(NamedTuple):
    """Documents that a formula cannot tell apart: the class of each document, and one document of each class."""

    of_docs: np.ndarray
    examples: np.ndarray


class Index:
    """A corpus's postings and statistics under one tokenizer. All its arrays are read-only.

    Documents and terms are known by their numbers, from 0. `ids`, `fields`, `searched`, `field`, `texts` and
    `find_docs` are those of `corpus`. `artifact` stands for the index as an argument of another artifact.
    """

    corpus: Corpus
    """The documents that it was built from."""
    tokenizer: Tokenizer
    """What made its terms."""
    documents: int
    """The number of documents."""
    tokens: int
    """The sum of their lengths."""
    vocabulary: int
    """The number of different terms."""
    mean_length: float
    """The number of tokens in the average document."""
    lengths: np.ndarray
    """For each document, its number of tokens."""
    distinct: np.ndarray
    """For each document, its number of different terms."""
    terms: pa.LargeStringArray
    """For each term, its text. They are in no useful order."""
    df: np.ndarray
    """For each term, the number of documents that have it."""
    cf: np.ndarray
    """For each term, how often it occurs in the collection."""

    def __init__(self, artifact: Artifact, corpus: Corpus, tokenizer: Tokenizer) -> None:
        self.artifact, self.corpus, self.tokenizer = artifact, corpus, tokenizer
        self.ids, self.fields, self.searched = corpus.ids, corpus.fields, corpus.searched
        self.field, self.texts, self.find_docs = corpus.field, corpus.texts, corpus.find_docs
        self._arrays = arrays = storage.load(artifact.folder)
        self._lexicon = Lexicon(arrays["term_hashes"], arrays["term_data"], arrays["term_offsets"])
        self._words = Lexicon(arrays["word_hashes"], arrays["word_data"], arrays["word_offsets"])
        self._remembered, self.terms = Memo(), self._lexicon.strings()
        self._tokens: Tokens | None = None  # in order of arrival, from when it was built, for its positions
        self._postings = Postings.open(artifact.folder / "postings")
        self.lengths, self.distinct, self.df, self.cf = (arrays[name] for name in ("lengths", "distinct", "df", "cf"))
        self.documents, self.vocabulary, self.tokens = len(self.ids), len(self.terms), int(self.lengths.sum())
        self.mean_length = self.tokens / self.documents

    @cached_property
    def background(self) -> np.ndarray:
        """Each term's share of the collection's tokens."""
        return frozen(self.cf / max(self.tokens, 1))

    def stats(self, terms: np.ndarray | None = None, docs: np.ndarray | None = None, **more: Any) -> Stats:
        """Return what a formula sees of these terms and documents, and whatever `more` is given, such as `tf`."""
        values = {name: getattr(self, name) for name in ("documents", "tokens", "vocabulary", "mean_length")}
        if terms is not None:
            values |= {"df": lambda: self.df[terms], "cf": lambda: self.cf[terms]}
            values |= {"background": lambda: self.background[terms]}
        if docs is not None:
            values |= {"length": lambda: self.lengths[docs], "distinct": lambda: self.distinct[docs]}
        return Stats(**values | more)

    def encode(self, texts: encoding.Texts) -> Tokens:
        """Tokenize texts as the documents were. A term that the collection lacks has the code -1."""
        column = encoding.as_array(texts)
        pieces = min(len(column), column.nbytes // _BYTES_AT_ONCE) or 1
        cuts = np.linspace(0, len(column), pieces + 1).astype(int).tolist()
        done = list(in_threads(self._encoder(), [column[start:stop] for start, stop in pairwise(cuts)]))
        sizes = np.concatenate([np.diff(offsets) for _, offsets in done])
        return Tokens(self.terms, np.concatenate([codes for codes, _ in done]), offsets_of(sizes))

    def analyze(self, topics: Sequence[str], texts: encoding.Texts) -> Queries:
        """Return the counts of each text's terms, as the queries of `topics`."""
        tokens = self.encode(texts)
        return Queries.of(topics, np.repeat(np.arange(len(topics)), np.diff(tokens.offsets)), tokens.codes)

    def find_terms(self, terms: encoding.Texts) -> np.ndarray:
        """Return the number of each term, or -1."""
        return self._lexicon.find(encoding.as_array(terms))

    def vectors(self, docs: np.ndarray) -> Vectors:
        """Return the terms and counts of these documents, which may repeat. The first call builds a table of all."""
        stored, sizes = self._by_document(), self.distinct[checked(docs)].astype(np.int64)
        entries = ranges(stored.offsets[:-1][docs], sizes)
        return Vectors(offsets_of(sizes), stored.terms[entries], stored.counts[entries].astype(np.int32))

    def counts(self, docs: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Return how often each of `terms` occurs: a row for each document, and a column for each term.

        `terms` may also have a row for each document: `counts(docs, terms[:, None])` looks up pairs.
        """
        if terms.ndim == 2 or len(terms) <= MOST_TERMS_LOOKED_UP:
            each_term, each_doc = np.broadcast_arrays(terms, checked(docs)[:, None])
            return self._postings.counts(each_term.ravel(), each_doc.ravel()).reshape(each_doc.shape)
        terms, columns = np.unique(terms, return_inverse=True)
        vectors, counts = self.vectors(docs), np.zeros((len(docs), len(terms)))
        wanted = np.flatnonzero(np.isin(vectors.terms, terms, kind="table"))
        rows = np.searchsorted(vectors.offsets, wanted, "right") - 1
        counts[rows, np.searchsorted(terms, vectors.terms[wanted])] = vectors.counts[wanted]
        return counts[:, columns]

    def per_document(self, function: Callable[[Stats], np.ndarray], reduce: np.ufunc = np.add) -> np.ndarray:
        """Reduce a formula over each document's own terms, as for a norm. An empty document gets 0."""
        stored = self._by_document()

        def reduced(start: int) -> np.ndarray:
            offsets = stored.offsets[start : start + 513]
            entries, sizes = slice(offsets[0], offsets[-1]), np.diff(offsets)
            docs = np.repeat(start + np.arange(len(sizes)), sizes)
            stats = self.stats(stored.terms[entries], docs, tf=stored.counts[entries].astype(np.float64))
            values, result = np.broadcast_to(function(stats), docs.shape), np.zeros(len(sizes))
            result[sizes > 0] = reduce.reduceat(values, offsets[:-1][sizes > 0] - offsets[0])
            return result

        return np.concatenate(list(in_threads(reduced, range(0, self.documents, 512))))

    @property
    def times(self) -> np.ndarray:
        """The corpus's `times`."""
        return self.corpus.times

    def classes(self, by_shape: bool) -> Classes:
        """Group the documents by length or, `by_shape`, by length and number of distinct terms."""

        def group() -> Classes:
            if by_shape:
                shapes = (self.lengths.astype(np.int64) << 32) | self.distinct.astype(np.int64)
                of_docs = frozen(np.unique(shapes, return_inverse=True)[1].astype(np.int32))
            else:
                of_docs = self._arrays["length_classes"]
            examples = np.full(of_docs.max() + 1, self.documents)
            np.minimum.at(examples, of_docs, np.arange(self.documents))
            return Classes(of_docs, examples)

        return self.remember(("classes", by_shape), group)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once while this index is open. `key` must cover its parameters; each module has its own."""
        return self._remembered.get((sys._getframe(1).f_globals["__name__"], key), compute)

    def query_table(self, queries: Queries) -> pa.Table:
        """Return the columns `unit`, `term`, `weight` and `background` of some queries."""
        unit = pa.DictionaryArray.from_arrays(to_arrow(queries.rows.astype(np.int32)), strings(queries.topics))
        used, codes = np.unique(queries.terms, return_inverse=True)
        term = pa.DictionaryArray.from_arrays(to_arrow(codes.astype(np.int32)), self.terms.take(to_arrow(used)))
        columns = [unit, term, to_arrow(queries.weights), to_arrow(self.background[queries.terms])]
        return pa.Table.from_arrays(columns, ["unit", "term", "weight", "background"])

    def _name_of(self, term: int) -> str:
        return self.terms[term].as_py()

    def _by_shape(self) -> Coding:
        """The coding whose classes tell apart both length and number of distinct terms. Few formulas need it."""
        return self.remember(Coding, lambda: self._postings.coded_by(self.classes(by_shape=True).of_docs))

    def _by_document(self) -> Vectors:
        def opened() -> tuple[Artifact, Vectors]:
            return (stored := by_document(self.artifact)), Vectors(**stored.arrays())

        return self.remember(Vectors, opened)[1]

    def _encoder(self) -> Callable[[pa.Array], tuple[np.ndarray, np.ndarray]]:
        """Return a function that gives the codes and offsets of some texts, on any thread."""
        if self.tokenizer.by_word and not isinstance(self.tokenizer, DerivedTokenizer):
            return self._encode_words
        encoder = encoding.Encoder(self.tokenizer)

        def encode(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
            tokens = encoder.encode(texts)
            used, codes = np.unique(tokens.codes, return_inverse=True)
            return self._lexicon.find(tokens.terms.take(to_arrow(used)))[codes], tokens.offsets

        return encode

    def _encode_words(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Look the words up among the collection's, and tokenize only the others."""
        words = encoding.split(texts, self.tokenizer)
        found, offsets = self._words.find(words.terms), self._arrays["word_term_offsets"]
        known, new = found[found >= 0], np.flatnonzero(found < 0)
        sizes = offsets[known + 1] - offsets[known]
        codes, bounds = encoding.tokenize(self.tokenizer, words.terms.take(to_arrow(new)), self._lexicon.find)
        terms = np.concatenate([self._arrays["word_terms"][ranges(offsets[known], sizes)], codes])
        bounds = offsets_of(np.concatenate([sizes, np.diff(bounds)]))
        place = np.where(found >= 0, np.cumsum(found >= 0), len(known) + np.cumsum(found < 0)) - 1
        return encoding.expand(words, bounds[place], bounds[place + 1], terms)

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.artifact, self.corpus, self.tokenizer)

    def __len__(self) -> int:
        return self.documents

    def __repr__(self) -> str:
        return f"<Index of {self.documents:,} documents, {self.tokens:,} tokens and {self.vocabulary:,} terms>"
