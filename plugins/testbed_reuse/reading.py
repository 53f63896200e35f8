"""Read the articles and the posts of `testbed republished`."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from testbed import formats

_TABLE = re.compile(r"(?i)\.(csv|jsonl?|ndjson|js|parquet|xlsx)(\.\w+)?$")


def read_texts(source: str, rename: Mapping[str, str], encoding: str) -> tuple[list[str], pa.Array]:
    """Return the ids and the texts, each under its title, of a table, a collection of documents or one text file."""
    paths = formats.files_of(source)
    if len(paths) == 1 and (prose := formats.read_prose(source, encoding)):
        return list(prose), formats.strings(list(prose.values()))
    if rename or all(_TABLE.search(path.name) for path in paths):
        table = formats.read_posts(source, rename=rename, encoding=encoding)
    else:
        table = formats.read_posts(formats.read_documents(source, encoding))
    texts = table.text("text")
    if "title" in table:
        texts = pc.binary_join_element_wise(table.text("title"), texts, formats.strings(["\n"])[0])
    return table.ids.to_pylist(), texts
