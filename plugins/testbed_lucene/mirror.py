"""A Lucene index with the same terms and document numbers as one of ours, so that Lucene takes any system's queries."""

import hashlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

import testbed
from testbed_lucene import jvm

CONTENTS, NUMBER = "contents", "number"
_DOCS_AT_ONCE = 1024
# Anserini's feedback takes only such terms. Others go by number, since Lucene would split or refuse some.
_PLAIN = re.compile(r"[a-z0-9]{1,20}")


class Mirror:
    """The open Lucene index. It is written on first use, and lies in the folder of the index that it copies."""

    def __init__(self, index: testbed.Index) -> None:
        self.index = index
        terms = enumerate(index.terms.to_pylist())
        self.spellings = np.array([term if _PLAIN.fullmatch(term) else f"#{n}" for n, term in terms], object)
        code = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
        folder = index.folder / f"lucene-{jvm.versions()['lucene']}-{code}"
        with FileLock(f"{folder}.lock"):
            directory = open_directory(folder)
            if not jvm.lucene("index.DirectoryReader").indexExists(directory):
                self._write(directory)
        self.reader = jvm.lucene("index.DirectoryReader").open(directory)

    def _write(self, directory: Any) -> None:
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
        writer = jvm.lucene("index.IndexWriter")(directory, config)
        try:
            for doc, text in enumerate(testbed.progress(self._texts(), "Indexing for Lucene", len(self.index))):
                contents.setStringValue(text)
                number.setLongValue(doc)
                writer.addDocument(document)
            writer.commit()
        finally:
            writer.close()

    def _texts(self) -> Iterator[str]:
        for start in range(0, len(self.index), _DOCS_AT_ONCE):
            vectors = self.index.vectors(np.arange(start, min(start + _DOCS_AT_ONCE, len(self.index))))
            for first, last in itertools.pairwise(vectors.offsets):
                yield " ".join(self.spellings[vectors.terms[first:last]].repeat(vectors.counts[first:last]))


def open_directory(folder: Path) -> Any:
    """Return a folder as Lucene's `Directory`."""
    return jvm.lucene("store.FSDirectory").open(jvm.java("java.io.File")(str(folder)).toPath())
