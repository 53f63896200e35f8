"""What a plugin gets wrong is an error that names it, and never a wrong number or a read past an array's end."""

from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pytest

import testbed
from testbed_text.english import English

DOCS = {"a": "x y", "b": "x z z z z z z z z z z z", "c": "y y w"}


def summing(formula, **declarations):
    class Liar(testbed.SumRanker):
        def sums(self):
            return [testbed.Sum(formula, **declarations)]

    return Liar()


@pytest.mark.parametrize("keys", [{}, {"rerank": {"q": {"a": 1, "b": 2}}}])
@pytest.mark.parametrize(
    ("ranker", "query", "message"),
    [
        (summing(lambda s: s.tf * np.minimum(s.query_weight, 3), linear=True), "x x x x y", "declares linear"),
        (summing(lambda s: s.tf + s.background * s.length, no_match="split"), "x", "declares no_match"),
        (summing(lambda s: s.tf + 1 / s.length, no_match="zero"), "x", "declares no_match"),
        (summing(lambda s: s.tf * s.length.mean() / s.length), "x", "each element on its own"),
    ],
)
def test_the_spot_check_finds_what_would_change_the_scores(ranker, query, message, keys):
    docs = DOCS | {"d": "x " * 7}
    with pytest.raises(testbed.PluginError, match=message):
        testbed.search(docs, {"q": query}, ranker, **keys)


def test_a_tokenizer_that_inherits_by_word_and_spans_words_is_refused():
    class WithPairs(English):
        def tokenize(self, text):
            words = super().tokenize(text)
            return words + [f"{one} {other}" for one, other in pairwise(words)]

    class Honest(WithPairs):
        by_word: ClassVar = False

    with pytest.raises(testbed.PluginError, match="Remove `by_word`"):
        testbed.build_index(DOCS, WithPairs())
    assert "x y" in testbed.build_index(DOCS, Honest()).terms.to_pylist()


@pytest.mark.parametrize(
    "change", [lambda t: {"offsets": t.offsets[:-1]}, lambda t: {"codes": t.codes[1:]}, lambda t: {"codes": -t.codes}]
)
def test_derived_tokens_must_fit_the_texts(change):
    class Broken(testbed.DerivedTokenizer):
        def tokenize(self, text):
            return self.base.tokenize(text)

        def derive(self, tokens):
            return replace(tokens, **change(tokens))

    with pytest.raises(testbed.PluginError, match="Broken must return Tokens for the same texts"):
        testbed.build_index(DOCS, Broken())


@pytest.mark.parametrize(
    "change",
    [
        lambda q: {"terms": q.terms + 100},
        lambda q: {"terms": q.terms - 100},
        lambda q: {"terms": q.terms[::-1]},
        lambda q: {"terms": q.terms * 0},
        lambda q: {"weights": q.weights[1:]},
        lambda q: {"offsets": q.offsets * 9},
    ],
)
def test_queries_must_hold_the_terms_of_the_index_in_order(change):
    class Broken(testbed.QueryModel):
        def build(self, request):
            queries = request.analyze(["x y"])
            return replace(queries, **change(queries))

    with pytest.raises(testbed.PluginError, match="Broken must give the index's term numbers"):
        testbed.search(DOCS, {"q": "x"}, query_model=Broken())


@pytest.mark.parametrize(("first", "depth", "message"), [(1, 5, "for each of request.topics"), (0, 0, "depth of 1")])
def test_feedback_for_other_topics_would_get_the_wrong_limits(first, depth, message):
    class Broken(testbed.QueryModel):
        def build(self, request):
            queries = request.analyze(["x", "y"])
            request.feedback(queries.part(first, 2), depth)
            return queries

    with pytest.raises(testbed.PluginError, match=f"Broken raised .*{message}"):
        testbed.search(DOCS, {"a": "x", "c": "y"}, query_model=Broken(), drop_self=True)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda run: replace(run, docs=run.docs * 0), "the document '.' twice"),
        (lambda run: replace(run, docs=run.docs - 9), "no position in `ids`"),
        (lambda run: {0: run["q"]}, "results for '0', which is not among the topics"),
    ],
)
def test_the_answers_of_rankers_and_fusions_must_be_rankings(answer, message):
    class Ranker(testbed.Ranker):
        def rank(self, request, queries, depth):
            return answer(request.search(queries, depth, testbed.Ranker.of("bm25")))

    class Fusion(testbed.Fusion):
        def fuse(self, lists):
            return answer(lists.runs["1"])

    with pytest.raises(testbed.PluginError, match=f"Ranker: .*{message}"):
        testbed.search(DOCS, {"q": "x"}, Ranker())
    with pytest.raises(testbed.PluginError, match=f"Fusion: .*{message}"):
        testbed.fuse([{"q": {"a": 1, "b": 2}}], Fusion())
