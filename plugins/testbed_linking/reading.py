"""Read articles for `testbed link`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import testbed
from testbed import formats
from testbed_linking.parts import NAMES, part_of

_FIELDS = [*(name for names in NAMES.values() for name in names), "linked"]
_COLUMNS = {"id": ("_id", "article_id", "qid", "docno", "doc_id"), **dict.fromkeys(_FIELDS, ())}
_PLAIN_TEXT = re.compile(r"(?i)\.(txt|md)(\.\w+)?$")
_RECORDS = re.compile(
    r"""(?im)\s*(?:<(?:top|\?xml)|\{|\[\s*\{|[^\s]+\t|(?:.*[,;|\t])?"?(?:title|text)"?(?:[,;|\t]|\r?$))"""
)
"""The start of topics, of JSON or of a table, which may be saved as .txt too."""
_LONGEST_TITLE = 200


def read_articles(source: str, encoding: str) -> list[testbed.Topic]:
    """Read a table of articles, a topic file, or text files that hold an article each.

    The articles get no time: a topic sees no post from after its time, and posts come after the article.
    """
    paths = formats.files_of(source)
    texts = [formats.read_text(path, encoding=encoding) for path in paths if _PLAIN_TEXT.search(path.name)]
    if len(texts) == len(paths) and not any(map(_RECORDS.match, texts)):
        articles = _from_texts(paths, texts)
    else:
        articles = _from_records(source, encoding)
    if not any(part_of(article, "all") for article in articles):
        raise testbed.InputError("no article has a title, a lead or a text", source)
    return articles


def _from_texts(paths: Sequence[Path], texts: Sequence[str]) -> list[testbed.Topic]:
    """The first line is the title, if it is short. The id is the file's name, or its path where names repeat."""
    ids = [_PLAIN_TEXT.sub("", path.name) for path in paths]
    articles = []
    for name, text in zip(ids if len(set(ids)) == len(ids) else map(str, paths), texts, strict=True):
        title, _, body = text.strip().partition("\n")
        fields = {"title": title.strip("# \r"), "text": body} if len(title) <= _LONGEST_TITLE else {"text": text}
        articles.append(testbed.Topic(name, "", fields))
    return articles


def _from_records(source: str, encoding: str) -> list[testbed.Topic]:
    table = formats.read_table(source, aliases=_COLUMNS, empty=True, encoding=encoding)
    if not any(name in table for part in ("title", "lead", "body") for name in NAMES[part]):
        return [replace(topic, time=None, last_id=None) for topic in formats.read_topics(source, encoding=encoding)]
    ids = table.keys("id").to_pylist() if "id" in table else map(str, range(1, len(table) + 1))
    names = [name for name in _FIELDS if name in table]
    rows = zip(*(table.column(name).to_pylist() for name in names), strict=True)
    return [testbed.Topic(own, "", dict(zip(names, row, strict=True))) for own, row in zip(ids, rows, strict=True)]
