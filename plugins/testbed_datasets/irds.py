"""Write a dataset of ir_datasets (MacAvaney and others, SIGIR 2021) to the cache, as files like any others."""

import datetime
import difflib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import testbed

_PARTS = {"qrels": "qrels", "topics": "queries", "docs": "docs"}  # our keys, and theirs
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
    record = _judgment if part == "qrels" else _text
    for item in testbed.progress(getattr(dataset, f"{part}_iter")(), f"Reading the {part}"):
        yield f"{json.dumps(record(item), default=str)}\n".encode()


def _judgment(qrel: Any) -> dict[str, Any]:
    return {"topic": qrel.query_id, "doc": qrel.doc_id, "grade": qrel.relevance}


def _text(item: Any) -> dict[str, Any]:
    """Return a document's or a query's plain fields. `title` and `text` together are the dataset's default text."""
    (_, name), *others = item._asdict().items()
    fields = {key: value for key, value in others if isinstance(value, str | int | float | datetime.date)}
    if "tweet_time" in fields:  # TREC Microblog's limit on what a topic sees
        fields["querytweettime"] = fields.pop("tweet_time")
    if hasattr(item, "default_text"):
        text, title = item.default_text(), fields.get("title", "")
        if not text.startswith(title):
            fields["heading"] = fields.pop("title")
        fields["text"] = text.removeprefix(title).strip()
    return fields | {"id": name}
