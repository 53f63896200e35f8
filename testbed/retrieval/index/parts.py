"""The first pass of indexing: count the terms of documents as they arrive, and spill the counts to disk."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numba import njit

from testbed.core.runtime import in_threads, progress
from testbed.data.arrays import frozen, offsets_of, to_bytes
from testbed.retrieval.fields import joined, write_block
from testbed.retrieval.index import storage
from testbed.retrieval.index.encoding import Encoder
from testbed.retrieval.tokenizer import Tokenizer

if TYPE_CHECKING:
    from testbed.formats.documents import DocumentBatch


@dataclass(frozen=True)
class Counted:
    """What is kept in memory of one block of documents."""

    number: int
    path: Path | None
    lines: np.ndarray
    fields: list[str]
    ids: pa.LargeStringArray
    lengths: np.ndarray
    distinct: np.ndarray


@dataclass(frozen=True)
class Part:
    """Blocks that share a provisional vocabulary. `folder` has that, and each document's (term, count) pairs."""

    folder: Path
    blocks: list[Counted]

    @property
    def documents(self) -> int:
        return sum(len(block.ids) for block in self.blocks)


def count_part(
    blocks: Iterable[tuple[int, DocumentBatch]], tokenizer: Tokenizer, fields: Sequence[str], home: Path
) -> Part:
    """Read, tokenize and count numbered blocks on all cores. Their fields are written to `home` for good."""
    encoder, folder = Encoder(tokenizer), Path(tempfile.mkdtemp(dir=home, prefix="part"))

    def count(numbered: tuple[int, DocumentBatch]) -> tuple[Counted, np.ndarray]:
        number, block = numbered
        table = block.table()
        write_block(home, number, table)
        tokens = encoder.encode(joined(table, fields))
        offsets = np.asarray(tokens.offsets, np.int64)
        pairs, distinct = _count_terms(tokens.codes, frozen(offsets), len(tokens.terms))
        ids = pa.concat_arrays(table["id"].cast(pa.large_string()).chunks or [pa.nulls(0, pa.large_string())])
        return Counted(number, block.path, block.lines(), table.column_names, ids, np.diff(offsets), distinct), pairs

    counted = []
    with (folder / "pairs").open("wb") as spill:
        for block, pairs in progress(in_threads(count, blocks), "Indexing"):
            spill.write(pairs.data)
            counted.append(block)
    word_codes, word_offsets = encoder.word_terms()
    for name, table in ("terms", encoder.terms), ("words", encoder.words):
        data, bounds = to_bytes(table.strings())
        storage.save(folder, **{name: data[: bounds[-1]], f"{name}_bounds": bounds})
    sizes = np.concatenate([np.zeros(0, np.int64), *(block.distinct for block in counted)])
    storage.save(folder, word_codes=word_codes, word_offsets=word_offsets, pair_offsets=offsets_of(sizes))
    return Part(folder, counted)


@njit(nogil=True, cache=True)
def _count_terms(codes: np.ndarray, offsets: np.ndarray, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's (term, count) pairs, one text after another, and how many each has."""
    counts = np.zeros(vocabulary, np.int32)
    pairs, distinct = np.empty((len(codes) + 1, 2), np.int32), np.empty(len(offsets) - 1, np.int64)
    at = 0
    for text in range(len(distinct)):
        first = at
        for term in codes[offsets[text] : offsets[text + 1]]:
            pairs[at, 0] = term
            at += counts[term] == 0
            counts[term] += 1
        for i in range(first, at):
            pairs[i, 1] = counts[pairs[i, 0]]
            counts[pairs[i, 0]] = 0
        distinct[text] = at - first
    return pairs[:at], distinct
