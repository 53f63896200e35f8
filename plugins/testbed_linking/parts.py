"""The parts of an article, found among a topic's fields."""

import json
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import testbed

Part = Literal["title", "lead", "body", "metadata", "all"]

NAMES = {
    "title": ("title", "headline"),
    "lead": ("lead", "lede", "standfirst", "summary", "abstract", "description"),
    "body": ("text", "body", "content", "contents", "full_text", "article_text", "maintext"),
    "metadata": ("metadata", "author", "authors", "byline", "keywords", "tags", "section", "category"),
}
"""The fields that make each part. Metadata is all of its fields; another part is the first one that has text."""


def part_of(topic: testbed.Topic, part: str) -> str:
    """Return the text of a part, which is empty if the article lacks it."""
    if part == "all":
        return "\n".join(filter(None, (part_of(topic, name) for name in NAMES)))
    fields = topic.fields or {"text": topic.text}
    texts = [text for name in NAMES[part] if (text := "\n".join(_texts_in(fields.get(name))))]
    return "\n".join(texts if part == "metadata" else texts[:1])


def linked_posts(topic: testbed.Topic) -> list[tuple[str, str]]:
    """Return the source and the text of each post in the field `linked`.

    That is a list of texts or of records with `source` and `text`, or a mapping of source to texts.
    """
    return list(_posts_in(topic.fields.get("linked"), ""))


def linked_text(topic: testbed.Topic, source: str | None = None) -> str:
    """Return the text of the linked posts: of one source, or of all."""
    return "\n".join(text for own, text in linked_posts(topic) if source in (None, own))


def sources_of(topics: Iterable[testbed.Topic]) -> list[str]:
    """Return the sources that linked posts name."""
    return sorted({source for topic in topics for source, _ in linked_posts(topic) if source})


def source_name(written: Any) -> str:
    """Return one spelling for the ways in which a source is typed."""
    return unicodedata.normalize("NFKC", str(written)).lower().strip(" \t.,;:")


def _posts_in(value: Any, source: Any) -> Iterator[tuple[str, str]]:
    value = _parsed(value)
    if isinstance(value, Mapping):
        record = {str(key).strip().lower(): item for key, item in value.items()}
        if "text" in record or "source" in record:
            yield from _posts_in(record.get("text"), record.get("source") or source)
        else:
            for name, posts in record.items():
                yield from _posts_in(posts, name)
    elif isinstance(value, list | tuple):
        for post in value:
            yield from _posts_in(post, source)
    elif value:
        yield source_name(source), str(value)


def _texts_in(value: Any) -> Iterator[str]:
    value = _parsed(value)
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
    elif value not in (None, ""):
        yield str(value)


def _parsed(value: Any) -> Any:
    """A table's cell holds a list of records as JSON."""
    if isinstance(value, str) and value.startswith(("[{", '["', '{"', "[]")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value
