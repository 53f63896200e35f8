"""Trending counts before and after merging the spellings and translations of a tag, and the topics of the tags."""

from __future__ import annotations

import difflib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import testbed
from testbed.formats import parse_duration, read_posts, to_frame
from testbed_hashtags.graph import cliques
from testbed_hashtags.matrices import members
from testbed_hashtags.stream import Stream
from testbed_hashtags.translator import Grouping, Translator
from testbed_hashtags.words import tag_name

Record = dict[str, Any]
COLUMNS = ["tag", "lang", "posts", "cluster", "cluster_posts", "translations", "topic"]
_SHOWN_TAGS = 5


def hashtags(
    posts: Any,
    *,
    last: str | float | None = None,
    min_uses: int = 3,
    translator: Any = "joint",
    identifier: Any = "wordfreq",
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8",
) -> Trends:
    """Count the hashtags of posts, given as files, a frame or records, and find their translations and topics.

    `last` counts only the end of the stream, such as "6h". Tags in fewer than `min_uses` posts are left out.
    `identifier` names the language of posts with no `lang`, unless it is None or "none". `columns` maps a standard
    column to your own, as `{"text": "message"}` does.
    """

    def identify(texts: Sequence[str]) -> Sequence[str]:
        found: Any = testbed.find_method("identifier", identifier)
        with testbed.blame(found):
            return found.label(texts)

    if min_uses < 1:
        raise testbed.Error(f"min_uses must be 1 or more, not {min_uses}")
    chosen, window = Translator.of(translator), None if last is None else parse_duration(last)
    table = read_posts(posts, rename=columns, timezone=timezone, encoding=encoding).without_repeats()
    stream = Stream.of(table, min_uses, None if identifier in (None, "none") else identify)
    if window is not None and np.isnan(stream.times).all():
        raise testbed.Error("--last needs posts that have a time")
    if not stream.tags:
        logging.getLogger("testbed").info("no hashtag is in %d or more posts; --min-uses sets that number", min_uses)
    return Trends(stream, chosen.checked_group(stream), window, min_uses)


@dataclass(frozen=True, repr=False)
class Trends:
    """A stream's tags, counted alone, by cluster and by topic.

    A cluster holds the spellings and translations of one tag. A topic holds tags that are about one thing, from two
    clusters or more. Each is named after its most used tag, and counts a post once however many of its tags it has.
    """

    stream: Stream
    found: Grouping
    last: float | None
    """If given, only the posts of the stream's last so many seconds are counted."""
    min_uses: int

    def __repr__(self) -> str:
        sizes = {"posts": self.posts, "tags": len(self.stream.tags), "topics": len(self.topics())}
        return f"<Trends: {', '.join(f'{size:,} {name}' for name, size in sizes.items())}>"

    @property
    def posts(self) -> int:
        """The number of posts that were read."""
        return len(self.stream.times)

    def to_frame(self) -> Any:
        """Return `rows` as a pandas frame."""
        return to_frame(self.rows(), COLUMNS)

    def rows(self) -> list[Record]:
        """Return `tags` as the CSV file has them, with spaces between a tag's translations."""
        return [tag | {"translations": " ".join(other["tag"] for other in tag["translations"])} for tag in self.tags()]

    def tags(self) -> list[Record]:
        """Return every tag, most used first, with its language, cluster, translations and topic."""
        return [self._record(tag) for tag in self._order]

    def tag(self, name: str) -> Record:
        """Return one tag's record."""
        return self._record(self._position(name))

    def clusters(self) -> list[Record]:
        """Return the trending list after merging, most used first."""
        return self._groups("cluster", self._clusters)

    def topics(self) -> list[Record]:
        """Return every topic, most used first."""
        return self._groups("topic", self._topics)

    def overview(self, top: int) -> list[testbed.Listing]:
        """Return the tables of the top tags before and after merging, of translations, and of topics."""
        before = [
            [rank, f"#{tag['tag']}", tag["lang"], tag["posts"], f"#{tag['cluster']}"]
            for rank, tag in enumerate(map(self._record, self._order[:top]), 1)
            if tag["posts"]
        ]
        after = [
            [rank, c["rank_before"], c["posts"], c["posts_before"], _some(c["languages"]), _some(c["tags"], "#")]
            for rank, c in enumerate(self.clusters()[:top], 1)
            if c["posts"]
        ]
        topics = [[t["posts"], _some(t["languages"]), _some(t["tags"], "#")] for t in self.topics()[:top] if t["posts"]]
        merged = [(int(self._clusters[tag]), tag) for tag in self._order if self._clusters[tag] != tag]
        return [
            testbed.Listing(
                title="Trending before merging", columns=["rank", "tag", "lang", "posts", "merged as"], rows=before
            ),
            testbed.Listing(
                title="Trending after merging spellings and translations",
                columns=["rank", "was", "posts", "before", "languages", "tags"],
                rows=after,
                note="`was` and `before` are the rank and the posts of the row's first tag. A post counts once.",
            ),
            self._pairs("Spellings and translations", [pair for pair in merged if self._uses[pair[1]]][:top]),
            testbed.Listing(
                title="Topics: tags about one thing, which are not merged",
                columns=["posts", "languages", "tags"],
                rows=topics,
                note="" if topics else "None were found.",
            ),
        ]

    def about(self, name: str) -> list[testbed.Listing]:
        """Return the tables of one tag's translations and of its topic."""
        tag = self._position(name)
        record, topic = self._record(tag), self._topics[tag]
        mates = [self._record(other) for other in self._order if topic >= 0 and self._topics[other] == topic]
        counts = f"{record['posts']:,} posts before merging, {record['cluster_posts']:,} after"
        translations = [(tag, other) for other, _ in self.found.translations_of(tag)]
        return [
            self._pairs(f"Spellings and translations of #{record['tag']}: {counts}", translations),
            testbed.Listing(
                title="Its topic",
                columns=["tag", "lang", "posts"],
                rows=[[f"#{mate['tag']}", mate["lang"], mate["posts"]] for mate in mates],
                note="" if mates else "None was found.",
            ),
        ]

    def _position(self, written: str) -> int:
        if (name := tag_name(written)) in self.stream.tags:
            return self.stream.tags.index(name)
        close = ", ".join(f"#{tag}" for tag in difflib.get_close_matches(name, self.stream.tags))
        cause = f"#{name} is not in {self.min_uses} or more posts (--min-uses)"
        raise testbed.Error(cause + f". Close: {close}" * bool(close))

    def _record(self, tag: int) -> Record:
        names, languages = self.stream.tags, self.stream.languages
        translations = [
            {"tag": names[other], "lang": str(languages[other]), "score": round(score, 4)}
            for other, score in self.found.translations_of(tag)
        ]
        return {
            "tag": names[tag],
            "lang": str(languages[tag]),
            "posts": int(self._uses[tag]),
            "cluster": names[self._clusters[tag]],
            "cluster_posts": int(self._cluster_uses[self._clusters[tag]]),
            "translations": translations,
            "topic": names[self._topics[tag]] if self._topics[tag] >= 0 else None,
        }

    def _groups(self, kind: str, leaders: np.ndarray) -> list[Record]:
        """`leaders` has the tag that names each tag's group, or -1."""
        names, languages = self.stream.tags, self.stream.languages
        ranks, posts = np.searchsorted(np.sort(-self._uses), -self._uses) + 1, self._posts_of(leaders + 1)[1:]
        tags_of: dict[int, list[int]] = {}
        for tag in self._order:
            tags_of.setdefault(int(leaders[tag]), []).append(tag)
        tags_of.pop(-1, None)
        return [
            {
                kind: names[leader],
                "posts": int(posts[leader]),
                "posts_before": int(self._uses[tags[0]]),
                "rank_before": int(ranks[tags[0]]),
                "languages": list(dict.fromkeys(filter(None, languages[tags].tolist()))),
                "tags": [names[tag] for tag in tags],
            }
            for leader, tags in sorted(tags_of.items(), key=lambda entry: -posts[entry[0]])
        ]

    def _pairs(self, title: str, pairs: list[tuple[int, int]]) -> testbed.Listing:
        names, languages, scores = self.stream.tags, self.stream.languages.tolist(), self.found.translations
        return testbed.Listing(
            title=title,
            columns=["tag", "lang", "translation", "its lang", "score"],
            rows=[[f"#{names[a]}", languages[a], f"#{names[b]}", languages[b], float(scores[a, b])] for a, b in pairs],
            note="" if pairs else "None were found.",
        )

    def _posts_of(self, labels: np.ndarray) -> np.ndarray:
        return np.diff((members(labels) @ self._counted).indptr)

    @cached_property
    def _counted(self) -> csr_array:
        if self.last is None:
            return self.stream.tagged
        times = self.stream.times
        return self.stream.tagged[:, np.flatnonzero(times > np.nanmax(times) - self.last)]

    @cached_property
    def _uses(self) -> np.ndarray:
        return np.diff(self._counted.indptr)

    @cached_property
    def _order(self) -> list[int]:
        return np.argsort(-self._uses, kind="stable").tolist()

    @cached_property
    def _clusters(self) -> np.ndarray:
        return cliques(self.found.translations)

    @cached_property
    def _cluster_uses(self) -> np.ndarray:
        return self._posts_of(self._clusters)

    @cached_property
    def _topics(self) -> np.ndarray:
        leaders = self.found.leaders
        return np.where(np.isin(leaders, leaders[self._clusters != self._clusters[leaders]]), leaders, -1)


def _some(names: list[str], sign: str = "") -> str:
    more = f" +{len(names) - _SHOWN_TAGS}" if len(names) > _SHOWN_TAGS else ""
    return " ".join(sign + name for name in names[:_SHOWN_TAGS]) + more
