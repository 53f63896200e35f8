"""The first pass of indexing: count the terms of documents in their order of arrival, and spill the counts to disk."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import Self

import numpy as np

from testbed.core import watch
from testbed.core.runtime import compiled, in_threads, progress
from testbed.data import storage
from testbed.data.arrays import frozen, offsets_of, strings, to_bytes
from testbed.identity.cache import cache_folder
from testbed.retrieval.corpus import Corpus, joined
from testbed.retrieval.index.encoding import Encoder
from testbed.retrieval.tokenizer import Tokenizer, Tokens


@dataclass(frozen=True)
class Part:
    """Documents that share a provisional vocabulary. `folder` has that, and each document's (term, count) pairs."""

    folder: Path
    lengths: np.ndarray
    distinct: np.ndarray


class Tape:
    """Joins batches of tokens that share a growing vocabulary, in a file with no name. Its end gives the `tokens`."""

    def __enter__(self) -> Self:
        with watch.unobserved():
            self._file = TemporaryFile(dir=cache_folder())
        self._terms, self._sizes = strings([]), [np.zeros(0, np.int64)]
        return self

    def add(self, tokens: Tokens) -> None:
        self._file.write(np.ascontiguousarray(tokens.codes, np.int32).data)
        self._terms = max(self._terms, tokens.terms, key=len)
        self._sizes.append(np.diff(tokens.offsets))

    def __exit__(self, *_: object) -> None:
        with self._file as file:
            codes = np.asarray(np.memmap(file, np.int32, "r")) if file.tell() else frozen(np.zeros(0, np.int32))
        self.tokens = Tokens(self._terms, codes, offsets_of(np.concatenate(self._sizes)))


def count_part(corpus: Corpus, tokenizer: Tokenizer, home: Path, blocks: range, tape: Tape | None = None) -> Part:
    """Tokenize and count some blocks of a corpus on all cores. A `tape` gets their tokens too."""
    encoder, folder = Encoder(tokenizer), Path(mkdtemp(dir=home, prefix="part"))

    def count(number: int) -> tuple[Tokens, tuple[np.ndarray, np.ndarray]]:
        tokens = encoder.encode(joined(corpus._block(number), corpus.searched))
        offsets = np.asarray(tokens.offsets, np.int64)
        return tokens, _count_terms(tokens.codes, frozen(offsets), len(tokens.terms))

    counted = []
    with (folder / "pairs").open("wb") as spill:
        for tokens, (pairs, sizes) in progress(in_threads(count, blocks), "Indexing", len(blocks)):
            spill.write(pairs.data)
            counted.append((sizes, np.diff(tokens.offsets).astype(np.int64)))
            if tape:
                tape.add(tokens)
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
