"""The second pass of indexing: number documents and terms in an order of their own, and write the segments.

Each part left (term, count) pairs in order of arrival, under its own term numbers. `origins` (documents) has each
document's place in that order, and a part's `final` (its terms) their numbers in the index; a segment gathers its pairs
through both. Documents are numbered by id descending and terms by hash, so the numbers do not depend on the order of
the input, and ties fall as in trec_eval. Ids that arrive as b, a, c have the origins [2, 0, 1].
"""

import functools
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from testbed.core import runtime
from testbed.core.runtime import compiled
from testbed.data import storage
from testbed.data.arrays import from_bytes, offsets_of, ranges
from testbed.retrieval.index import segments
from testbed.retrieval.index.parts import Part
from testbed.retrieval.index.strings import Interner, Lexicon


@dataclass(frozen=True)
class _Plan:
    """The documents of one segment: where each lies among the parts, and its classes."""

    origins: np.ndarray
    distinct: np.ndarray
    lengths: np.ndarray
    shape_classes: np.ndarray


def merge(parts: Sequence[Part], origins: np.ndarray, home: Path) -> None:
    """Turn the parts into a whole index in `home`, and remove them. `origins` are those of the corpus."""
    vocabulary = _number_terms(parts, home)
    lengths = np.concatenate([part.lengths for part in parts])[origins]
    distinct = np.concatenate([part.distinct for part in parts])[origins]
    length_classes = np.unique(lengths, return_inverse=True)[1].astype(np.int32)
    shape_classes = np.unique((lengths << 32) | distinct, return_inverse=True)[1].astype(np.int32)
    starts = _segment_starts(distinct)
    plans = [
        _Plan(*(values[start:stop] for values in (origins, distinct, lengths.astype(np.int32), shape_classes)))
        for start, stop in zip(starts, [*starts[1:], len(origins)], strict=True)
    ]
    write = functools.partial(_write_segment, [(part.folder, len(part.lengths)) for part in parts], home)
    df, cf, names = np.zeros(vocabulary), np.zeros(vocabulary), []
    for name, terms, documents, tokens in (runtime.spread if runtime.cluster.get() else runtime.in_threads)(
        write, plans
    ):
        df[terms] += documents
        cf[terms] += tokens
        names.append(name)
    storage.save(home, df=df, cf=cf, lengths=lengths.astype(np.float64), distinct=distinct.astype(np.float64))
    storage.save(home, length_classes=length_classes, shape_classes=shape_classes)
    for folder in home.glob("part*"):
        shutil.rmtree(folder)
    for name, start in zip(names, starts, strict=True):
        (home / name).rename(home / f"segment-{start}")
    for folder in home.glob("draft*"):  # of workers that died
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


def _segment_starts(distinct: np.ndarray) -> list[int]:
    """Cut the documents into segments of about equal work."""
    postings, starts = offsets_of(distinct), [0]
    share = postings[-1] // (postings[-1] // segments.MOST_POSTINGS + 1) + 1
    while True:
        full = int(np.searchsorted(postings, postings[starts[-1]] + share))
        stop = min(full, starts[-1] + segments.MOST_DOCUMENTS)
        if stop >= len(distinct):
            return starts
        starts.append(stop)


def _write_segment(
    parts: Sequence[tuple[Path, int]], home: Path, plan: _Plan
) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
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
    folder = Path(tempfile.mkdtemp(dir=home, prefix="draft"))
    return folder.name, *segments.write_segment(folder, offsets, terms, counts, plan.lengths, plan.shape_classes)


_WINDOW_BITS = 23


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
