"""Where each term stands in its documents: an artifact, which is built when a method first asks for windows.

A position counts a document's terms from 0. Positions lie in the order of the postings, so a term with the counts 2, 1
in two documents might have [4, 9, 0]. Nothing else is stored: a term's positions start at the sum of the earlier `cf`.
"""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.core.errors import Error, PluginError
from testbed.core.runtime import compiled, in_threads, progress
from testbed.data import storage
from testbed.data.arrays import frozen, offsets_of, ranges
from testbed.data.queries import Queries
from testbed.identity.artifacts import Artifact, artifact
from testbed.retrieval.corpus import Corpus, joined
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.virtual import Lists, VirtualTerms
from testbed.retrieval.tokenizer import Tokenizer, Tokens

_POSTINGS_IN_A_JOB = 1 << 19
u64 = np.uint64


class Pairs(NamedTuple):
    """Pairs of the index's terms: the `i`th is `firsts[i]` and `seconds[i]`, and belongs to `topics[rows[i]]`."""

    topics: tuple[str, ...]
    rows: np.ndarray
    firsts: np.ndarray
    seconds: np.ndarray

    @classmethod
    def neighbours(cls, topics: tuple[str, ...], tokens: Tokens) -> Pairs:
        """Return the neighbouring terms in each topic's tokens, as `index.encode` gives them, if the index has both."""
        rows, codes = np.repeat(np.arange(len(topics)), np.diff(tokens.offsets)), tokens.codes
        pairs = cls(topics, rows[1:], codes[:-1], codes[1:])
        return pairs.where((rows[1:] == rows[:-1]) & (pairs.firsts >= 0) & (pairs.seconds >= 0))

    def where(self, keep: np.ndarray) -> Pairs:
        """Return the pairs that a mask keeps."""
        return Pairs(self.topics, self.rows[keep], self.firsts[keep], self.seconds[keep])


def windows(index: Index, pairs: Pairs, width: int = 2, ordered: bool = True) -> VirtualTerms:
    """Return a term for each distinct pair, which counts the pairs of its occurrences that fit in `width` positions.

    If `ordered`, the first must come before the second, so the defaults count phrases. A query's weight for a pair is
    how often it has it.
    """
    if width < 2 or ((both := np.concatenate([pairs.firsts, pairs.seconds])) < 0).any():
        raise ValueError("windows() takes a width of 2 or more, and terms that the index has")
    keys, numbers = np.unique(pairs.firsts.astype(np.int64) << 32 | pairs.seconds, return_inverse=True)
    firsts, seconds, terms = keys >> 32, keys & 0xFFFFFFFF, np.unique(both)
    swapped = index.df[firsts] < index.df[seconds]
    frequent, rare = np.where(swapped, seconds, firsts), np.where(swapped, firsts, seconds)
    nearest = np.where(ordered | (firsts == seconds), 1, 1 - width)  # of the second, counted from the first
    reach = np.where(swapped, [nearest, np.full(len(keys), width - 1)], [np.full(len(keys), 1 - width), -nearest])
    order, (_, positions, starts) = np.argsort(frequent, kind="stable"), _opened(index)
    lists, postings = Lists.of(index, terms), offsets_of(index.df[rare[order]].astype(np.int64))
    asked = np.column_stack([np.searchsorted(terms, frequent), np.searchsorted(terms, rare), *reach])[order]
    cuts = np.searchsorted(postings, np.arange(_POSTINGS_IN_A_JOB, postings[-1], _POSTINGS_IN_A_JOB)).tolist()

    def count(span: tuple[int, int]) -> tuple[np.ndarray, ...]:
        room = postings[span[1]] - postings[span[0]]
        return _count_windows(lists, starts[terms], positions, asked[slice(*span)], index.documents, room)

    def name(term: int) -> str:
        words = " ".join(index.terms[int(some[term])].as_py() for some in (firsts, seconds))
        return f'"{words}"' if ordered and width == 2 else f"{words} ({'in order, ' * ordered}within {width})"

    sizes, docs, counts = map(
        np.concatenate, zip(*in_threads(count, list(pairwise([0, *cuts, len(keys)]))), strict=True)
    )
    places = np.argsort(order)
    entries = ranges(offsets_of(sizes)[places], sizes[places])
    queries = Queries.of(pairs.topics, pairs.rows, numbers)
    return VirtualTerms(offsets_of(sizes[places]), docs[entries], counts[entries], queries, name)


def _opened(index: Index) -> tuple[Artifact, np.ndarray, np.ndarray]:
    """Return the artifact, the positions, and where each term's start."""

    def opened() -> tuple[Artifact, np.ndarray, np.ndarray]:
        stored = _positions(index.artifact, index.corpus, index.tokenizer)
        return stored, stored.arrays()["positions"], offsets_of(index.cf.astype(np.int64))

    if index.corpus._importer is not None:
        raise Error("an imported index has no positions of terms; give the documents themselves as docs")
    return index.remember(Pairs, opened)


@artifact
def _positions(folder: Path, postings: Artifact, corpus: Corpus, tokenizer: Tokenizer) -> None:
    """Tokenize the blocks as they lie, spill their terms, and sort those by term in the order of the documents."""
    index, lengths = Index(postings, corpus, tokenizer), []
    encoder = index._encoder()
    kind, place = np.min_scalar_type(index.vocabulary), np.min_scalar_type(int(index.lengths.max()))

    def encode(number: int) -> tuple[np.ndarray, np.ndarray]:
        codes, offsets = encoder(joined(corpus._block(number), corpus.searched))
        return codes.astype(kind), np.diff(offsets)  # a term that is new becomes one past the last, or more

    with storage.created(folder, "tokens", kind, index.tokens) as spill:
        for codes, sizes in progress(in_threads(encode, range(corpus._blocks)), "Finding positions", corpus._blocks):
            spill.write(codes.data)
            lengths.append(sizes)
    arrived, positions = np.concatenate(lengths), np.empty(index.tokens, place)
    sources, bounds = offsets_of(arrived)[corpus._origins], offsets_of(index.cf.astype(np.int64))
    if not np.array_equal(arrived[corpus._origins], index.lengths) or not _sort_by_term(
        storage.load(folder)["tokens"], sources, index.lengths, frozen(bounds), positions
    ):
        raise PluginError(f"{tokenizer} must give the same terms whenever it is given the same text")
    (folder / "tokens.npy").unlink()
    storage.save(folder, positions=positions)


@compiled
def _sort_by_term(
    tokens: np.ndarray, sources: np.ndarray, lengths: np.ndarray, bounds: np.ndarray, positions: np.ndarray
) -> bool:
    """A counting sort. Say whether each term filled just the room that `bounds` gives it."""
    next_free = bounds[:-1].copy()
    for doc in range(len(sources)):
        terms = tokens[sources[doc] : sources[doc] + int(lengths[doc])]
        for position in range(len(terms)):
            if terms[position] >= len(next_free) or next_free[terms[position]] == len(positions):
                return False
            positions[u64(next_free[terms[position]])] = position
            next_free[terms[position]] += 1
    return bool((next_free == bounds[1:]).all())


@compiled
def _count_windows(
    lists: Lists, starts: np.ndarray, positions: np.ndarray, pairs: np.ndarray, documents: int, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A pair is a frequent term, a rare one, and the least and the most by which the frequent one may follow the rare.

    Return each pair's number of postings, and their documents and counts. Pairs of one frequent term come together,
    and share `spans`, which has where its positions in each document start and end.
    """
    sizes, docs, counts = np.zeros(len(pairs), np.int64), np.empty(room + 1, np.int32), np.empty(room + 1)
    spans, at = np.full((documents, 2), -1), 0
    for pair in range(len(pairs)):
        frequent, rare, least, most = pairs[pair]
        if pair == 0 or frequent != pairs[pair - 1, 0]:
            _note_spans(lists, frequent, starts[frequent], spans)
        own_from, start, before = starts[frequent], starts[rare], at
        for run in range(lists.offsets[rare], lists.offsets[rare + 1]):
            first, values = lists.firsts[run], lists.counts[lists.bases[run] :]
            for p in range(u64(lists.starts[run]), u64(lists.ends[run])):
                doc, end = u64(first + lists.docs[p]), start + values[lists.codes[p]]
                if spans[doc, 0] >= own_from:  # terms ascend, so the spans of an earlier one lie lower
                    low = high = spans[doc, 0]
                    found, last = 0, spans[doc, 1]
                    for i in range(u64(start), u64(end)):
                        while low < last and positions[u64(low)] < positions[i] + least:
                            low += 1
                        while high < last and positions[u64(high)] <= positions[i] + most:
                            high += 1
                        found += high - low
                    docs[u64(at)], counts[u64(at)] = doc, found
                    at += found > 0
                start = end
        sizes[pair] = at - before
    return sizes, docs[:at].copy(), counts[:at].copy()


@compiled
def _note_spans(lists: Lists, term: int, start: int, spans: np.ndarray) -> None:
    for run in range(lists.offsets[term], lists.offsets[term + 1]):
        first, values = lists.firsts[run], lists.counts[lists.bases[run] :]
        for p in range(u64(lists.starts[run]), u64(lists.ends[run])):
            doc, end = u64(first + lists.docs[p]), start + values[lists.codes[p]]
            spans[doc, 0], spans[doc, 1], start = start, end, end
