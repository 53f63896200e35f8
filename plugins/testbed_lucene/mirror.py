"""A Lucene index with the same terms and document numbers as one of ours, so that Lucene takes any system's queries."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import testbed
from testbed_lucene import jvm

CONTENTS, NUMBER = "contents", "number"
_DOCS_AT_ONCE = 1024
# Anserini's feedback takes only such terms. Others go by number, since Lucene would split or refuse some.
_PLAIN = re.compile(r"[a-z0-9]{1,20}")


class Mirror:
    """The open Lucene index. It is written on first use, and kept in the cache."""

    def __init__(self, index: testbed.Index) -> None:
        self.index = index
        self.spellings, self._kept = _spellings(index), _write(index, jvm.versions())
        self.reader = jvm.lucene("index.DirectoryReader").open(open_directory(self._kept.folder / "lucene"))


def _spellings(index: testbed.Index) -> np.ndarray:
    terms = enumerate(index.terms.to_pylist())
    return np.array([term if _PLAIN.fullmatch(term) else f"#{n}" for n, term in terms], object)


@testbed.artifact
def _write(folder: Path, index: testbed.Index, versions: dict[str, str]) -> None:
    config = jvm.lucene("index.IndexWriterConfig")(jvm.lucene("analysis.core.WhitespaceAnalyzer")())
    config.setMergePolicy(jvm.lucene("index.LogByteSizeMergePolicy")())  # which keeps the documents in order
    config.setRAMBufferSizeMB(128.0)
    config.setCommitOnClose(False)
    kind = jvm.lucene("document.FieldType")()
    kind.setIndexOptions(jvm.lucene("index.IndexOptions").DOCS_AND_FREQS)
    kind.setStoreTermVectors(True)
    from_text = "(Ljava/lang/String;Ljava/lang/CharSequence;Lorg/apache/lucene/index/IndexableFieldType;)V"
    contents = jvm.lucene("document.Field")(CONTENTS, jvm.java("java.lang.String")(""), kind, signature=from_text)
    number = jvm.lucene("document.NumericDocValuesField")(NUMBER, 0)
    document = jvm.lucene("document.Document")()
    document.add(contents)
    document.add(number)
    writer = jvm.lucene("index.IndexWriter")(open_directory(folder / "lucene"), config)
    try:
        for doc, text in enumerate(testbed.progress(_texts(index), "Indexing for Lucene", len(index))):
            contents.setStringValue(text)
            number.setLongValue(doc)
            writer.addDocument(document)
        writer.commit()
    finally:
        writer.close()


def _texts(index: testbed.Index) -> Iterator[str]:
    spellings = _spellings(index)
    for start in range(0, len(index), _DOCS_AT_ONCE):
        vectors = index.vectors(np.arange(start, min(start + _DOCS_AT_ONCE, len(index))))
        for first, last in itertools.pairwise(vectors.offsets):
            yield " ".join(spellings[vectors.terms[first:last]].repeat(vectors.counts[first:last]))


def open_directory(folder: Path) -> Any:
    """Return a folder as Lucene's `Directory`."""
    return jvm.lucene("store.FSDirectory").open(jvm.java("java.io.File")(str(folder)).toPath())
