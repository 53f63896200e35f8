"""The SMART collections (Cranfield, CISI, CACM, MED): `.I 7` starts a record, and a line such as `.T` a field."""

import logging
import re
from collections.abc import Iterator
from functools import partial

from testbed.formats.opening.files import Input
from testbed.formats.opening.lines import Chunk, chunks
from testbed.formats.records.parsers import Parsed, Parser, parse_records

_RECORD = re.compile(r"(?m)^\.I(?![^ \t\n])(.*)")
_FIELD = re.compile(r"(?m)^\.([A-Z])[ \t]*$")
_DOCUMENT = {"T": "title", "W": "text", "A": "author", "B": "source", "K": "keywords", "C": "categories"}
_DOCUMENT |= {"N": "note", "X": "citations"}
_TOPIC = _DOCUMENT | {"T": "heading"}  # the title of the paper that a query was taken from
_CRANFIELD = ["001", "002", "004", "008"]


def document_parsers(file: Input) -> Iterator[Parser]:
    """Yield a parser for each chunk of whole documents."""
    for chunk in chunks(file, lambda data: data.rfind(b"\n.I ") + 1, "a document"):
        yield partial(_parse, chunk, _DOCUMENT)


def topic_parsers(file: Input) -> Iterator[Parser]:
    """Yield the one parser of a file of queries."""
    yield partial(_parse, Chunk(file.read(), file.path, 1), _TOPIC)


def _parse(chunk: Chunk, names: dict[str, str]) -> Parsed:
    above, *parts = _RECORD.split(chunk.text().rstrip("\x1a\n"))
    records, lines, line = [], [], chunk.first + above.count("\n")
    for number, body in zip(parts[::2], parts[1::2], strict=True):
        record, fields = {"id": number.strip()}, ["W", *_FIELD.split(body)]
        for letter, text in zip(fields[::2], fields[1::2], strict=True):
            name = names.get(letter, letter)
            record[name] = " ".join([*record.get(name, "").split(), *text.split()])
        if record != {"id": "0", "text": ""}:  # which ends CACM's queries
            records.append(record)
            lines.append(line)
        line += body.count("\n")
    if names is _TOPIC and len(records) > 2 and [own["id"] for own in records[:4]] == _CRANFIELD[: len(records)]:
        logging.getLogger("testbed").info(
            "%s: Cranfield's topics are numbered by position, as its qrels are", chunk.path
        )
        records = [own | {"id": str(place), "written_id": own["id"]} for place, own in enumerate(records, 1)]
    return parse_records(records, lines, chunk.path)
