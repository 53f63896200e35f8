"""No stage computes a topic twice for the same input, and large runs go in batches that change nothing."""

import collections
from typing import ClassVar

import numpy as np
import pytest

import testbed
from testbed.retrieval.engine import search as engine
from testbed.retrieval.stages import pipeline
from testbed.store import outputs

RANDOM = np.random.default_rng(0)
DOCS = {f"d{n}": " ".join(f"w{word}" for word in RANDOM.integers(12, size=RANDOM.integers(3, 20))) for n in range(40)}
TOPICS = {f"q{n}": f"w{n % 12} w{n // 2 % 12}" for n in range(22)}
QRELS = {f"q{n}": {f"d{doc}": 1 for doc in RANDOM.integers(40, size=6)} for n in range(20)}
SCORED = collections.Counter()


class Length(testbed.Ranker):
    """Learns which topics it was fitted on, and prefers long texts."""

    uses_terms: ClassVar[bool] = False
    seen: tuple[str, ...] | None = None

    @property
    def learns(self):
        return self.seen is None

    def fit(self, training):
        return self.model_copy(update={"seen": training.given.ids})

    def rank(self, request, queries, depth):
        SCORED.update((self.seen, topic) for topic in request.ids)
        texts = request.corpus.texts(request.candidates.docs).to_pylist()
        return request.candidates.rescored(np.array([len(text) for text in texts], float))


class Even(testbed.Prior):
    def log_values(self, candidates):
        SCORED.update(("prior", topic) for topic in candidates.request.ids)
        return candidates.run.docs % 2


@pytest.fixture
def searched(monkeypatch):
    """How often each topic is searched for."""
    counts, search = collections.Counter(), engine.search
    monkeypatch.setattr(engine, "search", lambda *given: counts.update(given[2].topics) or search(*given))
    SCORED.clear()
    return counts


def compare(tmp_path, systems, **keys):
    data = {"docs": DOCS, "topics": TOPICS, "qrels": QRELS}
    return testbed.compare({"data": data, "systems": systems, "measures": ["AP", "NumRel"], **keys}, runs=tmp_path)


def test_a_learned_reranker_scores_a_topic_once_and_only_with_a_model_that_never_saw_it(tmp_path, searched):
    compare(tmp_path, {"first": {"ranker": "bm25"}, "second": {"rerank": "first", "ranker": Length()}})
    assert (
        searched == collections.Counter(TOPICS.keys()) == collections.Counter(topic for _, topic in SCORED.elements())
    )
    assert not any(topic in seen for seen, topic in SCORED)


def test_what_learns_from_a_learned_ranker_has_each_of_its_models_score_a_topic_once(tmp_path, searched):
    second = {"rerank": "first", "ranker": Length(), "first_stage_weight": "learn"}
    fused = {"fusion": {"name": "combsum", "weights": "learn"}, "of": ["first", "second"]}
    compare(tmp_path, {"first": {"ranker": "bm25"}, "second": second, "fused": fused})
    assert set(searched.values()) == set(SCORED.values()) == {1} and len({seen for seen, _ in SCORED}) == 6


def test_folds_and_cells_share_a_search_and_a_priors_values(tmp_path, searched):
    priors = [[Even(weight=weight)] for weight in (0.1, 1, "learn")]
    compare(tmp_path, {"swept": {"ranker": "bm25", "priors": priors}})
    assert searched == collections.Counter(TOPICS.keys()) and set(SCORED.values()) == {1}


def test_a_ranker_of_text_builds_no_index(monkeypatch):
    monkeypatch.setattr("testbed.retrieval.index.build.build_index", None)
    run = testbed.search({"a": "fox", "b": "red fox"}, {"1": "fox"}, Length(seen=()), rerank={"1": {"a": 2, "b": 1}})
    assert run["1"] == {"b": 7, "a": 3}


def test_only_judged_asks_no_other_topic(tmp_path, searched):
    narrow = compare(tmp_path, {"bm25": {"ranker": "bm25"}}, only_judged=True)
    assert searched.keys() == QRELS.keys() and narrow.notes == []
    assert narrow.systems["bm25"].scores == compare(tmp_path, {"bm25": {"ranker": "bm25"}}).systems["bm25"].scores


def test_batches_and_parts_change_no_ranking_and_no_score(tmp_path, monkeypatch, cli):
    systems = {"a": {"ranker": "bm25", "query_model": "rm3"}, "b": {"ranker": "dph", "priors": [Even(weight="learn")]}}
    systems["fused"] = {"fusion": "rrf", "of": ["a", "b"]}
    whole, run = compare(tmp_path / "whole", systems), testbed.search(DOCS, TOPICS)
    monkeypatch.setattr(pipeline, "_RESULTS_AT_ONCE", 130)
    monkeypatch.setattr(outputs, "PART_ROWS", 200)
    parted = compare(tmp_path / "parted", systems)
    assert (
        len(list(testbed.search_batches(DOCS, TOPICS))) == 8 and testbed.search(DOCS, TOPICS).to_dict() == run.to_dict()
    )
    assert len(list(tmp_path.glob("parted/outputs/*.parquet"))) > 12 and parted.exhibits == whole.exhibits
    for name in systems:
        assert parted.systems[name].scores == whole.systems[name].scores
        first, second = (cli("export", f"experiment:{name}", "--runs", runs).out for runs in ("whole", "parted"))
        assert first == second != ""
