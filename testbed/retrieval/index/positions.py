"""Where each term stands in its documents: an artifact, which is built when a method first asks for windows.

A position counts a document's terms from 0. Positions lie in the order of the postings, so a term with the counts 2, 1
in two documents might have [4, 9, 0]. Nothing else is stored: a term's positions start at the sum of the earlier `cf`.

A place is a position plus its document's base. Each document starts a word of 64 bits, after one word that is empty;
so documents of 70 and 3 terms have the bases [64, 192, 256], and the words have the owners [-1, 0, 0, 1].
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.core import watch
from testbed.core.errors import PluginError
from testbed.core.runtime import compiled, in_threads, progress
from testbed.data import storage
from testbed.data.arrays import frozen, offsets_of
from testbed.identity.artifacts import Artifact, artifact
from testbed.retrieval.corpus import joined
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.parts import Tape
from testbed.retrieval.tokenizer import Tokenizer, Tokens


class Positions(NamedTuple):
    """Term `t` has the `positions` from `starts[t]`. `bases` go by document, and `owners` by word."""

    positions: np.ndarray
    starts: np.ndarray
    bases: np.ndarray
    owners: np.ndarray


def positions_of(index: Index) -> Positions:
    def opened() -> tuple[Artifact, Positions]:
        stored, index._tokens = _positions(index, index.corpus.artifact, index.tokenizer), None
        words = np.append(1, (index.lengths.astype(np.int64) + 63) // 64)
        layout = 64 * np.cumsum(words), np.repeat(np.arange(-1, index.documents, dtype=np.int32), words)
        return stored, Positions(stored.arrays()["positions"], offsets_of(index.cf.astype(np.int64)), *layout)

    return index.remember(Positions, opened)[1]


@artifact
def _positions(folder: Path, index: Index, documents: Artifact, tokenizer: Tokenizer) -> None:
    """Sort the tokens by term. The postings alone would be no key: they are the same for any order of the words."""
    watch.reuse(watch.Uses(traces={index.artifact.digest: index.artifact.trace}))  # what made any tokens that it kept
    tokens, origins = index._tokens or _tokenized(index), index.corpus._origins
    positions = np.empty(index.tokens, np.min_scalar_type(int(index.lengths.max())))
    sources, bounds = tokens.offsets[origins], frozen(offsets_of(index.cf.astype(np.int64)))
    if not np.array_equal(np.diff(tokens.offsets)[origins], index.lengths) or not _sort_by_term(
        tokens.codes, index.find_terms(tokens.terms), sources, index.lengths, bounds, positions
    ):
        raise PluginError(f"{tokenizer} must give the same terms whenever it is given the same text")
    storage.save(folder, positions=positions)


def _tokenized(index: Index) -> Tokens:
    corpus, encoder = index.corpus, index._encoder()
    blocks = in_threads(lambda number: encoder(joined(corpus._block(number), corpus.searched)), range(corpus._blocks))
    with Tape() as tape:
        for codes, offsets in progress(blocks, "Finding positions", corpus._blocks):
            tape.add(Tokens(index.terms, codes, offsets))
    return tape.tokens


@compiled
def _sort_by_term(
    codes: np.ndarray,
    terms: np.ndarray,
    sources: np.ndarray,
    lengths: np.ndarray,
    bounds: np.ndarray,
    positions: np.ndarray,
) -> bool:
    """A counting sort. `terms` has each code's term. Say whether each filled just the room that `bounds` gives it."""
    next_free = bounds[terms]
    for doc in range(len(sources)):
        for position, code in enumerate(codes[sources[doc] : sources[doc] + int(lengths[doc])]):
            if code < 0 or next_free[code] == len(positions):
                return False
            positions[np.uint64(next_free[code])] = position
            next_free[code] += 1
    return bool((next_free == bounds[terms + 1]).all())
