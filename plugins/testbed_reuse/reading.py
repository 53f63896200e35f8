"""Read the articles and the posts of `testbed republished`."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from testbed import formats

_TABLE = re.compile(r"(?i)\.(csv|jsonl?|ndjson|js|parquet|xlsx)(\.\w+)?$")


def read_texts(source: Any, rename: Mapping[str, str], encoding: str, timezone: str | None = None) -> formats.Posts:
    """Read a table, a frame, documents, a mapping of id to text, or one text file. A title opens its text."""
    given = source if isinstance(source, list | tuple) else [source]
    if given and all(isinstance(own, str | os.PathLike) for own in given):
        paths = formats.files_of(source)
        if len(paths) == 1 and (prose := formats.read_prose(source, encoding)):
            source, rename = prose, {}
        elif not rename and not all(_TABLE.search(path.name) for path in paths):
            source = formats.read_documents(source, encoding)
    if isinstance(source, Mapping) and all(isinstance(text, str) for text in source.values()):
        source = {"id": list(source), "text": list(source.values())}
    table = formats.read_posts(source, rename=rename, timezone=timezone, encoding=encoding, titles=False)
    if "title" in table:
        texts = pc.binary_join_element_wise(table.text("title"), table.text("text"), formats.strings(["\n"])[0])
        table = replace(table, data=table.data.set_column(table.columns.index("text"), "text", texts))
    return table.without_repeats()
