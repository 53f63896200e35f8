"""Rankers that read text, Rocchio on terms, and the tolerance of a ranking."""

import math
from typing import ClassVar

import pytest

import testbed
import testbed.testing
from testbed.versions.equivalence import rankings_within

DOCS, GIVEN = {"a": "red fox", "b": "red red hen den", "c": "owl"}, {"1": {"a": 3, "b": 2, "c": 1}}


def test_a_function_reranks_with_the_text_that_the_query_model_chose():
    topics, model = [{"id": "1", "title": "red", "text": "owl"}], {"name": "field", "field": "title"}
    run = testbed.search(DOCS, topics, lambda query, text: text.count(query), rerank=GIVEN, query_model=model)
    assert run["1"] == {"b": 2, "a": 1, "c": 0}


@pytest.mark.parametrize(
    ("function", "keys", "cause"),
    [
        (lambda query, text: 1, {}, "only reranks"),
        (lambda query, text: 1, {"rerank": GIVEN, "query_model": "rm3"}, "rm3 chooses no text"),
        (lambda query, text: math.nan, {"rerank": GIVEN}, "must be finite"),
        (lambda query, text: None, {"rerank": GIVEN}, "raised TypeError"),
    ],
)
def test_what_cannot_work_is_an_error(function, keys, cause):
    with pytest.raises(testbed.Error, match=cause):
        testbed.search(DOCS, {"1": "red"}, function, **keys)


def test_a_function_is_never_served_stale(tmp_path):
    sign = [1]
    systems = {"bm25": {"ranker": "bm25"}, "mine": {"rerank": "bm25", "ranker": lambda _, text: sign[0] * len(text)}}
    data = {"docs": DOCS, "topics": {"1": "red"}, "qrels": {"1": {"b": 1}}}
    for sign[0], value in (1, 1.0), (-1, 0.5):
        result = testbed.compare({"name": "f", "measures": ["RR"], "data": data, "systems": systems}, runs=tmp_path)
        assert result.systems["mine"].scores["RR"] == value


def test_a_ranker_that_only_reranks_can_be_checked():
    class Reverse(testbed.Ranker):
        reranks_only: ClassVar[bool] = True

        def rank(self, request, queries, depth):
            return request.candidates.rescored(-request.candidates.scores)

    testbed.testing.assert_passes(Reverse)


def test_rocchio_adds_the_mean_of_unit_vectors():
    index = testbed.build_index(DOCS, "whitespace")
    request = testbed.Request(index, [testbed.Topic("1", "red"), testbed.Topic("2", "")], testbed.Ranker.of("bm25"))
    queries = testbed.QueryModel.of({"name": "rocchio", "docs": 2, "original": 0.5}).build(request)
    common, rare = math.log(4 / 2.5), math.log(4 / 1.5)
    twice = (1 + math.log(2)) * common
    a, b = math.hypot(common, rare), math.hypot(twice, rare, rare)
    mean = {"red": common / a + twice / b, "fox": rare / a, "hen": rare / b, "den": rare / b}
    due = {term: 0.5 * weight / sum(mean.values()) + 0.5 * (term == "red") for term, weight in mean.items()}
    assert dict(zip(index.terms.take(queries.terms).to_pylist(), queries.weights, strict=True)) == pytest.approx(due)


@pytest.mark.parametrize(
    ("new", "within"),
    [
        ({"a": 0.89, "b": 0.905, "c": 0.5}, True),
        ({"a": 0.9, "b": 0.89, "d": 0.51}, True),
        ({"a": 0.9, "c": 0.89, "b": 0.5}, False),
        ({"d": 0.9, "b": 0.89, "c": 0.5}, False),
        ({"a": 0.9, "b": 0.89}, False),
    ],
)
def test_rankings_within_a_tolerance(new, within):
    tables = (testbed.Run.from_dict({"1": run}).to_table() for run in ({"a": 0.9, "b": 0.89, "c": 0.5}, new))
    assert rankings_within(*tables, 0.02) == within
