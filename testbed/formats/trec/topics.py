"""Topics in the SGML and XML of TREC, CLEF, NTCIR and FIRE. They were typed by hand, so tags are often missing."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from testbed.formats.opening.files import Input
from testbed.formats.opening.lines import Chunk
from testbed.formats.records.parsers import Parsed, Parser, parse_records
from testbed.formats.trec.sgml import Element, elements, text_in

_FIELD_OF_TAG = dict.fromkeys(("num", "number", "qid", "identifier"), "id")
_FIELD_OF_TAG |= {"query": "title", "content": "title", "q": "title", "desc": "description", "narr": "narrative"}
_FIELD_OF_TAG |= {"smry": "summary", "dom": "domain", "con": "concepts", "conc": "concepts", "fac": "factors"}
_FIELD_OF_TAG |= {"def": "definitions", "querytime": "time", "time": "period"}  # Tipster's <time> is such as "current"
_LABEL = re.compile(
    r"(?i)(?:number|topic|title|description|narrative|summary|domain|(?:concept|factor|definition)(?:\(s\)|s)?) *[:：]"
    r"|(?:description|narrative) *\n"
)
_IN_LANGUAGE = re.compile(r"""(?i)<(title|desc|narr|narrative|question) lang=["']?(\w+)["']?>""")
_TRANSLATED = re.compile(r"(?:([a-z]{1,3})-(?=title|desc|narr|question))?(.*)")


def topic_parsers(file: Input) -> Iterator[Parser]:
    """Yield the one parser of a file of topics."""
    yield partial(_parse, Chunk(file.read(), file.path, 1))


def _parse(chunk: Chunk) -> Parsed:
    text = _IN_LANGUAGE.sub(r"<\2-\1>", chunk.text())  # as CLEF writes it: <EN-title>
    text = re.sub(r"(?i)</?(?:b|i|u|em)>", "", text)  # which would end a field that has no closing tag
    outer = re.search(r"(?i)<(top|topic|query|question)[\s>]", text)
    names = (outer[1].lower(),) if outer and outer[1][0] in "qQ" else ("top", "topic")
    found = [topic for topic in elements(text, chunk, names, forgiving=True) if "".join(topic.parts).strip()]
    return parse_records(list(map(_fields, found)), [topic.line for topic in found], chunk.path)


def _fields(topic: Element) -> dict[str, Any]:
    """Return a topic's fields, each on one line and without its label. Translations get names such as `title_en`."""
    fields: dict[str, Any] = {
        "id" if name == "q" else _FIELD_OF_TAG.get(name, name): value for name, value in topic.attributes.items()
    }
    tagged = [(tag, text_in(parts)) for tag, _, parts in topic.children() if tag] or [("text", text_in(topic.parts))]
    children = [(*_TRANSLATED.findall(tag)[0], text) for tag, text in tagged]
    versions = Counter(tag for _, tag in {child[:2] for child in children})
    own_names = {"query", "content", "q"} if "title" in versions else ()
    for language, tag, text in children:
        name = tag if tag in own_names else _FIELD_OF_TAG.get(tag, tag)
        if (
            name == "question"
            and versions.keys() & {"query", "title"}
            and not versions.keys() & {"desc", "description"}
        ):
            name = "description"  # as in TREC-COVID
        name += f"_{language}" if language and versions[tag] > 1 else ""
        label = _LABEL.match(text)
        text = " ".join(text[label.end() if label else 0 :].split())
        if name == "subtopic":
            fields.setdefault("subtopics", []).append(text)
        else:
            fields[name] = f"{fields[name]} {text}".strip() if fields.get(name, text) != text else text
    return fields
