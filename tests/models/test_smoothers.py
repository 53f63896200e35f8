"""Each smoother is a distribution, and the right one."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import testbed

SMOOTHERS = ["absolute", "additive", "backoff", "dirichlet", "jelinek-mercer", "leave-one-out", "two-stage"]
texts = st.lists(st.sampled_from("abcde"), max_size=9).map(" ".join)


@settings(max_examples=20)
@given(st.lists(texts, max_size=5))
def test_each_sums_to_one_and_is_what_a_search_uses(others):
    index = testbed.build_index(dict(enumerate(["", "a b c d e e", *others])), "whitespace")
    docs, terms = np.arange(index.documents), np.arange(index.vocabulary)
    stats = index.stats(terms[None], docs[:, None], tf=index.counts(docs, terms))
    for name in SMOOTHERS:
        table = testbed.Smoother.of(name).prepare(index).probability(stats)
        assert (table > 0).all()
        assert table.sum(axis=1) == pytest.approx(np.ones(len(docs)), rel=1e-12)
        found = testbed.search(index, {"q": "a b c d e"}, {"name": "multinomial", "smoother": name})
        assert found.scores == pytest.approx(np.log(table).sum(axis=1)[found.docs], rel=1e-9)


@pytest.mark.parametrize(
    ("smoother", "seen", "unseen"),
    [
        ({"name": "absolute", "delta": 0.5}, (2.5 + 0.5 * 2 * 3 / 8) / 4, 0.5 * 2 * 2 / 8 / 4),
        ({"name": "additive", "alpha": 1}, 4 / 8, 1 / 8),
        ({"name": "backoff", "alpha": 0.2}, 0.8 * 3 / 4, 0.2 / 2),
        ({"name": "two-stage", "mu": 8, "weight": 0.1}, 0.9 * 6 / 12 + 0.1 * 3 / 8, 0.9 * 2 / 12 + 0.1 * 2 / 8),
    ],
)
def test_worked_examples(smoother, seen, unseen):
    ranker, docs = {"name": "multinomial", "smoother": smoother}, {"a": "x x x y", "b": "y z z w"}
    run = testbed.search(docs, {"seen": "x", "both": "x z"}, ranker, tokenizer="whitespace")
    assert run["seen"]["a"] == pytest.approx(math.log(seen))
    assert run["both"]["a"] == pytest.approx(math.log(seen * unseen))


def estimate(texts):
    return testbed.Smoother.of("leave-one-out").prepare(testbed.build_index(dict(enumerate(texts)), "whitespace")).mu


def test_leave_one_out_maximises_its_likelihood_and_finds_a_planted_mu():
    random = np.random.default_rng(0)
    docs = [random.choice(30, random.integers(40), p=random.dirichlet(np.full(30, 20 / 30))) for _ in range(2500)]
    bags = [Counter(doc.tolist()) for doc in docs]
    cf = Counter(np.concatenate(docs).tolist())
    n, p, length = np.array([(n, cf[t] / cf.total(), bag.total()) for bag in bags for t, n in bag.items()]).T
    best = optimize.minimize_scalar(lambda mu: -n @ np.log((n - 1 + mu * p) / (length - 1 + mu)), bounds=(1, 1000)).x
    assert estimate(" ".join(map(str, doc)) for doc in docs) == pytest.approx(best, rel=1e-4)
    assert best == pytest.approx(20, rel=0.1)


def test_leave_one_out_is_finite_where_its_likelihood_has_no_peak():
    assert estimate(["a b", "c d"]) == pytest.approx(1e6)
    assert estimate(["a a", "b b"]) == pytest.approx(1e-2)
