"""How much a post has to do with an article, on a scale that depends on no other post or article.

A ranker's score cannot say: some post always comes first. This is a cosine in which a term weighs by its rarity in the
language at large, so it means the same for five posts as for a million on one subject. For a language with no word
list, the posts have to stand in.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

import testbed
from testbed import formats
from testbed_linking.article import Article
from testbed_linking.frequencies import shares_of
from testbed_linking.parts import part_of

_COMMON, _RAREST = 5e-3, 1e-6
"""Shares of running text: that of a word which says next to nothing, and that of the last words of a list."""
_PADDING = 30.0
"""Added to a post's squared norm: about five more words, so that a very short post is not alike by chance."""
_SENTENCE_SHARE = 0.5
"""What the cosine with one sentence counts for, beside that with the whole article."""
_SAMPLE = 400
"""The characters of an article that tell its language."""
_SENTENCE_END = re.compile(r'\n|(?<=[.!?])\s|["“”«»。！？「」।]')


def similarities(articles: Sequence[testbed.Topic], index: testbed.Index, run: testbed.Run) -> np.ndarray:
    """Return a value from 0 to 1 for each entry of a run. It is 0 for a post that shares just one term."""
    posts, post_of_entry = np.unique(run.docs, return_inverse=True)
    sentences, weights = zip(*map(_sentences, articles), strict=True)
    terms, counts = _counted([*itertools.chain(*sentences), *index.texts(posts).to_pylist()], index.tokenizer)
    starts, languages = formats.offsets_of(np.array([len(own) for own in sentences])), _languages(articles)
    rarities = {language: _rarity(terms, language, index) for language in set(languages)}
    values = np.zeros(len(run.docs))
    for row in np.flatnonzero(run.sizes):
        entries = slice(run.offsets[row], run.offsets[row + 1])
        in_article, in_posts = counts[starts[row] : starts[row + 1]], counts[starts[-1] + post_of_entry[entries]]
        values[entries] = _compare(in_article, np.array(weights[row]), in_posts, rarities[languages[row]])
    return values


def _compare(sentences: csr_array, weights: np.ndarray, posts: csr_array, rarity: np.ndarray) -> np.ndarray:
    """Compare posts with the whole article and, since a post may quote a detail, with each sentence."""
    used = np.union1d(sentences.indices, posts.indices)
    sentences, posts, squares = _only(sentences, used), _only(posts, used).sign(), rarity[used]
    whole = weights @ sentences
    with_whole = posts @ (whole * squares) / np.sqrt(np.sum(whole**2 * squares))
    sentences = sentences.sign()
    norms = np.sqrt(np.maximum(sentences @ squares, _PADDING))
    with_sentence = ((posts.multiply(squares) @ sentences.T).toarray() / norms).max(axis=1)
    best = np.maximum(with_whole, _SENTENCE_SHARE * with_sentence) / np.sqrt(posts @ squares + _PADDING)
    return best * (posts @ np.sign(whole) > 1)


def _only(counts: csr_array, terms: np.ndarray) -> csr_array:
    """Renumber the columns, so that the work on an article does not grow with the vocabulary."""
    return csr_array(
        (counts.data, np.searchsorted(terms, counts.indices), counts.indptr), (counts.shape[0], len(terms))
    )


def _sentences(article: testbed.Topic) -> tuple[list[str], list[float]]:
    """Return an article's sentences and quotations, and the weight of the part that each is in."""
    parts = [(_SENTENCE_END.split(text), weight) for (text,), weight in Article().parts([article])]
    return [sentence for own, _ in parts for sentence in own], [weight for own, weight in parts for _ in own]


def _counted(texts: list[str], tokenizer: testbed.Tokenizer) -> tuple[pa.Array, csr_array]:
    tokens = testbed.encode(texts, tokenizer)
    counts = csr_array(
        (np.ones(len(tokens.codes)), tokens.codes, tokens.offsets), (len(texts), len(tokens.terms)), copy=True
    )
    counts.sum_duplicates()
    return tokens.terms, counts


def _languages(articles: Sequence[testbed.Topic]) -> list[str]:
    samples = [part_of(article, "all")[:_SAMPLE] for article in articles]
    return testbed.find_method("identifier", "wordfreq").identify(samples, min_confidence=0).languages.tolist()


def _rarity(terms: pa.Array, language: str, index: testbed.Index) -> np.ndarray:
    """Return the square of each term's weight."""
    if (shares := shares_of(terms, language, index.tokenizer)) is None:
        shares = np.append(index.background, 0)[index.find_terms(terms)]
    return np.log1p(_COMMON / (shares + _RAREST))
