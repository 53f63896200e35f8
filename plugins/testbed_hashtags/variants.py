"""Which tags are spelled as two forms of one tag would be. Their posts must still bear that out.

Sharing letters is not enough: `#temblorcr` and `#temblorgt` are two earthquakes. So each kind of difference that keeps
the meaning has a key, and tags are paired by equal keys, in time that grows with their number.
"""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

from testbed_hashtags.words import frequency, plain

SAME, PLURAL, COGNATE, SLIP = 1.0, 0.9, 0.8, 0.7
"""The score of each kind of difference."""

_SHORTEST, _SHORTEST_STEM, _SLIP_LENGTHS = 4, 4, range(8, 60)
_CROWD = 12
"""A key that more tags share tells nothing."""
_ALPHABETS = ("LATIN", "CYRILLIC", "GREEK")
_SOUNDS = [
    (re.compile(written), sound)
    for written, sound in (("ph(?=.)", "f"), ("th", "t"), ("[cq]", "k"), ("z", "s"), ("y", "i"), (r"([a-z])\1", r"\1"))
]
_ENDING = re.compile(r"[aeiou]{0,2}s?$")


def variants(tags: Sequence[str], languages: Sequence[str]) -> dict[tuple[int, int], float]:
    """Return pairs of positions, the lower first, with the score of their difference."""
    spelled = [_spelled(tag) for tag in tags]

    def spoken(pair: tuple[int, int]) -> list[str]:
        return [languages[tag] for tag in pair if languages[tag]]

    def inflected(pair: tuple[int, int]) -> bool:
        """Within a language, another last vowel makes another word or name: `#teampaulo`, `#teampaula`."""
        return len(set(spoken(pair))) < len(spoken(pair)) and len({_ENDING.sub("", spelled[tag]) for tag in pair}) == 1

    return {
        **dict.fromkeys(_containing(spelled, _slips), SLIP),
        **{pair: COGNATE for pair in _sharing(spelled, _stem) if not inflected(pair)},
        **{pair: PLURAL for pair in _containing(spelled, _singulars) if len(set(spoken(pair))) < 2},
        **dict.fromkeys(_sharing(spelled, _whole), SAME),
    }


def distinct_words(tag: str, other: str, language: str, other_language: str) -> bool:
    """Whether the language of either uses both about as often, as English does `filipino` and `philippines`."""
    frequencies = ((frequency(tag, code), frequency(other, code)) for code in {language, other_language})
    return any(min(both) > 0 and max(both) - min(both) < 1 for both in frequencies)


def _spelled(tag: str) -> str:
    """Other scripts lose vowels or tones in Latin letters, so that different words would meet. They stay."""
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in tag if letter.isalpha()}
    return plain(tag) if scripts.issubset(_ALPHABETS) else tag.replace("_", "")


def _whole(tag: str) -> str:
    return tag if len(tag) >= _SHORTEST else ""


def _stem(tag: str) -> str:
    """`trafico` and `trafikoa` give `trafik`; `philippines` and `filipinas` give `filipin`."""
    if any(map(str.isdigit, tag[-3:])):
        return ""
    for written, sound in _SOUNDS:
        tag = written.sub(sound, tag)
    stem = _ENDING.sub("", tag, 1)
    return stem if len(stem) > _SHORTEST_STEM else tag * (len(tag) > _SHORTEST_STEM)


def _singulars(tag: str) -> list[str]:
    return [tag.removesuffix(end) for end in ("s", "es") if tag.endswith(end) and len(tag) - len(end) >= _SHORTEST]


def _slips(tag: str) -> list[str]:
    """Return a long tag without one inner letter, or without `the`. Its ends are where a place or a side is named."""
    if len(tag) not in _SLIP_LENGTHS:
        return []
    shorter = [tag[:at] + tag[at + 1 :] for at in range(2, len(tag) - 2) if tag[at].isalpha() and tag[at].isascii()]
    return [*shorter, tag[0] + tag[1:-_SHORTEST].replace("the", "", 1) + tag[-_SHORTEST:]]


def _by_key(spelled: Sequence[str], key: Callable[[str], str]) -> dict[str, list[int]]:
    holders: dict[str, list[int]] = {}
    for position, tag in enumerate(spelled):
        holders.setdefault(key(tag), []).append(position)
    return {key: tags for key, tags in holders.items() if key and len(tags) <= _CROWD}


def _sharing(spelled: Sequence[str], key: Callable[[str], str]) -> Iterator[tuple[int, int]]:
    for tags in _by_key(spelled, key).values():
        yield from itertools.combinations(tags, 2)


def _containing(spelled: Sequence[str], shorter: Callable[[str], Iterable[str]]) -> Iterator[tuple[int, int]]:
    holders = _by_key(spelled, _whole)
    for position, tag in enumerate(spelled):
        for other in (other for form in shorter(tag) if form != tag for other in holders.get(form, ())):
            yield min(position, other), max(position, other)
