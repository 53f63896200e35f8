"""The first pass of indexing: count the terms of documents in their order of arrival, and spill the counts to disk."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from testbed.core.runtime import compiled, in_threads, progress
from testbed.data import storage
from testbed.data.arrays import frozen, offsets_of, to_bytes
from testbed.retrieval.corpus import Corpus, joined
from testbed.retrieval.index.encoding import Encoder
from testbed.retrieval.tokenizer import Tokenizer


@dataclass(frozen=True)
class Part:
    """Documents that share a provisional vocabulary. `folder` has that, and each document's (term, count) pairs."""

    folder: Path
    lengths: np.ndarray
    distinct: np.ndarray


def count_part(corpus: Corpus, tokenizer: Tokenizer, home: Path, blocks: range) -> Part:
    """Tokenize and count some blocks of a corpus on all cores."""
    encoder, folder = Encoder(tokenizer), Path(mkdtemp(dir=home, prefix="part"))

    def count(number: int) -> tuple[np.ndarray, ...]:
        tokens = encoder.encode(joined(corpus._block(number), corpus.searched))
        offsets = np.asarray(tokens.offsets, np.int64)
        return *_count_terms(tokens.codes, frozen(offsets), len(tokens.terms)), np.diff(offsets)

    counted = []
    with (folder / "pairs").open("wb") as spill:
        for pairs, *sizes in progress(in_threads(count, blocks), "Indexing", len(blocks)):
            spill.write(pairs.data)
            counted.append(sizes)
    word_codes, word_offsets = encoder.word_terms()
    for name, table in ("terms", encoder.terms), ("words", encoder.words):
        data, bounds = to_bytes(table.strings())
        storage.save(folder, **{name: data[: bounds[-1]], f"{name}_bounds": bounds})
    distinct, lengths = map(np.concatenate, zip(*counted, strict=True))
    storage.save(folder, word_codes=word_codes, word_offsets=word_offsets, pair_offsets=offsets_of(distinct))
    return Part(folder, lengths, distinct)


@compiled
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
