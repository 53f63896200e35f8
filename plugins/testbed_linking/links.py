"""Find the posts that discuss each article, with no judgments."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

import testbed
from testbed import formats
from testbed_linking.parts import NAMES, part_of, sources_of
from testbed_linking.similarity import similarities

TOKENIZER = {"name": "tweet", "hashtags": False, "mentions": False, "links": False, "emoticons": False}
SYSTEM: dict[str, Any] = {"ranker": "rivals", "query_model": "distinctive"}
_DEPTH = 100
"""The results that are considered for an article, and those that a query model is said to have found."""


def find_links(
    articles: Sequence[testbed.Topic], posts: formats.Posts, tokenizer: Any, top: int, min_similarity: float
) -> list[dict[str, Any]]:
    """Return a record for each article, with its best posts among those that are similar enough."""
    texts = dict(zip(posts.ids.to_pylist(), posts.text("text").to_pylist(), strict=True))
    index, depth = testbed.build_index(texts, tokenizer), max(top, _DEPTH)
    run = testbed.search(index, articles, depth=depth, **SYSTEM)
    similarity = similarities(articles, index, run)
    similar = run.where(similarity >= min_similarity)
    listed, similarity = similar.cut(top), similarity[similarity >= min_similarity][similar.ranks <= top]
    found = _found_by(articles, index, listed, depth)
    links = [
        {
            "id": post,
            "score": float(listed.scores[entry]),
            "similarity": round(float(similarity[entry]), 4),
            "found_by": [name for name, own in found.items() if own[entry]],
            "text": texts[post],
        }
        for entry, post in enumerate(index.ids.take(formats.to_arrow(listed.docs)).to_pylist())
    ]
    return [
        {"id": article.id, "title": part_of(article, "title"), "posts": links[start:stop]}
        for article, (start, stop) in zip(articles, itertools.pairwise(listed.offsets), strict=True)
    ]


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
