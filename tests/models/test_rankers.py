"""Every ranker gives what a slow, obvious computation gives, when it searches and when it reranks."""

import math
import random
from collections import Counter
from decimal import Decimal, localcontext
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import testbed
from testbed_lm.divergence import divergence
from testbed_lm.urns import log_rising
from testbed_lm.wallenius import log_integral


class Weighted(testbed.QueryModel):
    """Each count times a factor that depends on the term."""

    factor: float = 0.37

    def build(self, request):
        queries = request.analyze([topic.text for topic in request.topics])
        return queries.reweighted(queries.weights * self.factor * np.sqrt(request.index.df[queries.terms]))


def collection(docs):
    words = {doc: text.split() for doc, text in docs.items()}
    cf = Counter(word for text in words.values() for word in text)
    df = Counter(word for text in words.values() for word in set(text))
    return SimpleNamespace(words=words, cf=cf, df=df, size=len(docs), tokens=cf.total())


def log_choose(left, drawn):
    return math.lgamma(left + drawn + 1) - math.lgamma(left + 1) - math.lgamma(drawn + 1)


def urns(query, words, c, mu, scale):
    """The balls that stay, of each term and in all: in the document's urn, then in the collection's."""
    doc = Counter(words)
    own = {term: scale * (doc[term] + mu * c.cf[term] / c.tokens) for term in query}
    return (own, scale * (len(words) + mu)), ({term: scale * c.cf[term] for term in query}, scale * c.tokens)


def dcm(query, words, c):
    left, total = urns(query, words, c, 7, 1)[0]
    drawn = math.fsum(math.lgamma(left[term] + q) - math.lgamma(left[term]) for term, q in query.items())
    return drawn - math.lgamma(total + sum(query.values())) + math.lgamma(total)


def odds(log_probability):
    def score(query, words, c):
        own, pooled = (log_probability(query, left, total, c) for left, total in urns(query, words, c, 7, 30))
        return own - pooled

    return score


def central(query, left, total, c):
    return math.fsum(log_choose(left[term], q) for term, q in query.items()) - log_choose(total, sum(query.values()))


def replaced(query, left, total, c):
    return math.fsum(q * math.log((left[term] + 1) / (total + 1)) for term, q in query.items())


def noncentral(query, left, total, c):
    idf = np.array([math.log((c.size + 1) / (c.df[term] + 0.5)) for term in query])
    weights, draws, balls = idf / idf.mean(), np.array(list(query.values())), np.array(list(left.values()))
    staying = weights @ balls + total - balls.sum()

    def log_integrand(y):  # x = exp(-y)
        return draws @ np.log(-np.expm1(-y * weights / staying)) - y

    peak = optimize.minimize_scalar(lambda y: -log_integrand(y), bounds=(0, draws.sum() + 1), method="bounded").x
    top, reach = log_integrand(peak), 15 * math.sqrt(peak + 1) + 40
    area = sum(
        integrate.quad(lambda y: math.exp(log_integrand(y) - top), *ends, epsabs=0, epsrel=1e-10)[0]
        for ends in ((max(peak - reach, 0), peak), (peak, peak + reach))
    )
    return math.fsum(log_choose(left[term], q) for term, q in query.items()) + top + math.log(area)


def matched(formula):
    def score(query, words, c):
        doc = Counter(words)
        return sum(q * formula(doc[term], len(words), c.cf[term], c) for term, q in query.items() if term in doc)

    return score


def dph(tf, length, cf, c):
    if tf == length:
        return 0
    information = tf * math.log2(tf * (c.tokens / c.size) / length * c.size / cf)
    return (1 - tf / length) ** 2 / (tf + 1) * (information + math.log2(2 * math.pi * tf * (1 - tf / length)) / 2)


def pl2(tf, length, cf, c):
    tf, mean = tf * math.log2(1 + 2 * c.tokens / c.size / length), cf / c.size
    stirling = tf * math.log(tf) - tf + math.log(2 * math.pi * tf) / 2
    return -(tf * math.log(mean) - mean - stirling) / math.log(2) / (tf + 1)


def best_passage(query, words, c):
    gains = [min(query.get(word, 0), 1) / c.df[word] * (words.index(word) == at) for at, word in enumerate(words)]
    stretches = ((first, last) for last in range(len(words)) for first in range(last + 1))
    return max((sum(gains[first : last + 1]) - 0.05 * (last - first) for first, last in stretches), default=0)


URNS = {"mu": 7, "scale": 30}
RANKERS = {
    "dcm": ({"name": "dcm", "mu": 7}, dcm),
    "hypergeometric": ({"name": "hypergeometric", **URNS}, odds(central)),
    "control": ({"name": "hypergeometric", "replacement": True, **URNS}, odds(replaced)),
    "wallenius": ({"name": "wallenius", **URNS}, odds(noncentral)),
    "unbiased": ({"name": "wallenius", "bias": 0, **URNS}, odds(central)),
    "backoff-kl": ("backoff-kl", lambda query, words, c: -divergence(query, Counter(words)) if words else -10_000),
    "dph": ("dph", matched(dph)),
    "pl2": ({"name": "pl2", "c": 2}, matched(pl2)),
    "best-passage": ({"name": "best-passage", "cost": 0.05}, best_passage),
}


def check(name, docs, topics, fractional):
    (ranker, score), c, index = RANKERS[name], collection(docs), testbed.build_index(docs, "whitespace")
    keys = {"query_model": Weighted()} if fractional else {}
    everything = testbed.Run.from_dict({topic: dict.fromkeys(docs, 1.0) for topic in topics})
    searched = testbed.search(index, topics, ranker, **keys)
    reranked = testbed.search(index, topics, ranker, rerank=everything, **keys)
    for topic, text in topics.items():
        counts = Counter(word for word in text.split() if word in c.cf)
        query = {term: n * (0.37 * math.sqrt(c.df[term]) if fractional else 1) for term, n in counts.items()}
        expected = {doc: score(query, words, c) if query else 1.0 for doc, words in c.words.items()}
        matches = {doc: value for doc, value in expected.items() if query.keys() & c.words[doc]}
        assert reranked[topic] == pytest.approx(expected, rel=1e-9, abs=1e-9)
        assert searched[topic] == pytest.approx(matches, rel=1e-9, abs=1e-9)


def zipf_texts(count, seed, length, vocabulary):
    draw, words = random.Random(seed), [f"w{n}" for n in range(vocabulary)]
    weights = [1 / rank for rank in range(1, vocabulary + 1)]
    return {f"d{n}": " ".join(draw.choices(words, weights, k=draw.randint(*length))) for n in range(count)}


texts = st.lists(st.sampled_from("abcdefg"), max_size=9).map(" ".join)


@settings(max_examples=20)
@given(st.lists(texts, min_size=1, max_size=6), st.lists(texts, min_size=1, max_size=3), st.booleans())
def test_every_ranker_equals_the_slow_computation(docs, queries, fractional):
    docs, topics = {f"d{n}": text for n, text in enumerate(docs)}, {f"q{n}": f"{q} z" for n, q in enumerate(queries)}
    for name in RANKERS:
        check(name, docs, topics, fractional)


@pytest.mark.parametrize("name", RANKERS)
@pytest.mark.parametrize("fractional", [False, True])
def test_a_query_of_20000_words_is_exact(name, fractional):
    check(name, zipf_texts(8, 1, (1, 200), 3000), zipf_texts(1, 2, (20_000, 20_000), 3000), fractional)


@pytest.mark.parametrize("name", RANKERS)
def test_equal_documents_tie_exactly(name):
    docs, topics, ranker = zipf_texts(60, 3, (0, 80), 90), zipf_texts(12, 4, (1, 300), 90), RANKERS[name][0]
    order = 1 if name == "best-passage" else -1
    docs |= {f"copy-{doc}": " ".join(text.split()[::order]) for doc, text in docs.items()}
    index = testbed.build_index(docs, "whitespace")
    run = testbed.search(index, topics, ranker)
    for scores in *run.values(), *testbed.search(index, topics, ranker, rerank=run).values():
        assert all(scores[f"copy-{doc}"] == scores[doc] for doc in scores if doc.startswith("d"))


DOCS = {"a": "x y", "b": "x y y y", "c": "x x x x x x"}


def scores(ranker, query="x x y", docs=DOCS, **keys):
    return testbed.search(docs, {"q": query}, ranker, tokenizer="whitespace", **keys)["q"]


@pytest.mark.parametrize(
    ("ranker", "expected"),
    [
        ({"name": "multinomial", "smoother": {"name": "dirichlet", "mu": 2}}, [-1.953462, -2.381400, -2.658929]),
        ({"name": "dcm", "mu": 2}, [-2.225395, -2.466558, -2.872023]),
        ({"name": "hypergeometric", "mu": 2, "scale": 1}, [0.106841, -0.209012, -0.230214]),
        ("bm25", [0.421181, 0.457109, 0.209461]),
    ],
)
def test_check_values(ranker, expected):
    assert scores(ranker) == pytest.approx(dict(zip("abc", expected, strict=True)), abs=5e-7)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 5), st.integers(0, 4)), min_size=2, max_size=4))
def test_the_urn_models_are_scipys_distributions(columns):
    tf, other, q = np.array([(1, 1, 1), *columns]).T
    doc, rest, query = (" ".join(f"t{at} " * n for at, n in enumerate(counts)) for counts in (tf, other, q))
    docs, cf = {"a": doc, "b": rest}, tf + other
    mu, orders = float(cf.sum()), math.lgamma(q.sum() + 1) - sum(math.lgamma(n + 1) for n in q)  # so that μ·p = cf
    multinomial = scores({"name": "multinomial", "smoother": {"name": "dirichlet", "mu": mu}}, query, docs)["a"]
    assert multinomial + orders == pytest.approx(stats.multinomial.logpmf(q, q.sum(), (tf + cf) / (tf + cf).sum()))
    compound = scores({"name": "dcm", "mu": mu}, query, docs)["a"]
    assert compound + orders == pytest.approx(stats.dirichlet_multinomial.logpmf(q, tf + cf, q.sum()))
    own, pooled = (stats.multivariate_hypergeom.logpmf(q, 3 * balls + q, q.sum()) for balls in (tf + cf, cf))
    assert scores({"name": "hypergeometric", "mu": mu, "scale": 3}, query, docs)["a"] == pytest.approx(own - pooled)


def wallenius(draws, balls, weights):
    draws, balls, weights = map(np.array, (draws, balls, weights))
    integral = log_integral(weights, draws, np.array([weights @ (balls - draws)]))[0]
    return math.prod(map(math.comb, balls, draws)) * math.exp(integral)


def test_wallenius_check_values():
    assert wallenius([2, 1, 1], [4, 3, 5], [3, 1, 0.5]) == pytest.approx(0.2256348540, abs=5e-11)
    assert wallenius([2, 1, 1], [4, 3, 5], [1, 1, 1]) == pytest.approx(2 / 11, rel=1e-12)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 30), st.integers(1, 30), st.floats(0.2, 5))
def test_wallenius_is_scipys_for_two_colours(red, white, more_red, more_white, weight):
    balls = [red + more_red, white + more_white]
    expected = stats.nchypergeom_wallenius.pmf(red, sum(balls), balls[0], red + white, weight)
    assert wallenius([red, white], balls, [weight, 1]) == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("start", [1e-9, 0.3, 17.0, 999.9, 1000.0, 3e4, 1e9, 1e15])
def test_rising_factorials_keep_their_digits(start):
    with localcontext(prec=40):
        exact = [float(math.prod(Decimal(start) + n for n in range(steps)).ln()) for steps in (1, 2, 500)]
    assert log_rising(np.array([[start], [2.0]]), np.array([1.0, 2, 500]))[0] == pytest.approx(exact, rel=1e-12)


def test_a_large_scale_ranks_as_the_multinomial():
    docs, query = zipf_texts(30, 5, (5, 80), 90), zipf_texts(1, 6, (200, 200), 90)["d0"]
    limit, plain = scores({"name": "hypergeometric", "scale": 1e12}, query, docs), scores("multinomial", query, docs)
    assert np.ptp([limit[doc] - plain[doc] for doc in plain]) < 1e-8


@pytest.mark.parametrize("ranker", ["dcm", "hypergeometric", "wallenius", "backoff-kl"])
def test_a_negative_weight_is_no_count(ranker):
    with pytest.raises(testbed.Error, match="topic 'q' has a negative one"):
        scores(ranker, query_model=Weighted(factor=-1))


@pytest.mark.parametrize("ranker", ["wallenius", "best-passage"])
def test_a_first_stage_of_its_own_keeps_the_rules(ranker):
    run = testbed.search(DOCS, {"a": "x x y"}, {"name": ranker, "pool": 1}, 2, tokenizer="whitespace", drop_self=True)
    assert set(run["a"]) == {"b", "c"}


@pytest.mark.parametrize("ranker", ["dcm", "hypergeometric", "dph", "pl2"])
def test_an_explanation_adds_up(ranker):
    found = testbed.explain(DOCS, "x x y", "b", ranker, tokenizer="whitespace")
    assert sum(part.values[0] for part in found.terms) + found.offset == pytest.approx(scores(ranker)["b"])
