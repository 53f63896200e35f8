"""Read the articles and the posts of `testbed republished`."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

import testbed
from testbed import formats

_TABLE = re.compile(r"(?i)\.(csv|jsonl?|ndjson|js|parquet|xlsx)(\.\w+)?$")
_PLAIN_TEXT = re.compile(r"(?i)\.(txt|md)(\.\w+)?$")
_RECORDS = re.compile(r"""(?im)\s*(?:<doc\b|\{\s*"|\[\s*\{|\S+\t|(?:.*[,;|\t])?"?text"?(?:[,;|\t]|\r?$))""")


def read_texts(source: str, rename: Mapping[str, str], encoding: str) -> tuple[list[str], pa.Array]:
    """Return the ids and the texts, each under its title, of a table, a collection of documents or one text file."""
    paths = formats.files_of(source)
    if len(paths) == 1 and _PLAIN_TEXT.search(paths[0].name):
        text = formats.read_text(paths[0], encoding=encoding)
        if not text.strip():
            raise testbed.InputError("it has no text", paths[0])
        if not _RECORDS.match(text):
            return [_PLAIN_TEXT.sub("", paths[0].name)], formats.strings([text])
    if rename or all(_TABLE.search(path.name) for path in paths):
        table = formats.read_posts(source, rename=rename, encoding=encoding)
    else:
        table = formats.read_posts(formats.read_documents(source, encoding))
    texts = table.text("text")
    if "title" in table:
        texts = pc.binary_join_element_wise(table.text("title"), texts, formats.strings(["\n"])[0])
    return table.ids.to_pylist(), texts
