"""Read articles for `testbed link`."""

from collections.abc import Mapping
from dataclasses import replace

import testbed
from testbed import formats
from testbed_linking.parts import NAMES, part_of

_FIELDS = [*(name for names in NAMES.values() for name in names), "linked"]
_COLUMNS = {"id": ("_id", "article_id", "qid", "docno", "doc_id"), **dict.fromkeys(_FIELDS, ())}
_LONGEST_TITLE = 200


def read_articles(source: str, encoding: str) -> list[testbed.Topic]:
    """Read a table of articles, a topic file, or text files that hold an article each.

    The articles get no time: a topic sees no post from after its time, and posts come after the article.
    """
    prose = formats.read_prose(source, encoding)
    articles = _from_texts(prose) if prose else _from_records(source, encoding)
    if not any(part_of(article, "all") for article in articles):
        raise testbed.InputError("no article has a title, a lead or a text", source)
    return articles


def _from_texts(texts: Mapping[str, str]) -> list[testbed.Topic]:
    """The first line is the title, if it is short."""
    articles = []
    for name, text in texts.items():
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
