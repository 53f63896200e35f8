"""What `testbed hashtags` says: trending counts before and after merging, clusters and translations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import testbed
from testbed_hashtags.graph import mutual_best
from testbed_hashtags.matrices import members
from testbed_hashtags.stream import Stream
from testbed_hashtags.translator import Grouping

Record = dict[str, Any]
_SHOWN_TAGS = 5


@dataclass(frozen=True)
class Trends:
    """A stream's tags, counted alone and by cluster."""

    stream: Stream
    found: Grouping
    last: float | None = None
    """If given, only the posts of the stream's last so many seconds are counted."""

    def tags(self) -> list[Record]:
        """Return every tag, most used first, with its language, cluster and translations."""
        return [self.tag(tag) for tag in np.argsort(-self._uses, kind="stable").tolist()]

    def tag(self, tag: int) -> Record:
        """Return one tag's record."""
        names, languages = self.stream.tags, self.stream.languages
        translations = [
            {"tag": names[other], "lang": str(languages[other]), "score": round(score, 4)}
            for other, score in self.found.translations_of(tag)
        ]
        return {
            "tag": names[tag],
            "lang": str(languages[tag]),
            "posts": int(self._uses[tag]),
            "cluster": names[self._leaders[tag]],
            "cluster_posts": int(self._cluster_uses[self.found.clusters[tag]]),
            "translations": translations,
        }

    def clusters(self) -> list[Record]:
        """Return every cluster, most used first. A post with two of its tags counts once."""
        names, languages = self.stream.tags, self.stream.languages
        ranks = np.searchsorted(np.sort(-self._uses), -self._uses) + 1
        tags_of: dict[int, list[int]] = {}
        for tag in np.argsort(-self._uses, kind="stable").tolist():
            tags_of.setdefault(int(self.found.clusters[tag]), []).append(tag)
        return [
            {
                "cluster": names[self._leaders[tags[0]]],
                "posts": int(self._cluster_uses[cluster]),
                "posts_before": int(self._uses[tags[0]]),
                "rank_before": int(ranks[tags[0]]),
                "languages": list(dict.fromkeys(filter(None, languages[tags].tolist()))),
                "tags": [names[tag] for tag in tags],
            }
            for cluster, tags in sorted(tags_of.items(), key=lambda entry: -self._cluster_uses[entry[0]])
        ]

    def overview(self, top: int) -> list[testbed.Listing]:
        """Return the tables of the top tags, the top clusters, and the most used pairs of translations."""
        before = [
            [rank, f"#{tag['tag']}", tag["lang"], tag["posts"], f"#{tag['cluster']}"]
            for rank, tag in enumerate(map(self.tag, np.argsort(-self._uses, kind="stable")[:top].tolist()), 1)
            if tag["posts"]
        ]
        after = [
            [rank, c["rank_before"], c["posts"], c["posts_before"], _some(c["languages"]), _some(c["tags"], "#")]
            for rank, c in enumerate(self.clusters()[:top], 1)
            if c["posts"]
        ]
        return [
            testbed.Listing(
                title="Trending before merging", columns=["rank", "tag", "lang", "posts", "cluster"], rows=before
            ),
            testbed.Listing(
                title="Trending after merging",
                columns=["rank", "was", "posts", "before", "languages", "tags"],
                rows=after,
                note="`was` and `before` are the rank and the posts of the cluster's top tag. A post counts once.",
            ),
            self._pairs("Tags that are each other's best translation", self._best_pairs()[:top]),
        ]

    def about(self, tag: int) -> list[testbed.Listing]:
        """Return the tables of one tag's translations and of its cluster."""
        record = self.tag(tag)
        mates = [self.tag(other) for other in np.flatnonzero(self.found.clusters == self.found.clusters[tag]).tolist()]
        return [
            self._pairs(
                f"Translations of #{record['tag']}", [(tag, other) for other, _ in self.found.translations_of(tag)]
            ),
            testbed.Listing(
                title=f"Its cluster: {record['posts']:,} posts before merging, {record['cluster_posts']:,} after",
                columns=["tag", "lang", "posts"],
                rows=[[f"#{mate['tag']}", mate["lang"], mate["posts"]] for mate in mates],
            ),
        ]

    def _best_pairs(self) -> list[tuple[int, int]]:
        """Return the pairs in two languages, most used first, and then the mere spellings."""
        first, second = mutual_best(self.found.translations)
        languages = self.stream.languages
        order = np.lexsort((-self._uses[first] - self._uses[second], languages[first] == languages[second]))
        return list(zip(first[order].tolist(), second[order].tolist(), strict=True))

    def _pairs(self, title: str, pairs: list[tuple[int, int]]) -> testbed.Listing:
        names, languages, scores = self.stream.tags, self.stream.languages.tolist(), self.found.translations
        return testbed.Listing(
            title=title,
            columns=["tag", "lang", "translation", "its lang", "score"],
            rows=[[f"#{names[a]}", languages[a], f"#{names[b]}", languages[b], float(scores[a, b])] for a, b in pairs],
            note="" if pairs else "None were found.",
        )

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
    def _cluster_uses(self) -> np.ndarray:
        return np.diff((members(self.found.clusters) @ self._counted).indptr)

    @cached_property
    def _leaders(self) -> np.ndarray:
        return self.found.leaders


def _some(names: list[str], sign: str = "") -> str:
    more = f" +{len(names) - _SHOWN_TAGS}" if len(names) > _SHOWN_TAGS else ""
    return " ".join(sign + name for name in names[:_SHOWN_TAGS]) + more
