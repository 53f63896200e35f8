"""Find the posts that discuss each article, with no judgments."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import testbed
from testbed import formats
from testbed_linking.parts import NAMES, part_of, sources_of
from testbed_linking.reading import read_articles
from testbed_linking.similarity import similarities

log = logging.getLogger("testbed")
TOKENIZER = {"name": "tweet", "hashtags": False, "mentions": False, "links": False, "emoticons": False}
SYSTEM: dict[str, Any] = {"ranker": "rivals", "query_model": "distinctive"}
_DEPTH = 100
"""The results that are considered for an article, and those that a query model is said to have found."""


class Links(formats.Matches):
    """What `link` returns. Each of `articles` has its `posts`."""

    KEY: ClassVar = "posts"
    COLUMNS: ClassVar = "article rank post score similarity found_by text source date repeats".split()

    def row(self, article: str, rank: int, post: dict[str, Any]) -> list[Any]:
        evidence = post["score"], post["similarity"], " ".join(post["found_by"]), post["text"]
        return [article, rank, post["id"], *evidence, post["source"], post["date"], len(post["repeats"])]


def link(
    articles: Any,
    posts: Any,
    *,
    top: int = 10,
    min_similarity: float = 0.2,
    window: str | float | None = None,
    fold: bool = True,
    tokenizer: Any = None,
    model: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8",
) -> Links:
    """Find each article's `top` posts among those that are similar enough. Both may be files, frames or records.

    `window`, such as "3d", keeps to posts that near the article's date. `fold` lists retweets and repeats with their
    original. `columns` maps a standard name to the posts' own. `model`, as for the ranker `dense`, has an equal say in
    the order.
    """
    if top < 1 or not 0 <= min_similarity <= 1:
        raise testbed.Error(
            f"top must be 1 or more, and min_similarity from 0 to 1; they are {top} and {min_similarity}"
        )
    chosen = testbed.Tokenizer.of(tokenizer or TOKENIZER)
    seconds = None if window is None else formats.parse_duration(window)
    topics, published = read_articles(articles, encoding, timezone)
    table = formats.read_posts(posts, rename=columns, timezone=timezone, encoding=encoding).without_repeats()
    linker = _Linker(topics, published, table, formats.Provenance(table), seconds, fold, model)
    found: dict[int, list[dict[str, Any]]] = {}
    for asked, rows in linker.batches():
        found.update(zip(asked.tolist(), linker.links(asked, rows, chosen, top, min_similarity), strict=True))
    if alone := len(topics) - sum(map(bool, found.values())):
        log.info("%d of %d articles have no post that is like them; --min-similarity sets the bar", alone, len(topics))
    heads = [{"id": own.id, "title": part_of(own, "title"), **published.of(row)} for row, own in enumerate(topics)]
    return Links([head | {"posts": found.get(row, [])} for row, head in enumerate(heads)])


@dataclass(frozen=True)
class _Linker:
    articles: Sequence[testbed.Topic]
    published: formats.Provenance
    posts: formats.Posts
    posted: formats.Provenance
    window: float | None
    fold: bool
    model: str | None

    def batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the articles that are asked together, and the posts that they search: with a window, the nearby."""
        if self.window is None:
            yield np.arange(len(self.articles)), np.arange(len(self.posts))
            return
        (first, last), (earliest, latest) = self.published.spans, self.posted.spans
        periods = (first - first.min()) // max(2 * self.window, 86400)
        for period in np.unique(periods):
            asked = np.flatnonzero(periods == period)
            near = (latest >= first[asked].min() - self.window) & (earliest <= last[asked].max() + self.window)
            if near.any():
                yield asked, np.flatnonzero(near)

    def links(
        self, asked: np.ndarray, rows: np.ndarray, tokenizer: testbed.Tokenizer, top: int, min_similarity: float
    ) -> list[list[dict[str, Any]]]:
        """Return the best posts of each of some articles. Only the first post of a group of repeats is indexed."""
        groups = self.posted.folded(rows.tolist()) if self.fold else rows[:, None].tolist()
        firsts = formats.to_arrow(np.array([group[0] for group in groups]))
        ids, texts = (column.take(firsts).to_pylist() for column in (self.posts.ids, self.posts.text("text")))
        index = testbed.build_index(dict(zip(ids, texts, strict=True)), tokenizer)
        groups = [groups[place] for place in np.argsort(index.corpus.find_docs(ids))]
        articles, depth = [self.articles[row] for row in asked], max(top, _DEPTH)
        run = self._search(index, asked, groups, depth)
        if self.model and len(run.docs):
            meaning = {"name": "meaning", "base": {"name": "dense", "model": self.model, "addresses": False}}
            run = testbed.search(index, articles, meaning, depth, rerank=run, first_stage_weight=0.5)
        similarity = similarities(articles, index, run)
        similar = run.where(similarity >= min_similarity)
        listed, similarity = similar.cut(top), similarity[similarity >= min_similarity][similar.ranks <= top]
        found, links = _found_by(articles, index, listed, depth), []
        for entry, (article, doc) in enumerate(zip(asked[listed.rows], listed.docs, strict=True)):
            first, *repeats = self._within(article, groups[doc])
            evidence = {
                "score": float(listed.scores[entry]),
                "similarity": round(float(similarity[entry]), 4),
                "found_by": [name for name, own in found.items() if own[entry]],
                "text": self.posts.text("text")[first].as_py(),
            }
            links.append(self._named(first) | evidence | {"repeats": list(map(self._named, repeats))})
        return [links[start:stop] for start, stop in itertools.pairwise(listed.offsets)]

    def _search(self, index: testbed.Index, asked: np.ndarray, groups: list[list[int]], depth: int) -> testbed.Run:
        """Search deeper until each article has `depth` results within its window, or there are no more."""
        articles = [self.articles[row] for row in asked]
        if self.window is None:
            return testbed.search(index, articles, depth=depth, **SYSTEM)
        members, sizes = np.fromiter(itertools.chain(*groups), int), np.array([len(group) for group in groups])
        starts, reach = formats.offsets_of(sizes), depth
        while True:
            run = testbed.search(index, articles, depth=(reach := 10 * reach), **SYSTEM)
            entries = np.repeat(np.arange(len(run.docs)), sizes[run.docs])
            rows = members[formats.ranges(starts[run.docs], sizes[run.docs])]
            near = self.posted.near(rows, self.published, asked[run.rows[entries]], self.window)
            within = run.where(np.bincount(entries, near, len(run.docs)) > 0)
            if ((within.sizes >= depth) | (run.sizes < reach)).all():
                return within.cut(depth)

    def _within(self, article: int, rows: list[int]) -> list[int]:
        if self.window is None:
            return rows
        return list(itertools.compress(rows, self.posted.near(rows, self.published, article, self.window)))

    def _named(self, row: int) -> dict[str, Any]:
        return {"id": self.posts.ids[row].as_py(), **self.posted.of(row)}


def _found_by(
    articles: Sequence[testbed.Topic], index: testbed.Index, listed: testbed.Run, depth: int
) -> dict[str, np.ndarray]:
    """Say, for each query model, which of the listed posts it finds by itself."""
    asked = [article for article, size in zip(articles, listed.sizes, strict=True) if size]
    found = {}
    for name, model in _query_models(asked).items() if asked else ():
        run = testbed.search(index, asked, depth=depth, query_model=model).select(listed.topics)
        found[name] = np.isin(_pairs(listed), _pairs(run))
    return found


def _query_models(articles: Sequence[testbed.Topic]) -> dict[str, Any]:
    models: dict[str, Any] = {part: {"name": "field", "field": part} for part in NAMES}
    models |= {"entities": "entities", "quotes": "quotes"}
    if len(sources := sources_of(articles)) < 2:
        return models | {"linked": "linked"}
    return models | {f"linked:{source}": {"name": "linked", "source": source} for source in sources}


def _pairs(run: testbed.Run) -> np.ndarray:
    return run.rows.astype(np.int64) * len(run.ids) + run.docs
