"""Tell a run that found nothing from one whose ids are written in another way than those of the judgments.

It is asked only when the two have no id in common. Ids are of another form if a result is a judged document of its
topic in another spelling (`7.0`, `007` or `D7` for `7`), or if each side has many ids of a few patterns that the other
never has (`doc17` and `p904`).
"""

import re
from collections.abc import Callable, Sequence

_MANY = 10  # ids for each pattern


def differ(topics: Sequence[tuple[Sequence[str], Sequence[str]]]) -> tuple[list[str], list[str]] | None:
    """Return samples of both if the ids differ in form. Each topic gives its results and its judged documents."""
    results, judged = (list(dict.fromkeys(doc for topic in topics for doc in topic[side])) for side in (0, 1))
    unlike = set(map(_characters, results)).isdisjoint(map(_characters, judged))
    if pair := next(filter(None, (_respelled(*topic, or_within=unlike) for topic in topics)), None):
        return list(dict.fromkeys([pair[0], *results]))[:3], list(dict.fromkeys([pair[1], *judged]))[:3]
    if any(_have_other_patterns(results, judged, pattern) for pattern in (_outline, _characters)):
        return results[:3], judged[:3]
    return None


def _respelled(results: Sequence[str], judged: Sequence[str], or_within: bool) -> tuple[str, str] | None:
    ours, theirs = ({_words(doc): doc for doc in docs} for docs in (results, judged))
    pairs = ((one, other) for one in ours for other in theirs if one in other or other in one) if or_within else ()
    found = next(((same, same) for same in ours if same in theirs), None) or next(iter(pairs), None)
    return found and (ours[found[0]], theirs[found[1]])


def _words(doc: str) -> str:
    """`Doc_007` gives ` doc 7 `."""
    words = re.findall(r"\d+|[^\W\d_]+", doc.casefold()) or [doc]
    return f" {' '.join(word.lstrip('0') or '0' for word in words)} "


def _have_other_patterns(results: Sequence[str], judged: Sequence[str], pattern: Callable[[str], object]) -> bool:
    ours, theirs = set(map(pattern, results)), set(map(pattern, judged))
    return ours.isdisjoint(theirs) and 0 < _MANY * len(ours) <= len(results) and _MANY * len(theirs) <= len(judged)


def _outline(doc: str) -> str:
    """`FT911-3` gives `FT0-0`. A long number, such as a tweet's id, differs from a short one."""
    return re.sub(r"\d+", lambda number: "0" if len(number[0]) < 13 else "00", doc)


def _characters(doc: str) -> frozenset[str]:
    """`FT911-3` has letters, digits and a hyphen."""
    return frozenset("0" if each.isdigit() else "a" if each.isalpha() else each for each in doc)
