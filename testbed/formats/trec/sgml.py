"""TREC's documents and topics, in SGML that no XML parser takes: it has no root, bare ampersands, and unclosed tags.

One pass cuts the text into elements, and keeps each as a flat list with text at the even places and tags at the odd:
`<DOC>a<P>b</P></DOC>` is `["a", "p", "b", "/p", ""]`. With no tree, a stray tag spoils only its own element.
"""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from testbed.core.errors import InputError
from testbed.formats.opening.files import Input
from testbed.formats.opening.lines import Chunk, chunks
from testbed.formats.records.parsers import Parsed, Parser, parse_records

_TAG = re.compile(r"<(?:(/?[A-Za-z][\w.:-]*+)(\s[^<>=]*+=[^<>]*+)?\s*+/?|[!?][^<>]*+)>")
# In a crawled page these may never be closed, so they end with the document at the latest.
_COMMENT = r"--((?:[^<-]++|(?!-->|</doc>).)*+)(?:-->)?"
_CDATA = r"\[CDATA\[((?:[^<\]]++|(?!\]\]>|</doc>).)*+)(?:\]\]>)?"
_NOT_MARKUP = re.compile(f"<!(?:{_COMMENT}|{_CDATA})", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w.:-])([\w.:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ENTITY = re.compile(r"&(?:\w{2,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_TREC_ENTITIES = {"&hyph;": "-", "&blank;": " "}

_TITLE_TAGS = ("title", "headline", "hl", "head", "ttl", "ti", "doctitle")
_BODY_TAGS = ("", "text", "lp", "leadpara")
_HEADER_TAGS = ("docno", "docid", "id", "dochdr", "docoldno", "url", "urls", "date", "time", "author")
_HIDDEN_TAGS = ("script", "style")
_NOT_BODY_TAGS = (*_HEADER_TAGS, *_TITLE_TAGS, *_HIDDEN_TAGS)

_FIELD_OF_TAG = {"num": "id", "number": "id", "qid": "id", "query": "title", "desc": "description", "narr": "narrative"}
_FIELD_OF_TAG |= {"smry": "summary", "dom": "domain", "con": "concepts", "fac": "factors", "def": "definitions"}
_FIELD_OF_TAG |= {"time": "period", "querytime": "time"}  # in Tipster's topics, <time> is a factor, such as "current"
_LABEL = re.compile(
    r"(?i)(?:number|topic|title|description|narrative|summary|domain|(?:concept|factor|definition)(?:\(s\)|s)?) *[:：]"
    r"|(?:description|narrative) *\n"
)


@dataclass
class Element:
    """A document or a topic."""

    line: int
    attributes: dict[str, str]
    parts: list[str]

    def children(self) -> Iterator[tuple[str, bool, list[str]]]:
        """Yield each child's name, whether it is closed, and its parts. Text outside any has the name "".

        A child that is never closed ends at the next tag.
        """
        parts, at = self.parts, 1
        last = {parts[place]: place for place in range(1, len(parts), 2)}
        yield "", False, parts[:1]
        while at < len(parts):
            name = parts[at]
            if last.get("/" + name, 0) < at:
                yield "" if name.startswith("/") else name, False, parts[at + 1 : at + 2]
                at += 2
                continue
            end = at + 2
            while parts[end] != "/" + name:
                end += 2
            yield name, True, parts[at + 1 : end]
            at = end


def document_parsers(file: Input) -> Iterator[Parser]:
    """Yield a parser for each chunk of whole documents."""
    for chunk in chunks(file, _after_last_doc, "a document"):
        yield partial(_parse_elements, chunk, ("doc",), _document_fields)


def topic_parsers(file: Input) -> Iterator[Parser]:
    """Yield the one parser of a file of topics."""
    yield partial(_parse_elements, Chunk(file.read(), file.path, 1), ("top", "topic"), _topic_fields)


def _after_last_doc(data: bytes) -> int:
    start = data.lower().rfind(b"</doc>")
    return start + len("</doc>") if start >= 0 else 0


def _parse_elements(chunk: Chunk, names: tuple[str, ...], fields_of: Callable[[Element], dict[str, Any]]) -> Parsed:
    found = list(_elements(chunk, names))
    return parse_records(list(map(fields_of, found)), [element.line for element in found], chunk.path)


def _elements(chunk: Chunk, names: tuple[str, ...]) -> Iterator[Element]:
    text, path, line = chunk.text(), chunk.path, chunk.first
    text = _NOT_MARKUP.sub(lambda found: html.escape(found[2] or "") or " " + "\n" * found[0].count("\n"), text)
    current, closing, end, counted = None, "", 0, 0
    for tag in _TAG.finditer(text):
        name = (tag[1] or "!").lower()
        if current is not None:
            current.parts.append(text[end : tag.start()])
            if name == closing:
                yield current
                current = None
            elif name == closing[1:]:
                break
            else:
                current.parts.append(name if tag[1] else "/!")
        elif name in names or name.removeprefix("/") in names:
            line, counted = line + text.count("\n", counted, tag.start()), tag.start()
            if name not in names:
                raise InputError(f"<{tag[1]}> closes nothing", path, line)
            attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(tag[2] or "")}
            current, closing = Element(line, attributes, []), "/" + name
        end = tag.end()
    if current is not None:
        raise InputError(f"this <{closing[1:]}> has no <{closing}>; is the file cut short?", path, current.line)


def _text_in(parts: list[str]) -> str:
    """Return the text of some parts, without tags, scripts and styles, and with entities spelled out."""
    text = parts[0]
    if len(parts) > 1:
        text = " ".join([text, *(parts[at + 1] for at in range(1, len(parts), 2) if parts[at] not in _HIDDEN_TAGS)])
    if "&" in text:
        text = _ENTITY.sub(lambda found: _TREC_ENTITIES.get(found[0]) or html.unescape(found[0]), text)
    return text.strip()


def _document_fields(doc: Element) -> dict[str, str]:
    """Return a document's fields. Its text is in <TEXT>; without that, it is all but the id, title and headers."""
    children = [
        (name if closed else "", text)
        for name, closed, parts in doc.children()
        if (text := _text_in(parts)) or name == "text"
    ]
    fields: dict[str, list[str]] = {}
    for name, text in children:
        fields.setdefault(name, []).append(text)
    if "text" in fields:
        body = [text for name, text in children if name in _BODY_TAGS]
    else:
        body = [text for name, text in children if name not in _NOT_BODY_TAGS]
    record = doc.attributes | {name: "\n".join(texts) for name, texts in fields.items() if name not in ("", "html")}
    if titles := [text for name, text in children if name in _TITLE_TAGS] or _nested_title(doc):
        record["title"] = "\n".join(titles)
    ids = [record.pop(name) for name in ("id", "docno") if name in record] or [record.get("docid", "")]
    return record | {"id": ids[-1], "text": "\n".join(body)}


def _nested_title(doc: Element) -> list[str]:
    """Find the title of FBIS, which lies deep in a header."""
    tags = doc.parts[1::2]
    return [_text_in([doc.parts[2 * tags.index("ti") + 2]])] if "ti" in tags and "header" in tags else []


def _topic_fields(topic: Element) -> dict[str, Any]:
    """Return the fields of a TREC topic, each on one line and without its label."""
    fields: dict[str, Any] = {_FIELD_OF_TAG.get(name, name): value for name, value in topic.attributes.items()}
    children = [(tag, _text_in(parts)) for tag, _, parts in topic.children() if tag]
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
