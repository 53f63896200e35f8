"""Searching and reranking, against values worked out by hand."""

import math
from typing import ClassVar

import numpy as np
import pytest

import testbed

CHECK = {"a": "x y", "b": "x y y y", "c": "x x x x x x"}
DIRICHLET = {"name": "multinomial", "smoother": {"name": "dirichlet", "mu": 2}}


def one(docs, query, ranker="bm25", **keys):
    return testbed.search(docs, {"q": query}, ranker, **keys)["q"]


class Long(testbed.Prior):
    def log_values(self, candidates):
        return candidates.index.lengths[candidates.run.docs]


class Shortest(testbed.Ranker):
    """A ranker of another kind, which knows nothing of limits."""

    likelihood: ClassVar = True

    def rank(self, request, queries, depth):
        scores = dict(zip(request.index.ids.to_pylist(), -request.index.lengths, strict=True))
        return dict.fromkeys(request.ids, scores)


def test_check_values():
    assert one(CHECK, "x x y", DIRICHLET) == pytest.approx({"a": -1.953462, "b": -2.3814, "c": -2.658929}, abs=1e-6)
    assert one(CHECK, "x x y") == pytest.approx({"a": 0.421181, "b": 0.457109, "c": 0.209461}, abs=1e-6)


def test_only_matches_are_returned_and_a_term_in_half_of_the_documents_counts():
    assert one({"a": "red fox", "b": "blue hen"}, "fox", depth=10) == pytest.approx({"a": 0.3151}, abs=1e-4)


def test_a_long_query_is_not_cut():
    assert list(one({"a": "t2000"}, " ".join(f"t{n}" for n in range(1, 2001)))) == ["a"]


def test_terms_that_a_document_lacks_are_smoothed():
    assert one({"a": "x y", "b": "x z z z z z"}, "x y", DIRICHLET) == pytest.approx(
        {"a": -2.144, "b": -5.1397}, abs=1e-4
    )


def test_parameters_are_checked_and_take_effect():
    docs = {"a": "fox fox", "b": "fox hen"}
    with pytest.raises(testbed.Error, match="unknown parameter 'k_1'; the valid ones are: k1, b"):
        one(docs, "fox", {"name": "bm25", "k_1": 2})
    assert one(docs, "fox", {"name": "bm25", "k1": 0}) == pytest.approx(dict.fromkeys("ab", math.log(1.2)))
    assert list(one(docs, "fox")) == ["a", "b"]


def test_ties_go_by_id_descending_before_the_cut():
    assert list(one({"d10": "x", "d9": "x", "d2": "x"}, "x", depth=2)) == ["d9", "d2"]


def test_a_query_of_unknown_words_finds_nothing():
    assert testbed.search(CHECK, {"1": "wolf", "2": "the"}).to_dict() == {"1": {}, "2": {}}


@pytest.mark.parametrize("ranker", ["bm25", "cosine", Shortest()])
def test_drop_self_applies_before_the_cut(ranker):
    docs = {"q": "x", "8": "x y"}
    assert list(one(docs, "x", ranker, depth=1)) == ["q"]
    assert list(one(docs, "x", ranker, depth=1, drop_self=True)) == ["8"]


@pytest.mark.parametrize("limit", [{"time": "2011-01-02T00:00:00Z"}, {"querytweettime": "10"}])
@pytest.mark.parametrize("keys", [{}, {"ranker": "cosine"}, {"rerank": {"q": {"9": 1, "10": 2, "11": 3}}}])
def test_a_topic_sees_only_posts_up_to_its_time(limit, keys):
    docs = {str(9 + day): {"text": "x " * (day + 1) + "y", "time": f"2011-01-0{day + 1}"} for day in range(3)}
    assert list(testbed.search(docs, [{"id": "q", "text": "x", **limit}], depth=1, **keys)["q"]) == ["10"]


def test_a_prior_adds_to_a_likelihood_directly_and_before_the_cut():
    assert one(CHECK, "x x y", DIRICHLET, priors=[Long(weight=0.5)], depth=1) == pytest.approx(
        {"c": -2.658929 + 3}, abs=1e-6
    )


def test_a_prior_adds_to_other_scores_after_scaling():
    middle = (0.421181 - 0.209461) / (0.457109 - 0.209461)
    expected = {"a": middle + 0.2, "b": 1.4, "c": 0.6}
    assert one(CHECK, "x x y", priors=[Long(weight=0.1)]) == pytest.approx(expected, abs=1e-5)


def test_a_reranker_keeps_candidates_that_match_nothing_or_are_empty():
    docs, given = {"a": "x y", "b": "z z", "c": ""}, {"q": {"b": 3, "c": 2, "a": 1}}
    expected = {"a": math.log(1.5 / 4), "c": math.log(0.5 / 2), "b": math.log(0.5 / 4)}
    assert one(docs, "x", DIRICHLET, rerank=given) == pytest.approx(expected)
    assert one(docs, "x", None, rerank=given) == given["q"]
    with pytest.raises(testbed.InputError, match="'z', which is not among the documents"):
        one(docs, "x", rerank={"q": {"z": 1}})


def test_rerank_depth_leaves_the_tail_in_its_order():
    docs = {"a": "y", "b": "x y", "c": "y", "d": "x"}
    assert list(one(docs, "x", rerank={"q": {"a": 4, "b": 3, "c": 2, "d": 1}}, rerank_depth=2)) == list("bacd")


def test_first_stage_weight_mixes_scaled_scores():
    ranking = one({"a": "y", "b": "x", "c": "y"}, "x", rerank={"q": {"a": 9, "c": 5, "b": 1}}, first_stage_weight=0.25)
    assert ranking == {"b": 0.75, "a": 0.25, "c": 0.125}


def test_a_prior_that_gives_nan_is_named():
    class Broken(testbed.Prior):
        def log_values(self, candidates):
            return np.full(len(candidates.run.docs), np.nan)

    with pytest.raises(testbed.PluginError, match="Broken gave topic 'q', document 'a' the value nan"):
        one({"a": "x"}, "x", priors=[Broken()])


def test_an_explanation_adds_up_to_the_score():
    found = testbed.explain({"a": "x y", "b": "x z z z z z"}, "x y", "b", DIRICHLET)
    assert {part.term: (part.tf, part.values[0]) for part in found.terms} == {
        "x": (1, pytest.approx(math.log(1.5 / 8))),
        "y": (0, pytest.approx(math.log(0.25 / 8))),
    }
    assert found.score == pytest.approx(-5.1397, abs=1e-4)


def test_a_depth_past_any_integer_of_numpy_cuts_nothing():
    assert one(CHECK, "x", depth=10**30) == one(CHECK, "x")
    assert testbed.fuse([{"q": {"a": 1}}], depth=10**30).sizes.tolist() == [1]


def test_indexes_of_one_folder_with_different_tokenizers_do_not_share_queries():
    """An imported index is like that."""
    index, shared = testbed.build_index({"a": "fox", "b": "foxes"}, "simple"), {}
    stemming = testbed.Index(index.artifact, index.corpus, testbed.Tokenizer.of("english"))
    requests = [testbed.Request(each, [testbed.Topic("q", "")], _analyzed=shared) for each in (index, stemming)]
    assert [index.terms[request.analyze(["Foxes"]).terms[0]].as_py() for request in requests] == ["foxes", "fox"]


def test_a_topic_with_no_query_is_no_rival_and_keeps_its_scores():
    topics, given = {"1": "x", "2": "y"}, {topic: {"a": -1, "b": 90} for topic in "123"}
    run = testbed.search(CHECK, topics | {"3": "wolf"}, "rivals", rerank=given)
    assert run.to_dict() == testbed.search(CHECK, topics, "rivals", rerank=given).to_dict() | {"3": given["3"]}


def test_a_run_with_no_judged_result_gets_one_note(caplog):
    caplog.set_level("INFO", "testbed")
    testbed.evaluate({"1": {"b": 1}}, {"1": {"a": 1}})
    assert caplog.text.count("none of the results is judged") == 1


def test_an_open_index_gives_the_times_for_reranking_and_topics_may_be_a_generator():
    index = testbed.build_index({str(day): {"text": "x", "time": f"2011-01-0{day}"} for day in (1, 3)})
    topics = ({"id": "q", "text": "x", "time": "2011-01-02"} for _ in range(1))
    assert list(testbed.search(index, topics, "bm25", rerank={"q": {"1": 1, "3": 2}})["q"]) == ["1"]


def test_an_empty_run_adds_nothing_to_a_fusion_wherever_it_stands():
    run = {"q": {"a": 1}}
    assert testbed.fuse([{}, run]).to_dict() == testbed.fuse([run, {}]).to_dict() == {"q": {"a": 1 / 61}}


def test_explain_finds_a_decomposed_id_and_does_not_pass_over_priors():
    assert testbed.explain({"e\u0301": "x"}, "x", "e\u0301").document == "\xe9"
    evidence = testbed.explain(CHECK, "x", "a", priors=[Long()]).evidence
    score = testbed.search(CHECK, {"1": "x"}, priors=[Long()])["1"]["a"]
    assert sum(one.weight * one.value for one in evidence) == pytest.approx(score)


def test_the_default_fields_may_be_written_out_where_no_document_has_a_title():
    assert one(CHECK, "x", doc_fields=["title", "text"]) == one(CHECK, "x")
    with pytest.raises(testbed.Error, match="no document has the field 'title'"):
        one(CHECK, "x", doc_fields=["title"])
