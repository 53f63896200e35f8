"""Whether documents keep their text in a field that is not searched by default, such as `abstract`.

Such a field has more words that the title and text lack than those two have in all. So a copy of the text, or its raw
markup, does not count. Nor do links and codes, nor, beside a text, anything shorter than a paragraph.
"""

import re

import numpy as np
import pyarrow as pa

from testbed.data.arrays import to_arrow
from testbed.formats.cells.columns import as_text, is_list, is_text, lengths

_SAMPLE = 30  # documents of a batch, of those with a text and again of those without
_PHRASE, _PARAGRAPH = 16, 200  # bytes of words in a document
_NO_PROSE = {"id", "title", "text", "vector", "dochdr", "headings", "citations", "author", "authors", "url", "urls"}
_NO_WORDS = re.compile(r"<[^<>]*>|(?<![!-~])(?:[!-~]{30,}|[!-~]*(?:://|[\d_@])[!-~]*)")


def unsearched_field(documents: pa.Table) -> str | None:
    """Return the name of such a field in a batch of documents, if there is one."""
    kinds = {field.name: field.type.value_type if is_list(field.type) else field.type for field in documents.schema}
    names = [name for name in kinds if name not in _NO_PROSE and (is_text(kinds[name]) or kinds[name].num_fields)]
    if not names or not len(documents):
        return None
    has_text = lengths(as_text(documents["text"])) > 0 if "text" in kinds else np.zeros(len(documents), bool)
    for rows in filter(len, (np.flatnonzero(~has_text), np.flatnonzero(has_text))):
        sample = documents.take(to_arrow(rows[:: -(-len(rows) // _SAMPLE)])).to_pylist()
        searched = [_words([doc.get("title"), doc.get("text")]) for doc in sample]
        least = max(sum(map(_size, searched)), len(sample) * (_PARAGRAPH if has_text.any() else _PHRASE))
        lost = dict.fromkeys(names, 0)
        for doc, words in zip(sample, map(set, searched), strict=True):
            for name in names:
                if not (doc.get("text") and str(doc[name]).lstrip().startswith(("<", "{", "[{"))):  # source, or data
                    lost[name] += _size([word for word in _words(doc[name]) if word not in words])
        if lost[longest := max(names, key=lost.__getitem__)] > least:
            return longest
    return None


def _words(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [word for item in (value.values() if isinstance(value, dict) else value) for word in _words(item)]
    return re.findall(r"[^\W\d_]+", _NO_WORDS.sub(" ", value[:20_000]).lower()) if isinstance(value, str) else []


def _size(words: list[str]) -> int:
    return len("".join(words).encode())
