"""N-grams on arrays are those of the plain statement."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed


def ngrams(**keys):
    return testbed.Tokenizer.of({"name": "ngrams", **keys})


@pytest.mark.parametrize(
    ("keys", "text", "terms"),
    [
        ({}, "The red foxes and a hen", ["red fox", "fox hen"]),
        ({"base": "simple", "n": 3}, "The red foxes ran", ["the red foxes", "red foxes ran"]),
        ({}, "fox", []),
        ({"unit": "character", "n": 4, "base": "simple"}, "Été à", [" été", "été ", " à "]),
    ],
)
def test_examples(keys, text, terms):
    assert ngrams(**keys).tokenize(text) == terms


@given(
    texts=st.lists(st.text("ab é語😀", max_size=14), max_size=5),
    unit=st.sampled_from(["word", "character"]),
    n=st.integers(1, 5),
    base=st.sampled_from(["whitespace", "english", "kl-words", {"name": "ngrams", "base": "whitespace"}]),
)
def test_arrays_equal_the_plain_statement(texts, unit, n, base):
    tokenizer = ngrams(unit=unit, n=n, base=base)
    tokens = testbed.encode(texts, tokenizer)
    terms = [tokens.terms[int(code)].as_py() for code in tokens.codes]
    assert [terms[start:end] for start, end in pairwise(tokens.offsets)] == list(map(tokenizer.tokenize, texts))


def test_a_search_needs_the_words_in_order_and_in_one_document():
    docs = {"a": "red fox", "b": "fox red", "c": "old red", "d": "fox den"}
    assert list(testbed.search(docs, {"q": "a red fox"}, tokenizer="ngrams")["q"]) == ["a"]
