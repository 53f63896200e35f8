"""Topics: TREC's dialects, any table, and mappings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from testbed.core.errors import InputError
from testbed.data.topic import Topic
from testbed.formats.cells.columns import shown, text_of, tidy_text
from testbed.formats.cells.names import Names, key_of, listed
from testbed.formats.cells.values import filled
from testbed.formats.opening.files import Input, files_of, names_files, path_of
from testbed.formats.records.json_records import is_json, values_in
from testbed.formats.tables.batches import Batch, batched, blocks_of, parsers
from testbed.formats.tables.table import Table
from testbed.formats.trec.sgml import Element, elements, has_elements, text_in

NAMES = Names(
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
)
_FIELD_OF_TAG = {"num": "id", "number": "id", "qid": "id", "query": "title", "desc": "description", "narr": "narrative"}
_FIELD_OF_TAG |= {"smry": "summary", "dom": "domain", "con": "concepts", "fac": "factors", "def": "definitions"}
_FIELD_OF_TAG |= {"time": "period", "querytime": "time"}  # in Tipster's topics, <time> is a factor, such as "current"
_LABEL = re.compile(
    r"(?i)(?:number|topic|title|description|narrative|summary|domain|(?:concept|factor|definition)(?:\(s\)|s)?) *[:：]"
    r"|(?:description|narrative) *\n"
)


def read_topics(source: Any, fields: Sequence[str] | None = None, encoding: str = "utf-8") -> list[Topic]:
    """Read topics from TREC files, any table, a frame, records, or a mapping of id to text or to fields.

    `fields` chooses what is searched. The default is those of `title` and `text` that exist; `()` chooses nothing.
    """
    if isinstance(source, list | tuple) and source and all(isinstance(topic, Topic) for topic in source):
        topics = list(source)
        if len(ids := [topic.id for topic in topics]) != len(set(ids)):
            read_topics([{"id": topic_id, "text": ""} for topic_id in ids])  # which names the id and both places
    elif isinstance(source, Mapping) and _is_simple(source):
        topics = [Topic(topic_id, text, {"text": text}) for topic_id, text in source.items()]
    else:
        topics = _topics_of(Table.of(_blocks(source, encoding), NAMES, source))
        present = {name for topic in topics for name in topic.fields}
        if fields is None:
            fields = [name for name in ("title", "text") if name in present] or ["title"]
    return _with_text(topics, fields, source) if fields else topics


def _is_simple(topics: Mapping[Any, Any]) -> bool:
    """Say whether a mapping is of sound ids to texts, so that nothing is left to check or tidy."""
    if set(map(type, topics)) | set(map(type, topics.values())) != {str}:
        return False
    ids = " ".join(topics)
    return ids.split() == list(topics) and unicodedata.is_normalized("NFC", ids + " ".join(topics.values()))


def _blocks(source: Any, encoding: str) -> Iterator[Batch]:
    if not names_files(source):
        yield from blocks_of(_records_of(source) if isinstance(source, Mapping) else source, NAMES, encoding)
        return
    for path in files_of(source):
        file = Input(path, encoding)
        if has_elements(file, "top|topic"):
            found = elements(file.text(), ("top", "topic"), path)
            parts = batched(((_fields_of(topic), topic.line) for topic in found), path)
        elif is_json(file):
            parts = batched(_json_topics(file), path)
        else:
            parts = parsers(file, NAMES)
        yield from (Batch(path, NAMES, parse) for parse in parts)


def _records_of(topics: Mapping[Any, Any]) -> list[dict[str, Any]]:
    return [{**(own if isinstance(own, Mapping) else {"text": own}), "id": key} for key, own in topics.items()]


def _json_topics(file: Input) -> Iterator[tuple[Any, int]]:
    """Yield the records of a JSON file, which may also map ids to topics."""
    for value, line in values_in(file.text(), file.path):
        is_mapping = isinstance(value, dict) and NAMES.known.isdisjoint(map(key_of, value))
        yield from ((record, line) for record in (_records_of(value) if is_mapping else [value]))


def _fields_of(topic: Element) -> dict[str, Any]:
    """Return the fields of a TREC topic, each on one line and without its label."""
    fields: dict[str, Any] = {_FIELD_OF_TAG.get(name, name): value for name, value in topic.attributes.items()}
    children = [(tag, text_in(parts)) for tag, _, parts in topic.children() if tag]
    has_title = any(tag == "title" for tag, _ in children)
    for tag, text in children:
        name = tag if tag == "query" and has_title else _FIELD_OF_TAG.get(tag, tag)
        label = _LABEL.match(text)
        text = " ".join(text[label.end() if label else 0 :].split())
        if name == "subtopic":
            fields.setdefault("subtopics", []).append(text)
        else:
            fields[name] = f"{fields[name]} {text}" if name in fields and fields[name] != text else text
    return fields


def _topics_of(table: Table) -> list[Topic]:
    ids = table.keys("id", spaces=False).to_pylist()
    times = table.times("time") if "time" in table else np.full(len(table), np.nan)
    last_ids = filled(table.column("querytweettime")).to_pylist() if "querytweettime" in table else [None] * len(ids)
    topics = []
    for row, (record, time, last) in enumerate(zip(table.data.to_pylist(), times.tolist(), last_ids, strict=True)):
        if last is not None and not (re.fullmatch(r"[0-9]{1,19}", last) and int(last) < 2**63):
            raise table.error(row, f"querytweettime must be the id of a post, not {shown(last)}")
        fields = {name: _composed(value) for name, value in record.items() if value is not None and name != "id"}
        topics.append(Topic(ids[row], "", fields, None if time != time else time, None if last is None else int(last)))
    return topics


def _composed(value: Any) -> Any:
    if isinstance(value, list):
        return [_composed(item) for item in value]
    return tidy_text(value) if isinstance(value, str) else value


def _with_text(topics: list[Topic], fields: Sequence[str], source: Any) -> list[Topic]:
    """Return the topics with these fields as their text."""
    present = {key_of(name): name for name in dict.fromkeys(name for topic in topics for name in topic.fields)}
    chosen = []
    for name in [fields] if isinstance(fields, str) else fields:
        titles = ["title"] if key_of(name) == "query" else []
        keys = [key for key in (key_of(name), *titles, NAMES.standard_name(name)) if key in present]
        if not keys:
            cause = f"no topic has the field {name!r}; the fields are {listed(present.values())}"
            raise InputError(cause, path_of(source))
        chosen.append(present[keys[0]])
    return [replace(topic, text=_joined([topic.fields.get(name) for name in chosen])) for topic in topics]


def _joined(value: Any) -> str:
    return "\n".join(filter(None, map(_joined, value))) if isinstance(value, list) else text_of(value)
