"""Build an index, or find it in the cache."""

import contextvars
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from testbed.core import runtime
from testbed.core.errors import InputError, blame
from testbed.identity.artifacts import Artifact, artifact
from testbed.retrieval.corpus import TERMS, Corpus, read_corpus
from testbed.retrieval.index.encoding import check_fast_path
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.merge import merge
from testbed.retrieval.index.parts import Tape, count_part
from testbed.retrieval.tokenizer import DerivedTokenizer, Tokenizer

_BLOCKS_FOR_A_WORKER = 8
_PROBE = "The fox is not in New York.\nThe fox has 2 dens!"
_tapes = contextvars.ContextVar[list[Tape] | None]("tapes", default=None)  # an argument would be part of the key


def build_index(
    docs: Any,
    tokenizer: Any = "english",
    *,
    fields: Sequence[str] | None = None,
    encoding: str = "utf-8",
    skip_duplicates: bool = False,
    positions: bool = False,
) -> Index:
    """Index a `Corpus`, or anything that `read_corpus` takes, with its options.

    The index is kept in the cache, where the same documents, tokenizer and code find it again. If a method will
    ask for `positions`, saying so spares tokenizing the text a second time.
    """
    tokenizer = Tokenizer.of(tokenizer)
    corpus = (
        docs
        if isinstance(docs, Corpus)
        else read_corpus(docs, fields=fields, encoding=encoding, skip_duplicates=skip_duplicates)
    )
    if not corpus.searched:
        raise InputError(
            f"no document has the field 'title' or 'text'. Choose doc_fields from: {', '.join(corpus.fields)}."
        )
    if (importer := corpus._importer) is None and positions:
        return _with_tokens(corpus, tokenizer)
    if importer is None:
        return Index(_postings(corpus.artifact, tokenizer, corpus.searched), corpus, tokenizer)
    index = Index(_postings(corpus.artifact, _Lines(), [TERMS]), corpus, _Lines())
    with blame(importer):
        index.tokenizer = importer.tokenizer(index, None if tokenizer.name == "english" else tokenizer)
    return index


def text_index(index: Index) -> Index:
    """Return an index of the stored text. An imported one is not that: it has its terms' counts, in no order."""
    corpus, tokenizer = index.corpus, index.tokenizer
    if corpus._importer is None:
        return index
    if corpus.searched == [TERMS]:
        raise InputError("the imported index has no text, so the positions of its terms are unknown")
    return index.remember(
        Index, lambda: Index(_postings(corpus.artifact, tokenizer, corpus.searched), corpus, tokenizer)
    )


def _with_tokens(corpus: Corpus, tokenizer: Tokenizer) -> Index:
    """Return the usual index. If it is built now and here, it holds on to its tokens until they become positions."""
    with Tape() as tape:
        (context := contextvars.copy_context()).run(_tapes.set, [tape])
        index = Index(context.run(_postings, corpus.artifact, tokenizer, corpus.searched), corpus, tokenizer)
    index._tokens = tape.tokens if len(tape.tokens.offsets) > 1 else None
    return index


class _Lines(Tokenizer):
    """Takes the terms of an imported document as they are."""

    def tokenize(self, text: str) -> list[str]:
        return [term for term in text.split("\n") if term]


@artifact
def _postings(home: Path, stored: Artifact, tokenizer: Tokenizer, fields: Sequence[str]) -> None:
    tape = tapes.pop() if (tapes := _tapes.get()) else None  # a tokenizer may build an index of its own
    if tokenizer.by_word or isinstance(tokenizer, DerivedTokenizer) or runtime.cluster.get():
        check_fast_path(tokenizer, [_PROBE])  # which also shows what files the workers need
    corpus = Corpus(stored, None, fields)
    count, blocks = functools.partial(count_part, corpus, tokenizer, home), range(corpus._blocks)
    groups = [blocks[at : at + _BLOCKS_FOR_A_WORKER] for at in blocks[::_BLOCKS_FOR_A_WORKER]]
    merge(runtime.spread(count, groups) if runtime.cluster.get() else [count(blocks, tape)], corpus._origins, home)
