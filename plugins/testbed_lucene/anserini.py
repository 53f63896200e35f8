"""Read an index that Anserini or Pyserini built with document vectors."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

import testbed
from testbed.formats import to_numpy
from testbed_lucene import jvm
from testbed_lucene.mirror import CONTENTS, open_directory
from testbed_lucene.tokenizer import LuceneTokenizer

log = logging.getLogger("testbed")
# Common words that Porter's stemmer, Krovetz's and none leave in three different forms.
_TELLING = """studies countries cities companies families activities properties policies theories stories parties bodies
    abilities difficulties communities categories varieties histories qualities frequencies energies libraries babies
    applies applied tried carried queries examples articles houses causes sources services increases changes
    uses""".split()
_INFLECTED = 0.04


class Anserini(testbed.Importer):
    """An index that Anserini or Pyserini built with `-storeDocvectors`. It needs the extra `lucene`."""

    def recognises(self, folder: Path) -> bool:
        return any(folder.glob("segments_*")) and any(folder.glob("_*.si"))

    def documents(self, folder: Path) -> Iterator[dict[str, Any]]:
        failure, records = jvm.failure(), _documents(folder)
        try:
            while True:
                with jvm.lock:
                    record = next(records, None)
                if record is None:
                    return
                yield record
        except failure as error:
            raise testbed.InputError(f"Lucene cannot read this index: {error.innermessage}", folder) from None

    def tokenizer(self, index: testbed.Index, asked: testbed.Tokenizer | None) -> testbed.Tokenizer:
        if asked is None:
            return _likely_tokenizer(index)
        if asked.name not in ("lucene", "whitespace"):
            raise testbed.Error(
                f"an Anserini index has its terms already, so the {asked} cannot apply. Name no tokenizer or, to say "
                "how the index was built, `lucene` or `whitespace`."
            )
        return asked

    def environment(self) -> Mapping[str, str]:
        return jvm.versions()


def _documents(folder: Path) -> Iterator[dict[str, Any]]:
    reader = jvm.lucene("index.DirectoryReader").open(open_directory(folder))
    field = jvm.lucene("index.FieldInfos").getMergedFieldInfos(reader).fieldInfo(CONTENTS)
    if field is None or not field.hasTermVectors():
        raise testbed.InputError("this index has no document vectors. Build it with -storeDocvectors.", folder)
    stored, vectors = reader.storedFields(), reader.termVectors()
    live, tools = jvm.lucene("index.MultiBits").getLiveDocs(reader), jvm.java("io.anserini.index.IndexReaderUtils")
    for number in range(reader.maxDoc()):
        if live is None or live.get(number):
            document = stored.document(number)
            if (name := document.get("id")) is None:
                raise testbed.InputError("this is not Anserini's index: a document has no field `id`", folder)
            counts = jvm.plain(tools.getDocumentVector(reader, name)) if vectors.get(number, CONTENTS) else {}
            yield _stored_fields(document) | {"id": name, "terms": counts}
    reader.close()


def _stored_fields(document: Any) -> dict[str, Any]:
    """Return what `-storeRaw` and `-storeContents` kept. The raw form of a JSON collection has all of its fields."""
    raw, contents = document.get("raw") or "", document.get(CONTENTS)
    try:
        fields = dict(json.loads(raw))
    except (ValueError, TypeError):
        fields = {CONTENTS: raw} if raw else {}
    return fields | ({} if contents is None else {CONTENTS: contents})


def _likely_tokenizer(index: testbed.Index) -> LuceneTokenizer:
    """An index does not record its analyser, but the forms that common words take in it show which it was."""

    def documents_with(terms: list[str]) -> int:
        return int(np.append(index.df, 0)[index.find_terms(terms)].sum())

    if pc.any(pc.match_substring_regex(index.terms, r"^[#@][\pL\d]")).as_py():  # other analysers drop these signs
        return LuceneTokenizer(tweets=True, stemmer="porter" if _is_stemmed(index) else "none")
    porter, krovetz = (
        documents_with(LuceneTokenizer.of({"stemmer": stemmer}).tokenize(" ".join(_TELLING)))
        for stemmer in ("porter", "krovetz")
    )
    whole = documents_with(_TELLING)
    stemmer = "porter" if porter >= max(krovetz, whole) else "none" if 5 * whole > krovetz else "krovetz"
    keeps = 20 * documents_with(["the"]) > len(index)
    if 100 * max(porter, krovetz, whole) < len(index):
        log.warning(
            "the Anserini index has too few English words to show how it was built. Anserini's default is assumed; "
            'name the analyser, such as tokenizer = { name = "lucene", language = "de" }.'
        )
        return LuceneTokenizer()
    return LuceneTokenizer.of({"stemmer": stemmer, "keep_stop_words": keeps})


def _is_stemmed(index: testbed.Index) -> bool:
    """Porter's stemmer leaves few words that end in a plural s or in -ing, and English has one in every eight or so."""
    plain, inflected = (
        to_numpy(pc.match_substring_regex(index.terms, form)) for form in ("^[a-z]+$", "^[a-z]{3,}([^su]s|ing)$")
    )
    return bool(index.cf[inflected].sum() < _INFLECTED * index.cf[plain].sum())
