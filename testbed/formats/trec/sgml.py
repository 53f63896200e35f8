"""TREC's documents, in SGML that no XML parser takes: it has no root, bare ampersands, and unclosed tags.

One pass cuts the text into elements, and keeps each as a flat list with text at the even places and tags at the odd:
`<DOC>a<P>b</P></DOC>` is `["a", "p", "b", "/p", ""]`. With no tree, a stray tag spoils only its own element.
Web pages are no SGML, so before that pass each is replaced by its visible text.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from testbed.core.errors import InputError
from testbed.formats.opening.files import Input
from testbed.formats.opening.lines import Chunk, chunks
from testbed.formats.records.parsers import Parsed, Parser, parse_records

_TAG = re.compile(r"<(?:(/?[A-Za-z][\w.:-]*+)(\s[^<>=]*+=[^<>]*+)?\s*+/?|[!?][^<>]*+)>")
# These may never be closed, so they end with the document at the latest.
_COMMENT = r"--((?:[^<-]++|(?!-->|</doc>).)*+)(?:-->)?"
_CDATA = r"\[CDATA\[((?:[^<\]]++|(?!\]\]>|</doc>).)*+)(?:\]\]>)?"
_NOT_MARKUP = re.compile(f"<!(?:{_COMMENT}|{_CDATA})", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w.:-])([\w.:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ENTITY = re.compile(r"&(?:\w{2,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_TREC_ENTITIES = {"&hyph;": "-", "&blank;": " "}

_TITLE_TAGS = ("title", "headline", "hl", "head", "ttl", "ti", "doctitle")
_BODY_TAGS = ("", "text", "lp", "leadpara")
_HEADER_TAGS = ("docno", "docid", "id", "dochdr", "docoldno", "url", "urls", "date", "time", "author")

_DOCUMENT = re.compile(r"(?i)<doc[\s>](?:[^<]++|<(?!/doc>|doc>\s*<docno>))*+")
_HTML = re.compile(
    r"(?i)<(?:/dochdr|!doctype html|html|div|span|font|tr|td|li|br|hr|input|meta|a href|img|script|style|svg)\b[^<>]*>"
)
_MS_MARCO = re.compile(r"(?s)(<DOCNO>D\d+</DOCNO>\n)<TEXT>\n(http[^\n]*)\n([^\n]*)\n(.*?)</TEXT>(?=\n</DOC>)")
# Where a document has its page: after the crawler's header, in <TEXT>, in <html>, or else after the plain fields.
_PAGES = [
    re.compile(f"(?is){pattern}")
    for pattern in (
        r"</dochdr>(?P<page>.*)",
        r"\A(?:(?!<html|<svg).)*?<text>(?P<page>.*)</text>",
        r"(?P<page>(?:<!doctype html|<html[\s>])(?:.*</html>(?=\s*<)|.*))",
        r"\A<[^>]*>(?:\s*<(?!script|style)(?P<tag>\w+)>[^<]*</(?P=tag)>)*(?P<page>.*)",
    )
]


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
        yield partial(_parse, chunk)


def _after_last_doc(data: bytes) -> int:
    start = data.lower().rfind(b"</doc>")
    return start + len("</doc>") if start >= 0 else 0


def _parse(chunk: Chunk) -> Parsed:
    text = _MS_MARCO.sub(_with_plain_text, chunk.text())
    if _HTML.search(text):
        text = _DOCUMENT.sub(partial(_with_visible_text, chunk), text)
    found = list(elements(text, chunk, ("doc",)))
    return parse_records(list(map(_document_fields, found)), [doc.line for doc in found], chunk.path)


def _with_plain_text(doc: re.Match[str]) -> str:
    """MS MARCO's <TEXT> is a line with the address, one with the title, and then text in which no tag is markup."""
    return "{}\n<url>{}</url>\n<title>{}</title>\n<text>{}</text>".format(doc[1], *map(html.escape, doc.groups()[1:]))


def _with_visible_text(chunk: Chunk, found: re.Match[str]) -> str:
    """Return a document with the title and text of its page, if it has one, on as many lines as before."""
    doc = found[0]
    if not _HTML.search(doc) or not (page := next(filter(None, (own.search(doc) for own in _PAGES)), None)):
        return doc
    from testbed.formats.pages import page_fields

    try:
        title, text = map(html.escape, page_fields(page["page"]).values())
    except InputError as error:
        raise InputError(error.cause, chunk.path, chunk.first + found.string.count("\n", 0, found.start())) from None
    before, after = doc[: page.start("page")], doc[page.end("page") :]
    return before + text + "\n" * page["page"].count("\n") + f"{after}<title>{title}</title>"


def elements(text: str, chunk: Chunk, names: tuple[str, ...], forgiving: bool = False) -> Iterator[Element]:
    """Yield the elements with these names. If `forgiving`, an end tag may be missing or doubled."""
    path, line = chunk.path, chunk.first
    text = _NOT_MARKUP.sub(lambda found: html.escape(found[2] or "") or " " + "\n" * found[0].count("\n"), text)
    current, closing, end, counted, after = None, "", 0, 0, 0
    for tag in _TAG.finditer(text):
        name = (tag[1] or "!").lower()
        if current is not None:
            current.parts.append(text[end : tag.start()])
            if name == closing or (forgiving and name in (closing[1:], "/topics", "/queries")):
                yield current
                current, after = None, tag.end()
            elif name == closing[1:]:
                break
            else:
                current.parts.append(name if tag[1] else "/!")
        if current is None and name.removeprefix("/") in names:
            line, counted = line + text.count("\n", counted, tag.start()), tag.start()
            if name in names:
                attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(tag[2] or "")}
                current, closing = Element(line, attributes, []), "/" + name
            elif after != tag.end() and (not forgiving or text[after : tag.start()].strip()):
                raise InputError(f"<{tag[1]}> closes nothing", path, line)
        end = tag.end()
    if current is not None:
        raise InputError(f"this <{closing[1:]}> has no <{closing}>; is the file cut short?", path, current.line)


def text_in(parts: list[str]) -> str:
    """Return the text of some parts, without tags, and with entities spelled out."""
    text = " ".join(parts[::2])
    if "&" in text:
        text = _ENTITY.sub(lambda found: _TREC_ENTITIES.get(found[0]) or html.unescape(found[0]), text)
    return text.strip()


def _document_fields(doc: Element) -> dict[str, str]:
    """Return a document's fields. Its text is in <TEXT>; without that, it is all but the id, title and headers."""
    children = [
        (name if closed else "", text)
        for name, closed, parts in doc.children()
        if (text := text_in(parts)) or name == "text"
    ]
    fields: dict[str, list[str]] = {}
    for name, text in children:
        fields.setdefault(name, []).append(text)
    if "text" in fields:
        body = [text for name, text in children if name in _BODY_TAGS]
    else:
        body = [text for name, text in children if name not in _HEADER_TAGS + _TITLE_TAGS]
    record = doc.attributes | {name: "\n".join(texts) for name, texts in fields.items() if name}
    if titles := [text for name, text in children if name in _TITLE_TAGS] or _nested_title(doc):
        record["title"] = "\n".join(titles)
    ids = [record.pop(name) for name in ("id", "docno") if name in record] or [record.get("docid", "")]
    return record | {"id": ids[-1], "text": "\n".join(body)}


def _nested_title(doc: Element) -> list[str]:
    """Find the title of FBIS, which lies deep in a header."""
    tags = doc.parts[1::2]
    return [text_in([doc.parts[2 * tags.index("ti") + 2]])] if "ti" in tags and "header" in tags else []
