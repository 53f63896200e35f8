"""How much a post has to do with an article, on a scale that depends on no other post or article.

A ranker's score cannot say: some post always comes first. This is a cosine in which a term weighs by its rarity in the
language at large, from Robyn Speer's wordfreq, so it means the same for five posts as for a million on one subject.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

import testbed
from testbed import formats
from testbed_linking.article import Article
from testbed_linking.parts import part_of

_COMMON, _RAREST = 5e-3, 1e-6
"""Shares of running text: that of a word which says next to nothing, and that of the last words of a list."""
_SAMPLE = 400
"""The characters of an article that tell its language."""


def similarities(articles: Sequence[testbed.Topic], index: testbed.Index, run: testbed.Run) -> np.ndarray:
    """Return a cosine for each entry of a run. It is 0 for a post that shares just one term with its article."""
    posts, post_of_entry = np.unique(run.docs, return_inverse=True)
    languages = np.array(_languages(articles))
    lists = {language: _word_list(language) for language in set(languages[run.rows].tolist())}
    parts = Article().parts(articles)
    groups = [index.texts(posts).to_pylist(), *(texts for texts, _ in parts), *map(list, lists.values())]
    terms, (in_posts, *others) = _counted(groups, index.tokenizer)
    weighted = [counts.reweighted(counts.weights * weight) for counts, (_, weight) in zip(others, parts, strict=False)]
    in_articles, cosines = sum(weighted[1:], weighted[0]), np.zeros(len(run.docs))
    for (language, listed), words in zip(lists.items(), others[len(parts) :], strict=True):
        if listed:
            shares = np.bincount(words.terms, np.fromiter(listed.values(), float)[words.rows], len(terms))
        else:
            shares = np.append(index.background, 0)[index.find_terms(terms)]
        own = languages[run.rows] == language
        rarity = np.log1p(_COMMON / (shares + _RAREST))
        cosines[own] = _cosines(in_articles, run.rows[own], in_posts, post_of_entry[own], rarity)
    return cosines


def _languages(articles: Sequence[testbed.Topic]) -> list[str]:
    samples = [part_of(article, "all")[:_SAMPLE] for article in articles]
    return testbed.find_method("identifier", "wordfreq").identify(samples, min_confidence=0).languages.tolist()


def _word_list(language: str) -> Mapping[str, float]:
    """Return each word's share of running text; nothing for a language that has no list."""
    import wordfreq

    path = wordfreq.available_languages("small").get({"no": "nb", "tl": "fil"}.get(language, language))
    bands = wordfreq.read_cBpack(path) if path else []
    return {word: share for band, words in enumerate(bands) for share in [wordfreq.cB_to_freq(-band)] for word in words}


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
