"""Priors that the engine adds itself, against the same priors on every match."""

import numpy as np
import pytest

import testbed
from testbed.retrieval.stages import boost, combine

RANDOM = np.random.default_rng(0)
WORDS = ["fox", "Hen", "RT", "#owl", "@ann", "THE", "http://a.example/b", ":)", "the", "pen.", "rare1", "rare2"]
DOCS = {
    f"d{n}": {"text": " ".join(words), "vector": dict.fromkeys(words, n / 7), "reposts": n % 5, "time": 1e9 + n}
    for n in range(60)
    for words in [RANDOM.choice(WORDS, RANDOM.integers(0, 9)).tolist()]
}
TOPICS = {
    f"d{n}": {"text": text, "vector": dict.fromkeys(text.split(), 1), "time": 1e9 + 30 + 9 * n}
    for n, text in enumerate(["fox hen", "pen fox owl", "hen", "new"])
}


class Longest(testbed.Prior):
    """Depends on the other candidates, and does not say so."""

    def log_values(self, candidates):
        lengths = candidates.index.lengths[candidates.run.docs]
        return lengths / lengths.max()


class Careful(testbed.Prior):
    def log_values(self, candidates):
        try:
            return candidates.run.ranks
        except Exception:
            return candidates.run.docs


class Logarithm(testbed.Prior):
    """Is not finite for empty documents, which never match."""

    def log_values(self, candidates):
        return np.log(candidates.request.index.lengths[candidates.run.docs])


def lists_every_match(monkeypatch, ranker, prior, topics=TOPICS):
    """Say whether a search does, having checked that it gives the same bits either way."""
    listed, apply = [], combine.Combine.apply
    monkeypatch.setattr(combine.Combine, "apply", lambda *given: listed.append(1) or apply(*given))
    run = testbed.search(DOCS, topics, ranker, 7, priors=[prior], drop_self=True)
    slow = bool(listed)
    monkeypatch.setattr(boost, "_of_documents", lambda *_: None)
    assert dict(run) == dict(testbed.search(DOCS, topics, ranker, 7, priors=[prior], drop_self=True))
    assert len(run.docs)
    return slow


@pytest.mark.parametrize("name", sorted(set(testbed.Registry().offers("prior")) - {"followers"}))
def test_only_priors_that_read_the_topics_get_every_match(name, monkeypatch):
    reads_topics = name in ("burst", "coverage", "feedback", "phrases", "recency")
    assert lists_every_match(monkeypatch, "bm25", {"name": name, "weight": 0.3}) == reads_topics


@pytest.mark.parametrize("ranker", ["sdm", "bm25f", "impact"])
def test_virtual_rankers_add_priors_themselves(ranker, monkeypatch):
    assert not lists_every_match(monkeypatch, ranker, {"name": "length", "weight": -0.4})


@pytest.mark.parametrize(("prior", "slow"), [(Longest(), True), (Careful(), True), (Logarithm(), False)])
def test_a_prior_declares_nothing(prior, slow, monkeypatch):
    assert lists_every_match(monkeypatch, "multinomial", prior) == slow


def test_a_few_matches_are_not_worth_judging_every_document(monkeypatch):
    assert lists_every_match(monkeypatch, "bm25", "length", {"1": "rare1"})
