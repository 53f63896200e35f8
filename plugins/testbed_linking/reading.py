"""Read articles for `testbed link`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import testbed
from testbed import formats
from testbed_linking.parts import NAMES, part_of

_FIELDS = [*(name for names in NAMES.values() for name in names), "linked"]
_COLUMNS = {"id": ("_id", "article_id", "qid", "docno", "doc_id"), **dict.fromkeys(_FIELDS, ())}
_LONGEST_TITLE = 200


def read_articles(
    source: Any, encoding: str, timezone: str | None = None
) -> tuple[list[testbed.Topic], formats.Provenance]:
    """Read a table or a frame of articles, a topic file, or texts that are an article each, in files or by id.

    The articles get no time: a topic sees no post from after its time, and posts come after the article.
    """
    given = source if isinstance(source, list | tuple) else [source]
    is_files = bool(given) and all(isinstance(own, str | os.PathLike) for own in given)
    texts = formats.read_prose(source, encoding) if is_files else source
    if isinstance(texts, Mapping) and all(isinstance(text, str) for text in texts.values()):
        articles, table = _from_texts(texts), formats.read_table({"id": list(texts)})
    else:
        articles, table = _from_records(source, encoding)
    if not any(part_of(article, "all") for article in articles):
        raise testbed.InputError("no article has a title, a lead or a text", source if is_files else None)
    return articles, formats.Provenance(table, timezone)


def _from_texts(texts: Mapping[str, str]) -> list[testbed.Topic]:
    """The first line is the title, if it is short."""
    articles = []
    for name, text in texts.items():
        title, _, body = text.strip().partition("\n")
        fields = {"title": title.strip("# \r"), "text": body} if len(title) <= _LONGEST_TITLE else {"text": text}
        articles.append(testbed.Topic(str(name), "", fields))
    return articles


def _from_records(source: Any, encoding: str) -> tuple[list[testbed.Topic], formats.Table]:
    table = formats.read_table(source, aliases=_COLUMNS, empty=True, encoding=encoding)
    if not any(name in table for part in ("title", "lead", "body") for name in NAMES[part]):
        topics = formats.read_topics(source, encoding=encoding)
        times = formats.read_table({"time": [topic.time for topic in topics]})
        return [replace(topic, time=None, last_id=None) for topic in topics], times
    ids = table.keys("id").to_pylist() if "id" in table else map(str, range(1, len(table) + 1))
    names = [name for name in _FIELDS if name in table]
    rows = zip(*(table.column(name).to_pylist() for name in names), strict=True)
    fields = (dict(zip(names, row, strict=True)) for row in rows)
    return [testbed.Topic(own, "", row) for own, row in zip(ids, fields, strict=True)], table
