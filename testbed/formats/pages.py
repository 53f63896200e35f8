"""The title and the visible text of a web page, by Lexbor, which parses HTML as browsers do."""

import re
from collections import Counter
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from testbed.core.errors import InputError
from testbed.formats.cells.columns import shown
from testbed.formats.opening import limits

# Any tag but these ends a word. The space goes in before parsing, which drops misplaced tags such as a stray <td>.
_INLINE = "a|abbr|b|big|code|em|font|i|mark|nobr|s|small|span|strike|strong|sub|sup|tt|u|wbr"
_ENDS_WORD = re.compile(rf"<(?!/?(?:{_INLINE})[\s/>])(?=/?[a-z])", re.IGNORECASE)
_UNSEEN = "script, style, template, noscript, noframes, noembed, iframe, svg title, svg desc, svg metadata, [hidden]"
# A parser opens each of these again in every paragraph until it is closed, but not one whose name it does not know.
_FORMATTING = re.compile(r"(?i)<(/?)(?=(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>])")
_NEED_NO_END = (
    "a|area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|param|source|tbody|td|th|tr|wbr|"
    "circle|ellipse|line|path|polygon|polyline|rect|stop|use"
)
_NESTING = re.compile(rf"(?i)<(/?)(?!(?:{_NEED_NO_END})[\s/>])([a-z][\w:-]*+)[\s/>]")


def parse_html(html: str, path: Path | None = None) -> LexborHTMLParser:
    """Parse a page. Each tag takes time for every element that is open around it, so their number has a limit."""
    depth, opened = 0, Counter[str]()
    for closes, name in _NESTING.findall(html.lower()) if html.count("<") > limits.OPEN_ELEMENTS else ():
        step = -min(1, opened[name]) if closes else 1
        opened[name] += step
        if (depth := depth + step) > limits.OPEN_ELEMENTS:
            cause = f"HTML may have at most {limits.OPEN_ELEMENTS:,} elements open at once"
            raise InputError(f"{cause}, and this has more: {shown(html.strip())}", path)
    return LexborHTMLParser(_FORMATTING.sub(r"<\1x-", html))


def page_fields(html: str, path: Path | None = None) -> dict[str, str]:
    """Return a page's `title` and `text`, each on one line."""
    page = parse_html(_ENDS_WORD.sub(" <", html), path)
    for node in reversed(page.css(_UNSEEN)):
        if node.tag not in ("html", "body"):  # which only wait for a script to show them
            node.decompose()
    title = node.text() if (node := page.css_first("title")) else ""  # type: ignore[assignment]
    page.strip_tags(["title"])
    return {"title": " ".join(title.split()), "text": " ".join(page.body.text().split()) if page.body else ""}
