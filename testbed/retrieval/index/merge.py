"""The second pass of indexing: number documents and terms in an order of their own, and write the postings.

Each part left (term, count) pairs in order of arrival, under its own term numbers. `origins` (documents) has each
document's place in that order, and a part's `final` (its terms) their numbers in the index; a draft gathers its pairs
through both. Documents are numbered by id descending and terms by hash, so the numbers do not depend on the order of
the input, and ties fall as in trec_eval. Ids that arrive as b, a, c have the origins [2, 0, 1].

A draft is some consecutive documents, inverted into a file of (document, count) pairs. The drafts are then merged and
coded a range of terms at a time.
"""

import functools
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pyarrow as pa

from testbed.core import runtime
from testbed.core.runtime import compiled
from testbed.data import storage
from testbed.data.arrays import from_bytes, offsets_of, ranges
from testbed.retrieval.index.parts import Part
from testbed.retrieval.index.postings import Postings, segment_starts, term_ranges, write_postings
from testbed.retrieval.index.strings import Interner, Lexicon

_POSTINGS_IN_A_DRAFT, _WINDOW_BITS = 1 << 22, 23


@dataclass(frozen=True)
class _Plan:
    """The documents of one draft, from `start` on: where each lies among the parts, and its number of pairs."""

    start: int
    origins: np.ndarray
    distinct: np.ndarray


@dataclass(frozen=True)
class _Draft:
    """The term `terms[t]` has the pairs `offsets[t]:offsets[t + 1]` of the file."""

    file: Path
    terms: np.ndarray
    offsets: np.ndarray


def merge(parts: Sequence[Part], origins: np.ndarray, home: Path) -> None:
    """Turn the parts into a whole index in `home`, and remove them. `origins` are those of the corpus."""
    vocabulary = _number_terms(parts, home)
    lengths = np.concatenate([part.lengths for part in parts])[origins]
    distinct = np.concatenate([part.distinct for part in parts])[origins]
    plans = [_Plan(start, origins[start:stop], distinct[start:stop]) for start, stop in _draft_spans(distinct)]
    write = functools.partial(_write_draft, [(part.folder, len(part.lengths)) for part in parts], home, vocabulary)
    df, cf, drafts = np.zeros(vocabulary), np.zeros(vocabulary), []
    for draft, tokens in (runtime.spread if runtime.cluster.get() else runtime.in_threads)(write, plans):
        df[draft.terms] += np.diff(draft.offsets)
        cf[draft.terms] += tokens
        drafts.append(draft)
    _remove(home, "part*")
    offsets = offsets_of(df.astype(np.int64))
    coded = functools.partial(_merged, drafts, offsets, lengths.astype(np.int32))
    (home / "postings").mkdir()
    write_postings(home / "postings", runtime.in_threads(coded, term_ranges(offsets)), offsets[-1])
    _remove(home, "draft*")  # also those of workers that died
    storage.save(home, df=df, cf=cf, lengths=lengths.astype(np.float64), distinct=distinct.astype(np.float64))
    storage.save(home, length_classes=(np.cumsum(np.bincount(lengths) > 0, dtype=np.int32) - 1)[lengths])


def _remove(home: Path, pattern: str) -> None:
    for folder in home.glob(pattern):
        shutil.rmtree(folder)


def _number_terms(parts: Sequence[Part], home: Path) -> int:
    """Write the vocabulary and the terms of each word; give each part its terms' final numbers. Return their count."""
    stored = [storage.load(part.folder) for part in parts]
    terms, numbers = _union([from_bytes(arrays["terms"], arrays["terms_bounds"]) for arrays in stored])
    (lexicon, order), words = Lexicon.of(terms), Interner()
    storage.save(home, term_hashes=lexicon.hashes, term_data=lexicon.data, term_offsets=lexicon.offsets)
    final = np.empty(len(terms), np.int32)
    final[order] = np.arange(len(terms))
    codes, sizes = [], []
    for part, arrays, provisional in zip(parts, stored, numbers, strict=True):
        storage.save(part.folder, final=final[provisional])
        known = words.size
        new = words.add(from_bytes(arrays["words"], arrays["words_bounds"])) >= known
        sizes.append(np.diff(arrays["word_offsets"])[new])
        codes.append(final[provisional[arrays["word_codes"][ranges(arrays["word_offsets"][:-1][new], sizes[-1])]]])
    lexicon, order = Lexicon.of(words.strings())
    storage.save(home, word_hashes=lexicon.hashes, word_data=lexicon.data, word_offsets=lexicon.offsets)
    size = np.concatenate(sizes)
    word_terms = np.concatenate(codes)[ranges(offsets_of(size)[order], size[order])]
    storage.save(home, word_terms=word_terms, word_term_offsets=offsets_of(size[order]))
    return len(terms)


def _union(vocabularies: Sequence[pa.Array]) -> tuple[pa.Array, list[np.ndarray]]:
    """Return the distinct terms, and the number among them of each vocabulary's."""
    if len(vocabularies) == 1:
        return vocabularies[0], [np.arange(len(vocabularies[0]))]
    terms = Interner()
    numbers = [terms.add(vocabulary) for vocabulary in vocabularies]
    return terms.strings(), numbers


def _draft_spans(distinct: np.ndarray) -> list[tuple[int, int]]:
    """Cut the documents into an even number of drafts of about equal work."""
    postings = offsets_of(distinct)
    shares = np.linspace(0, postings[-1], 2 * (postings[-1] // _POSTINGS_IN_A_DRAFT // 2 + 1), endpoint=False)
    return list(pairwise(np.unique(np.append(np.searchsorted(postings, shares), len(distinct))).tolist()))


def _write_draft(
    parts: Sequence[tuple[Path, int]], home: Path, vocabulary: int, plan: _Plan
) -> tuple[_Draft, np.ndarray]:
    """Invert some documents. Return the draft, and the number of tokens of each of its terms."""
    offsets = offsets_of(plan.distinct)
    terms, counts = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32)
    by_origin, first = np.argsort(plan.origins), 0
    for folder, documents in parts:
        docs = by_origin[slice(*np.searchsorted(plan.origins[by_origin], [first, first + documents]))]
        arrays = storage.load(folder)
        sources = arrays["pair_offsets"][plan.origins[docs] - first]
        for window in np.split(np.arange(len(docs)), np.flatnonzero(np.diff(sources >> _WINDOW_BITS)) + 1):
            if plan.distinct[docs[window]].any():  # mapped a window at a time, to keep the resident memory small
                pairs = np.asarray(np.memmap(folder / "pairs", np.int32, "r"))
                _gather(pairs, sources[window], arrays["final"], docs[window], offsets, terms, counts)
        first += documents
    df, cf = _frequencies(terms, counts, vocabulary)
    present, ends = np.flatnonzero(df).astype(np.int32), np.cumsum(df, dtype=np.int32)
    file = Path(mkdtemp(dir=home, prefix="draft"), "pairs")
    file.write_bytes(_invert(offsets, terms, counts, ends - df, plan.start).data)
    return _Draft(file, present, np.append(np.int32(0), ends[present])), cf[present]


def _merged(drafts: Sequence[_Draft], offsets: np.ndarray, lengths: np.ndarray, terms: slice) -> Postings:
    """Return the postings of a range of terms."""
    starts = segment_starts(len(lengths), int(offsets[-1]))
    offsets = offsets[terms.start : terms.stop + 1] - offsets[terms.start]
    docs, counts, next_free = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32), offsets.copy()
    for draft in drafts:
        first, last = np.searchsorted(draft.terms, np.array([terms.start, terms.stop], np.int32))
        bounds = draft.offsets[first : last + 1].astype(np.int64)
        pairs = np.fromfile(draft.file, np.int32, 2 * (bounds[-1] - bounds[0]), offset=8 * bounds[0])
        _append(pairs, draft.terms[first:last] - terms.start, np.diff(bounds), next_free, docs, counts)
    return Postings.of(offsets, docs, counts, lengths, starts)


@compiled
def _gather(
    pairs: np.ndarray,
    sources: np.ndarray,
    final: np.ndarray,
    docs: np.ndarray,
    offsets: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
) -> None:
    for i in range(len(docs)):
        source = 2 * sources[i]
        for at in range(offsets[docs[i]], offsets[docs[i] + 1]):
            terms[at], counts[at] = final[pairs[source]], pairs[source + 1]
            source += 2


@compiled
def _frequencies(terms: np.ndarray, counts: np.ndarray, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    df, cf = np.zeros(vocabulary, np.int32), np.zeros(vocabulary, np.int64)
    for i in range(len(terms)):
        df[np.uint32(terms[i])] += 1
        cf[np.uint32(terms[i])] += counts[i]
    return df, cf


@compiled
def _invert(
    offsets: np.ndarray, terms: np.ndarray, counts: np.ndarray, next_free: np.ndarray, start: int
) -> np.ndarray:
    """A counting sort by term. `next_free` starts as the position of each term's first pair."""
    pairs = np.empty(2 * len(terms), np.int32)
    for doc in range(len(offsets) - 1):
        for i in range(np.uint64(offsets[doc]), np.uint64(offsets[doc + 1])):
            at = np.uint32(next_free[np.uint32(terms[i])])
            next_free[np.uint32(terms[i])] = at + 1
            pairs[2 * at], pairs[2 * at + 1] = start + doc, counts[i]
    return pairs


@compiled
def _append(
    pairs: np.ndarray, terms: np.ndarray, sizes: np.ndarray, next_free: np.ndarray, docs: np.ndarray, counts: np.ndarray
) -> None:
    """Put each term's pairs after those that it has from earlier drafts."""
    source = 0
    for t in range(len(terms)):
        at = next_free[terms[t]]
        for i in range(sizes[t]):
            docs[np.uint64(at + i)] = pairs[np.uint64(source + 2 * i)]
            counts[np.uint64(at + i)] = pairs[np.uint64(source + 2 * i + 1)]
        next_free[terms[t]], source = at + sizes[t], source + 2 * sizes[t]
