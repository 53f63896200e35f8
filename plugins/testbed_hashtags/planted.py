"""A planted stream whose translations are known, for want of public data on them."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_LANGUAGES = ("en", "es", "de")
_START, _SPAN, _BURST = 1_286_000_000, 30 * 86_400, 8 * 3600
_SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstvz" for vowel in "aeiou"]


@dataclass(frozen=True)
class _Topic:
    tags: dict[str, str]
    words: dict[str, list[str]]
    names: list[str]
    links: list[str]
    peak: float


class Planted:
    """Topics that burst at random times in a month, each with a tag in two or three languages.

    Half of the topics have tags that differ only in their endings; the others' are unrelated. Each topic also has a
    decoy: a tag spelled like its first, with its own words and time. Languages share only names and some links.
    """

    def __init__(self, topics: int, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._common = {language: self._words(3000) for language in _LANGUAGES}
        self._topics: list[_Topic] = []
        for number in range(topics):
            stem, languages = self._word(4), _LANGUAGES[: self._random.choice((2, 3))]
            tags = {
                lang: stem + end if number % 2 else self._word(5)
                for lang, end in zip(languages, ("s", "os", "en"), strict=False)
            }
            self._topics += [self._topic(tags), self._topic({"en": tags["en"][:7] + self._word(1) + "x"})]

    def truth(self) -> list[dict[str, str]]:
        """Return the rows `tag` and `translation`. A decoy's translation is blank."""
        return [
            {"tag": topic.tags["en"], "translation": other}
            for topic in self._topics
            for other in list(topic.tags.values())[1:] or [""]
        ]

    def posts(self, count: int) -> Iterator[dict[str, Any]]:
        """Yield posts with `id`, `text`, `time` and `lang`. The topics' shares fall with the root of their rank."""
        draw = self._random
        shares = [(rank // 2 + 1) ** -0.5 for rank in range(len(self._topics))]
        zipf = list(itertools.accumulate(1 / rank for rank in range(1, 3001)))
        for number, topic in enumerate(draw.choices(self._topics, shares, k=count)):
            language = draw.choice(list(topic.tags))
            words = draw.choices(self._common[language], cum_weights=zipf, k=8) + draw.choices(
                topic.words[language], k=3
            )
            for chance, pool in (
                (0.5, topic.names),
                (0.2, topic.links),
                (0.03, [f"#{tag}" for tag in topic.tags.values()]),
            ):
                if draw.random() < chance:
                    words.append(draw.choice(pool))
            text, time = f"{' '.join(words)} #{topic.tags[language]}", int(draw.gauss(topic.peak, _BURST))
            yield {"id": str(number), "text": text, "time": time, "lang": language}

    def _topic(self, tags: dict[str, str]) -> _Topic:
        words = {language: self._words(12) for language in tags}
        links = [f"https://example.org/{word}" for word in self._words(5)]
        return _Topic(tags, words, self._words(3), links, _START + self._random.uniform(0, _SPAN))

    def _word(self, syllables: int) -> str:
        return "".join(self._random.choices(_SYLLABLES, k=syllables))

    def _words(self, count: int) -> list[str]:
        return [self._word(3) for _ in range(count)]
