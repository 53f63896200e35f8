"""Where each term stands in its documents: an artifact, which is built when a method first asks for windows.

A position counts a document's terms from 0. Positions lie in the order of the postings, so a term with the counts 2, 1
in two documents might have [4, 9, 0]. Nothing else is stored: a term's positions start at the sum of the earlier `cf`.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.core.errors import PluginError
from testbed.core.runtime import compiled, in_threads, progress
from testbed.data import storage
from testbed.data.arrays import frozen, offsets_of
from testbed.identity.artifacts import Artifact, artifact
from testbed.retrieval.corpus import Corpus, joined
from testbed.retrieval.index.index import Index
from testbed.retrieval.tokenizer import Tokenizer

u64 = np.uint64


class Positions(NamedTuple):
    """Term `t` has the `positions` from `starts[t]`. With all documents end to end, `d` starts at `bases[d]`."""

    positions: np.ndarray
    starts: np.ndarray
    bases: np.ndarray


def positions_of(index: Index) -> Positions:
    def opened() -> tuple[Artifact, Positions]:
        stored = _positions(index.artifact, index.corpus, index.tokenizer)
        sums = (offsets_of(sizes.astype(np.int64)) for sizes in (index.cf, index.lengths))
        return stored, Positions(stored.arrays()["positions"], *sums)

    return index.remember(Positions, opened)[1]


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
