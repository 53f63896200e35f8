"""The title and the visible text of a web page, by Lexbor, which parses HTML as browsers do."""

import re

from selectolax.lexbor import LexborHTMLParser

# Any tag but these ends a word. The space goes in before parsing, which drops misplaced tags such as a stray <td>.
_INLINE = "a|abbr|b|big|code|em|font|i|mark|nobr|s|small|span|strike|strong|sub|sup|tt|u|wbr"
_ENDS_WORD = re.compile(rf"<(?!/?(?:{_INLINE})[\s/>])(?=/?[a-z])", re.IGNORECASE)
_UNSEEN = "script, style, template, noscript, noframes, noembed, iframe, svg title, svg desc, svg metadata, [hidden]"


def page_fields(html: str) -> dict[str, str]:
    """Return a page's `title` and `text`, each on one line."""
    page = LexborHTMLParser(_ENDS_WORD.sub(" <", html))
    for node in reversed(page.css(_UNSEEN)):
        if node.tag not in ("html", "body"):  # which only wait for a script to show them
            node.decompose()
    title = node.text() if (node := page.css_first("title")) else ""  # type: ignore[assignment]
    page.strip_tags(["title"])
    return {"title": " ".join(title.split()), "text": " ".join(page.body.text().split()) if page.body else ""}
