"""Write a dataset of ir_datasets (MacAvaney and others, SIGIR 2021) to the cache, as files like any others."""

import datetime
import difflib
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import testbed

_PARTS = {"qrels": "qrels", "topics": "queries", "docs": "docs"}  # our keys, and theirs
_NO_TEXT = re.compile(r"(?:.*_)?(?:id|url|doi|date|time|phash|lang|language|type|xml|html)|marked_up_doc")
_open: dict[tuple[str, str], testbed.Artifact] = {}  # which keeps their files from `gc`


def files(name: str) -> dict[str, Path]:
    """Return a file for each of the dataset's documents, topics and judgments. ir_datasets downloads what it lacks."""
    try:
        import ir_datasets
    except ModuleNotFoundError:
        raise testbed.Error(
            "irds: needs the extra `datasets`. In the project's folder, use `uv run --extra datasets testbed ...` or "
            '`pip install ".[datasets]"`.'
        ) from None
    try:
        dataset = ir_datasets.load(name)
    except KeyError:
        alike = difflib.get_close_matches(name, list(ir_datasets.registry))
        hint = f" Did you mean {' or '.join(alike)}?" if alike else ""
        raise testbed.Error(f"ir_datasets has no dataset {name!r}.{hint}") from None
    found = {}
    for key, part in _PARTS.items():
        if dataset.has(part):
            # Only the library's own datasets have metadata. One that a user registers may have changed since.
            source = ir_datasets.parent_id(name, part) if dataset.metadata().get(part) else name
            _open[source, part] = _write(source, key, "" if dataset.metadata().get(part) else _digest(dataset, part))
            found[key] = _open[source, part].folder / f"{key}.jsonl"
    return found


@testbed.artifact
def _write(folder: Path, name: str, key: str, content: str) -> None:
    import ir_datasets

    with (folder / f"{key}.jsonl").open("wb") as stream, testbed.unobserved():  # its downloads do not count
        stream.writelines(_lines(ir_datasets.load(name), _PARTS[key]))


def _digest(dataset: Any, part: str) -> str:
    hashed = hashlib.sha256()
    for line in _lines(dataset, part):
        hashed.update(line)
    return hashed.hexdigest()


def _lines(dataset: Any, part: str) -> Iterator[bytes]:
    record = {"qrels": _judgment, "queries": _query, "docs": _document}[part]
    for item in testbed.progress(getattr(dataset, f"{part}_iter")(), f"Reading the {part}"):
        yield f"{json.dumps(record(item), default=str)}\n".encode()


def _judgment(qrel: Any) -> dict[str, Any]:
    return {"topic": qrel.query_id, "doc": qrel.doc_id, "grade": qrel.relevance}


def _document(doc: Any) -> dict[str, Any]:
    """Return a document's fields. A kind that has no default text gets each of its fields of text once."""
    if hasattr(doc, "default_text"):
        return _record(doc, doc.default_text())
    texts = [
        text
        for key, value in list(doc._asdict().items())[1:]
        for text in (value if isinstance(value, list | tuple) else [value])
        if isinstance(text, str) and not _NO_TEXT.fullmatch(key)
    ]
    title = getattr(doc, "title", None) or ""
    return _record(doc, "\n".join(dict.fromkeys([title, *texts])))


def _query(query: Any) -> dict[str, Any]:
    fields = _record(query, query.default_text() if hasattr(query, "default_text") else None)
    if "tweet_time" in fields:  # TREC Microblog's limit on what a topic sees
        fields["querytweettime"] = fields.pop("tweet_time")
    return fields


def _record(item: Any, text: str | None) -> dict[str, Any]:
    """Return an item's plain fields, such that `title` and `text` together are this text."""
    (_, name), *others = item._asdict().items()
    fields = {key: value for key, value in others if isinstance(value, str | int | float | datetime.date)}
    if text is not None:
        if "headline" in fields:  # which the readers take for the title
            fields.setdefault("title", fields["headline"])
        title = str(fields.get("title", ""))
        if text.startswith(title) and not text[len(title) :][:1].strip():
            text = text.removeprefix(title)
        elif title:
            fields["heading"], fields["title"] = title, ""
        fields["text"] = text.strip()
    return fields | {"id": name}
