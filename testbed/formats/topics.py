"""Topics: TREC's dialects, any table, and mappings."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from testbed.core.errors import InputError
from testbed.data.topic import Topic
from testbed.formats.cells.columns import shown, text_of, tidy_text
from testbed.formats.cells.names import Names, key_of, listed
from testbed.formats.cells.values import filled
from testbed.formats.opening.files import Input
from testbed.formats.opening.sniffing import format_of
from testbed.formats.records.parsers import Parser, records_of
from testbed.formats.tables.batches import Batch, table_parsers
from testbed.formats.tables.table import Table
from testbed.identity.sources import path_of

_TOPICS = Names(
    need=("id",),
    aliases={
        "id": ("_id", "qid", "query_id", "topic_id", "number", "num", "topic"),
        "text": ("query", "query_text", "question", "contents", "body"),
        "title": (),
        "description": ("desc",),
        "narrative": ("narr",),
        "time": ("querytime",),
    },
    bare=("id", "text"),
    layouts={rb"(?:\d+:[1-4]:.*(?:\n|\Z)){2}": ("id", "priority", "text")},  # the Million Query track of 2009
)


def read_topics(source: Any, fields: Sequence[str] | None = None, encoding: str = "utf-8") -> list[Topic]:
    """Read topics from TREC or SMART files, any table, a frame, records, or a mapping of id to text or to fields.

    `fields` chooses what is searched. The default is those of `title` and `text` that exist; `()` chooses nothing.
    """
    if isinstance(source, list | tuple) and source and all(isinstance(topic, Topic) for topic in source):
        topics = list(source)
        if len(ids := [topic.id for topic in topics]) != len(set(ids)):
            read_topics([{"id": topic_id, "text": ""} for topic_id in ids])  # which names the id and both places
    elif isinstance(source, Mapping) and _is_simple(source):
        topics = [Topic(topic_id, text, {"text": text}) for topic_id, text in source.items()]
    else:
        given = records_of(source.items()) if isinstance(source, Mapping) else source
        topics = _topics_of(Table.of(Batch.all_of(given, _TOPICS, encoding, _parsers_of_topics), _TOPICS, source))
        return with_text(topics, fields, source)
    return with_text(topics, fields or (), source)


def with_text(topics: Sequence[Topic], fields: Sequence[str] | None, source: Any = None) -> list[Topic]:
    """Return topics with these fields as their text. Errors name `source`, if that is a path.

    `()` leaves their text. None chooses those of `title` and `text` that exist, unless a topic has its text already.
    """
    if not fields and (fields is not None or any(topic.text for topic in topics)):
        return list(topics)
    present = {key_of(name): name for name in dict.fromkeys(name for topic in topics for name in topic.fields)}
    fields = fields or [name for name in ("title", "text") if name in present]
    fields = fields or ["description" if "description" in present else "title"]  # TREC-4 has no titles
    chosen = []
    for name in [fields] if isinstance(fields, str) else fields:
        titles = ["title"] if key_of(name) == "query" else []
        descriptions = ["description"] if key_of(name) == "question" else []
        keys = [key for key in (key_of(name), *titles, _TOPICS.standard_name(name), *descriptions) if key in present]
        if not keys:
            cause = f"no topic has the field {name!r}; the fields are {listed(present.values())}"
            raise InputError(cause, path_of(source))
        chosen.append(present[keys[0]])
    texts = ("\n".join(filter(None, map(_joined, map(topic.fields.get, chosen)))) for topic in topics)
    return [Topic(t.id, text, t.fields, t.time, t.last_id) for t, text in zip(topics, texts, strict=True)]


def _is_simple(topics: Mapping[Any, Any]) -> bool:
    """Say whether a mapping is of sound ids to texts, so that nothing is left to check or tidy."""
    if set(map(type, topics)) | set(map(type, topics.values())) != {str}:
        return False
    ids = " ".join(topics)
    return ids.split() == list(topics) and unicodedata.is_normalized("NFC", ids + " ".join(topics.values()))


def _parsers_of_topics(file: Input, names: Names) -> Iterator[Parser]:
    if (kind := format_of(file, "top|topic|query|question")) == "sgml":
        from testbed.formats.trec.topics import topic_parsers

        yield from topic_parsers(file)
    elif kind == "smart":
        from testbed.formats.smart import topic_parsers as query_parsers

        yield from query_parsers(file)
    elif kind == "json" or (kind == "jsonl" and _starts_with_a_mapping(file)):
        from testbed.formats.records.json_records import object_parsers, values_in

        values = values_in(file.text(), file.path)
        yield from object_parsers(((own, line) for value, line in values for own in _json_topics(value)), file.path)
    else:
        yield from table_parsers(file, names)


def _starts_with_a_mapping(file: Input) -> bool:
    """Say whether the first key of JSON Lines may be a topic's id."""
    key = re.search(rb'"(.*?)"', file.head)
    return not key or _is_mapping({key[1].decode(errors="replace"): None})


def _json_topics(value: Any) -> Iterable[Any]:
    """Return the topics of a JSON value: itself, unless it maps ids to topics."""
    return records_of(value.items()) if _is_mapping(value) else [value]


def _is_mapping(value: Any) -> bool:
    return isinstance(value, dict) and _TOPICS.known.isdisjoint(map(key_of, value))


def _topics_of(table: Table) -> list[Topic]:
    ids = table.keys("id", spaces=False).to_pylist()
    times = table.times("time") if "time" in table else np.full(len(table), np.nan)
    last_ids = filled(table.column("querytweettime")).to_pylist() if "querytweettime" in table else [None] * len(ids)
    topics, names = [], [name for name in table.data.column_names if name != "id"]
    columns = [_values(table.data[name]) for name in names]
    for row, (time, last, *values) in enumerate(zip(times.tolist(), last_ids, *columns, strict=True)):
        if last is not None and not (re.fullmatch(r"[0-9]{1,19}", last) and int(last) < 2**63):
            raise table.error(row, f"querytweettime must be the id of a post, not {shown(last)}")
        fields = {name: value for name, value in zip(names, values, strict=True) if value is not None}
        topics.append(Topic(ids[row], "", fields, None if time != time else time, None if last is None else int(last)))
    return topics


def _values(column: pa.ChunkedArray) -> list[Any]:
    values = column.to_pylist()
    return values if pa.types.is_primitive(column.type) else list(map(_composed, values))


def _composed(value: Any) -> Any:
    if isinstance(value, list):
        return [_composed(item) for item in value]
    return tidy_text(value) if isinstance(value, str) else value


def _joined(value: Any) -> str:
    return "\n".join(filter(None, map(_joined, value))) if isinstance(value, list) else text_of(value)
