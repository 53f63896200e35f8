"""How much a post has to do with an article, on a scale that depends on no other post or article.

A ranker's score cannot say: some post always comes first. This is a cosine in which a term weighs by its rarity in the
language at large, so it means the same for five posts as for a million on one subject. For a language with no word
list, the posts have to stand in.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

import testbed
from testbed import formats
from testbed_linking.article import Article
from testbed_linking.frequencies import shares_of
from testbed_linking.parts import part_of

_COMMON, _RAREST = 5e-3, 1e-6
"""Shares of running text: that of a word which says next to nothing, and that of the last words of a list."""
_SAMPLE = 400
"""The characters of an article that tell its language."""


def similarities(articles: Sequence[testbed.Topic], index: testbed.Index, run: testbed.Run) -> np.ndarray:
    """Return a cosine for each entry of a run. It is 0 for a post that shares just one term with its article."""
    posts, post_of_entry = np.unique(run.docs, return_inverse=True)
    languages = np.array(_languages(articles))
    texts, weights = zip(*Article().parts(articles), strict=True)
    terms, (in_posts, *in_parts) = _counted([index.texts(posts).to_pylist(), *texts], index.tokenizer)
    first, *others = (part.reweighted(part.weights * weight) for part, weight in zip(in_parts, weights, strict=True))
    in_articles, cosines = sum(others, first), np.zeros(len(run.docs))
    for language in set(languages[run.rows].tolist()):
        if (shares := shares_of(terms, language, index.tokenizer)) is None:
            shares = np.append(index.background, 0)[index.find_terms(terms)]
        own, rarity = languages[run.rows] == language, np.log1p(_COMMON / (shares + _RAREST))
        cosines[own] = _cosines(in_articles, run.rows[own], in_posts, post_of_entry[own], rarity)
    return cosines


def _languages(articles: Sequence[testbed.Topic]) -> list[str]:
    samples = [part_of(article, "all")[:_SAMPLE] for article in articles]
    return testbed.find_method("identifier", "wordfreq").identify(samples, min_confidence=0).languages.tolist()


def _counted(groups: Sequence[list[str]], tokenizer: testbed.Tokenizer) -> tuple[pa.Array, list[testbed.Queries]]:
    """Return one vocabulary, and the counts of its terms in each text of each group."""
    tokens = testbed.encode([text for group in groups for text in group], tokenizer)
    sizes = np.diff(tokens.offsets)
    counts = testbed.Queries.of([""] * len(sizes), np.repeat(np.arange(len(sizes)), sizes), tokens.codes)
    bounds = formats.offsets_of(np.array([len(group) for group in groups])).tolist()
    return tokens.terms, [counts.part(start, stop) for start, stop in itertools.pairwise(bounds)]


def _cosines(
    articles: testbed.Queries, rows: np.ndarray, posts: testbed.Queries, columns: np.ndarray, rarity: np.ndarray
) -> np.ndarray:
    """Compare the article at each of `rows` with the post at each of `columns`. A post counts a term once."""
    in_article, in_post = _unit(articles, articles.weights * rarity[articles.terms]), _unit(posts, rarity[posts.terms])
    entries = formats.ranges(posts.offsets[columns], posts.sizes[columns])
    pairs = np.repeat(np.arange(len(rows)), posts.sizes[columns])
    keys, wanted = (
        articles.rows * len(rarity) + articles.terms,
        rows[pairs] * np.int64(len(rarity)) + posts.terms[entries],
    )
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    shared = keys[found] == wanted
    products = np.bincount(pairs, shared * in_article[found] * in_post[entries], len(rows))
    return products * (np.bincount(pairs, shared, len(rows)) > 1)


def _unit(bags: testbed.Queries, weights: np.ndarray) -> np.ndarray:
    return weights / np.sqrt(bags.totals(weights**2))[bags.rows]
