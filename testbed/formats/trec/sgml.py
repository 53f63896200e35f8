"""TREC's SGML, which no XML parser takes: it has no root, bare ampersands, and tags that are never closed."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from testbed.core.errors import InputError
from testbed.formats.opening.files import Input

_TAG = re.compile(r"<(?:(/?[A-Za-z][\w.:-]*+)(\s[^<>=]*+=[^<>]*+)?\s*+/?|[!?][^<>]*+)>")
# In a crawled page these may never be closed, so they end with the document at the latest.
_COMMENT = r"--((?:[^<-]++|(?!-->|</doc>).)*+)(?:-->)?"
_CDATA = r"\[CDATA\[((?:[^<\]]++|(?!\]\]>|</doc>).)*+)(?:\]\]>)?"
_NOT_MARKUP = re.compile(f"<!(?:{_COMMENT}|{_CDATA})", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w.:-])([\w.:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ENTITY = re.compile(r"&(?:\w{2,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_TREC_ENTITIES = {"&hyph;": "-", "&blank;": " "}


@dataclass
class Element:
    """A document or a topic. `parts` alternates between text and tags (`name` or `/name`, in lower case)."""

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


def has_elements(file: Input, names: str) -> bool:
    """Say whether a file is markup with elements of these names, given as alternatives of a pattern."""
    start = rb"(?im)^[ \t]*+(?:<[^<>\n]*+>[ \t]*+){0,3}?<(?:%b)[\s>]" % names.encode()
    top = file.head[: 1 << 16]
    found = re.search(start, top) if file.is_text and b"<" in top else None
    # Above the first element there may be markup or a title, but not the rows of a table.
    return bool(found and (top.lstrip().startswith(b"<") or not re.search(rb'["\t]', top[: found.start()])))


def elements(text: str, names: tuple[str, ...], path: Path, line: int = 1) -> Iterator[Element]:
    """Yield the elements of a text that have one of these names."""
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


def text_in(parts: list[str]) -> str:
    """Return the text of some parts, without tags, scripts and styles, and with entities spelled out."""
    if len(parts) == 1:
        text = parts[0]
    else:
        text = " ".join(
            parts[at] for at in range(0, len(parts), 2) if not at or parts[at - 1] not in ("script", "style")
        )
    if "&" in text:
        text = _ENTITY.sub(lambda found: _TREC_ENTITIES.get(found[0]) or html.unescape(found[0]), text)
    return text.strip()
