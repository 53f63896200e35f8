"""Every path through the engine gives what a slow, obvious computation gives."""

import math
import random
from collections import Counter
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.retrieval.engine import paths
from testbed.retrieval.engine import search as engine
from testbed.retrieval.index import postings


class Undeclared(testbed.Smoother):
    def probability(self, stats):
        return (stats.tf + 7 * stats.background) / (stats.length + 7)


class Tangled(testbed.TermRanker):
    """Reads everything and declares nothing."""

    def weight(self, s):
        return np.log(s.tf + s.query_weight / s.length + s.df / s.cf) * s.distinct / s.query_length - s.mean_length


class Saturated(testbed.TermRanker):
    no_match: ClassVar = "split"
    ignores_length: ClassVar = True

    def weight(self, s):
        return np.sqrt(s.query_weight) * np.log((s.tf + s.background) / (s.length + 3))

    def offset(self, stats):
        return -stats.query_length / (stats.distinct + 1)


class Zero(testbed.TermRanker):
    linear: ClassVar = True
    no_match: ClassVar = "zero"

    def weight(self, s):
        return s.query_weight * s.tf * -0.0


class TwoSums(testbed.SumRanker):
    def sums(self):
        return [
            testbed.Sum(lambda s: s.query_weight * s.tf, True, "zero", True, weights=lambda queries: -queries.weights),
            testbed.Sum(lambda s: (s.tf + 1) / (s.length + s.df)),
        ]

    def finish(self, sums, block):
        return sums[0] * sums[1] / block.stats.length + block.stats.query_length


def cosine(terms, doc, everything):
    def idf(term):
        return math.log((len(everything) + 1) / (sum(term in other for other in everything) + 1)) + 1

    in_doc = {term: (1 + math.log(tf)) * idf(term) for term, tf in doc.items()}
    in_query = {s.term: (1 + math.log(s.query_weight)) * idf(s.term) for s in terms}
    product = sum(weight * in_doc.get(term, 0) for term, weight in in_query.items())
    return product / math.hypot(*in_doc.values()) / math.hypot(*in_query.values())


def summed(formula):
    return lambda terms, *_: sum(map(formula, terms))


def bm25(s):
    idf = math.log(1 + (s.documents - s.df + 0.5) / (s.df + 0.5))
    return s.query_weight * idf * s.tf / (s.tf + 1.2 * (0.25 + 0.75 * s.length / s.mean_length))


def likelihood(smoother, probability):
    return {"name": "multinomial", "smoother": smoother}, summed(lambda s: s.query_weight * math.log(probability(s)))


RANKERS = {
    "bm25": ("bm25", summed(bm25)),
    "cosine": ("cosine", cosine),
    "dirichlet": likelihood("dirichlet", lambda s: (s.tf + 1000 * s.background) / (s.length + 1000)),
    "jelinek-mercer": likelihood("jelinek-mercer", lambda s: 0.5 * s.tf / s.length + 0.5 * s.background),
    "undeclared": likelihood(Undeclared(), Undeclared().probability),
    "tangled": (Tangled(), summed(Tangled().weight)),
    "saturated": (Saturated(), lambda ts, *_: sum(map(Saturated().weight, ts)) + Saturated().offset(ts[0])),
    "zero": (Zero(), lambda *_: 0.0),
    "two sums": (
        TwoSums(),
        lambda ts, *_: (
            sum(-s.query_weight * s.tf for s in ts) * sum((s.tf + 1) / (s.length + s.df) for s in ts) / ts[0].length
            + ts[0].query_length
        ),
    ),
}


def slow_search(docs, text, score):
    bags = {doc: Counter(words.split()) for doc, words in docs.items()}
    cf, df = Counter(), Counter()
    for bag in bags.values():
        cf.update(bag)
        df.update(bag.keys())
    query = Counter(term for term in text.split() if term in cf)
    shared = {"documents": len(bags), "mean_length": cf.total() / len(bags), "query_length": query.total()}
    scores = {}
    for doc, bag in bags.items():
        terms = [
            SimpleNamespace(
                **{"term": term, "tf": bag[term], "length": bag.total(), "distinct": len(bag), "query_weight": count},
                **{"df": df[term], "cf": cf[term], "background": cf[term] / cf.total(), **shared},
            )
            for term, count in query.items()
        ]
        if any(s.tf for s in terms):
            scores[doc] = score(terms, bag, bags.values())
    return scores


def assert_same_ranking(ours, expected, depth):
    assert len(ours) == min(depth, len(expected))
    assert ours == pytest.approx({doc: expected[doc] for doc in ours}, rel=1e-9, abs=1e-12)
    assert list(ours) == sorted(ours, key=lambda doc: (ours[doc], doc), reverse=True)
    lowest = min(ours.values(), default=0)
    assert all(score <= lowest + 1e-9 * abs(lowest) + 1e-12 for doc, score in expected.items() if doc not in ours)


def zipf_texts(count, seed, longest=30, vocabulary=60):
    draw, words = random.Random(seed), [f"w{n}" for n in range(vocabulary)]
    weights = [1 / rank for rank in range(1, vocabulary + 1)]
    return {f"d{n}": " ".join(draw.choices(words, weights, k=draw.randrange(longest))) for n in range(count)}


texts = st.lists(st.sampled_from("abcdefg"), max_size=9).map(" ".join)


@given(
    docs=st.dictionaries(st.text("ab10é", min_size=1, max_size=3), texts, min_size=1, max_size=12),
    queries=st.lists(texts, min_size=1, max_size=4),
    depth=st.integers(1, 14),
)
def test_every_ranker_equals_the_slow_computation(docs, queries, depth):
    index, topics = testbed.build_index(docs, "whitespace"), {str(n): f"{text} z" for n, text in enumerate(queries)}
    for ranker, score in RANKERS.values():
        run = testbed.search(index, topics, ranker, depth)
        for topic, text in topics.items():
            assert_same_ranking(run[topic], slow_search(docs, text, score), depth)


@pytest.mark.parametrize("name", [name for name in RANKERS if name != "cosine"])
@pytest.mark.parametrize("depth", [5, 100, 5000])
def test_segments_batches_and_thresholds_change_nothing(name, depth, monkeypatch, tmp_path):
    docs, topics, (ranker, score) = zipf_texts(1500, 1), zipf_texts(24, 2), RANKERS[name]
    whole = testbed.search(testbed.build_index(docs, "whitespace"), topics, ranker, depth)
    for topic in list(topics)[:2]:
        assert_same_ranking(whole[topic], slow_search(docs, topics[topic], score), depth)

    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path))
    monkeypatch.setenv("TESTBED_THREADS", "3")
    monkeypatch.setattr(postings, "MOST_DOCUMENTS", 400)
    monkeypatch.setattr(postings, "MOST_CODES", 60)
    monkeypatch.setattr(engine, "_MOST_VALUES", 3000)
    index = testbed.build_index(dict(reversed(docs.items())), "whitespace")
    pieces = testbed.search(index, topics, ranker, depth)
    assert len(index._postings.segments) == 4
    assert np.array_equal(pieces.docs, whole.docs)
    assert np.array_equal(pieces.scores, whole.scores)


@pytest.mark.parametrize("name", RANKERS)
def test_equal_documents_tie_exactly_and_reranking_agrees(name):
    docs, topics, ranker = zipf_texts(100, 3), zipf_texts(12, 4), RANKERS[name][0]
    docs |= {f"copy-{doc}": " ".join(reversed(text.split())) for doc, text in docs.items()}
    index = testbed.build_index(docs, "whitespace")
    run = testbed.search(index, topics, ranker)
    again = testbed.search(index, topics, ranker, rerank=run)
    for topic in topics:
        assert again[topic] == pytest.approx(run[topic], rel=1e-9, abs=1e-12)
        for scores in run[topic], again[topic]:
            assert all(scores[f"copy-{doc}"] == scores[doc] for doc in scores if doc.startswith("d"))


def test_scores_that_differ_in_their_last_bits_are_ordered():
    class Close(testbed.TermRanker):
        def weight(self, s):
            return np.where(s.length == 1, -1e30, 1 + (s.length * 7919 % 601) * 2.0**-52)

    run = testbed.search({f"d{n}": "a " * n for n in range(1, 600)}, {"q": "a"}, Close(), tokenizer="whitespace")
    assert list(run["q"]) == [f"d{n}" for n in sorted(range(2, 600), key=lambda n: -(n * 7919 % 601))] + ["d1"]


def test_a_threshold_guessed_too_high_is_lowered():
    docs = {f"{9999 - n}": "a " * (2 + n if n % 15 == 0 else 1) + "b" for n in range(900)}
    run = testbed.search(docs, {"q": "a"}, "bm25", 100, tokenizer="whitespace")
    assert_same_ranking(run["q"], slow_search(docs, "a", summed(bm25)), 100)


@pytest.mark.parametrize(
    ("declaration", "formula"),
    [
        ({"linear": True}, lambda s: s.tf * s.query_weight**2),
        ({"linear": True}, lambda s: s.tf * s.query_weight / s.query_length),
        ({"no_match": "zero"}, lambda s: s.tf + s.background),
        ({"no_match": "split"}, lambda s: s.tf + s.background * s.length),
        ({"ignores_length": True}, lambda s: s.tf / s.length),
    ],
)
def test_a_false_declaration_is_an_error(declaration, formula):
    class Liar(testbed.SumRanker):
        def sums(self):
            return [testbed.Sum(formula, **declaration)]

    with pytest.raises(testbed.PluginError, match=f"Liar declares {next(iter(declaration))}"):
        testbed.search(zipf_texts(50, 5), zipf_texts(5, 6), Liar(), tokenizer="whitespace")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda s: np.where(s.length == 2, np.nan, s.tf), "Broken gave topic 'q', document 'a' the score nan"),
        (lambda s: np.log(s.tf), "Broken gave topic 'q', document '.' the score -inf"),
        (lambda s: np.ones(3), r"Broken returned shape \(3,\)"),
        (lambda s: None, "Broken returned a NoneType"),
        (lambda s: s.idf, "Broken raised AttributeError: stats.idf is not available"),
    ],
)
def test_a_broken_formula_is_named(formula, message):
    class Broken(testbed.TermRanker):
        def weight(self, stats):
            return formula(stats)

    with pytest.raises(testbed.PluginError, match=message):
        testbed.search({"a": "x y", "b": "x z z"}, {"q": "x y"}, Broken())


@pytest.mark.parametrize("ranker", ["bm25", "multinomial"])
def test_limits_hold_in_every_segment(ranker, monkeypatch):
    monkeypatch.setattr(postings, "MOST_DOCUMENTS", 50)
    index = testbed.build_index({doc[1:]: text for doc, text in zipf_texts(400, 7).items()}, "whitespace")
    topics = [
        {"id": doc[1:], "text": text, "querytweettime": "150"} for doc, text in zipf_texts(150, 7).items() if text
    ]
    cut = testbed.search(index, topics, ranker, 3, drop_self=True)
    for topic, ranking in testbed.search(index, {t["id"]: t["text"] for t in topics}, ranker).items():
        assert list(cut[topic].items()) == [(d, s) for d, s in ranking.items() if int(d) <= 150 and d != topic][:3]


class Listed(testbed.Prior):
    """Gets every match."""

    def log_values(self, candidates):
        return np.sin(candidates.run.docs // 3) + 0 * candidates.run.rows


class Known(testbed.Prior):
    def log_values(self, candidates):
        return np.sin(candidates.run.docs // 3)


class Against(testbed.QueryModel):
    def build(self, request):
        plain = request.analyze([topic.text for topic in request.topics])
        return testbed.Queries(plain.topics, plain.offsets, plain.terms, plain.weights * (plain.terms % 3 - 0.7))


def on_both_paths(*arguments, **keys):
    runs = []
    for sifts in False, True:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(paths, "FEWEST_POSTINGS", 0)
            patch.setattr(paths, "sifting_pays", lambda *_, sifts=sifts: sifts)
            runs.append(testbed.search(*arguments, **keys))
    assert_same_bits(*runs)
    return runs[0]


def assert_same_bits(one, other):
    assert all(getattr(one, part).tobytes() == getattr(other, part).tobytes() for part in ("offsets", "docs", "scores"))


@pytest.fixture(scope="module")
def segmented():
    """The documents with the highest ids are the longest, so thresholds that are guessed from them are often wrong."""
    docs = dict(enumerate(sorted(zipf_texts(1200, 8).values(), key=len), 1000))
    docs = {str(doc): text for doc, text in docs.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postings, "MOST_DOCUMENTS", 250)
        patch.setattr(postings, "MOST_CODES", 80)
        return docs, testbed.build_index(docs, "whitespace")


@given(
    name=st.sampled_from([name for name in RANKERS if name != "cosine"]),
    words=st.lists(st.integers(0, 59), min_size=1, max_size=12),
    depth=st.sampled_from([1, 7, 60, 400, 2000]),
    own=st.integers(1000, 2199),
    latest=st.none() | st.integers(990, 2199),
    drop_self=st.booleans(),
)
def test_every_path_equals_the_slow_computation_within_limits(segmented, name, words, depth, own, latest, drop_self):
    (docs, index), (ranker, score), text = segmented, RANKERS[name], " ".join(f"w{word}" for word in words)
    topic = {"id": str(own), "text": text} | ({"querytweettime": str(latest)} if latest else {})
    run = on_both_paths(index, [topic], ranker, depth, drop_self=drop_self)
    seen = {doc for doc in docs if int(doc) <= (latest or 9999) and not (drop_self and int(doc) == own)}
    expected = {doc: value for doc, value in slow_search(docs, text, score).items() if doc in seen}
    assert_same_ranking(run[str(own)], expected, depth)


def test_thresholds_that_are_first_guessed_in_a_later_segment(segmented):
    topics = {f"{one}-{other}": f"w{one} w{other}" for one in range(10, 60) for other in range(one, 60, 7)}
    for depth in range(20, 200, 9):
        on_both_paths(segmented[1], topics, "multinomial" if depth % 2 else "bm25", depth)


@pytest.mark.parametrize("name", ["bm25", "dirichlet", "undeclared", "zero", "two sums"])
@pytest.mark.parametrize("depth", [3, 150])
def test_priors_of_documents_and_negative_weights_change_no_bit(segmented, name, depth):
    topics = [{"id": str(1500 + n), "text": text or "z"} for n, text in enumerate(zipf_texts(20, 9, 6).values())]
    topics[0]["querytweettime"] = "1400"
    asked = segmented[1], topics, RANKERS[name][0], depth
    on_both_paths(*asked, query_model=Against())
    for weights in [0.05], [-2.0, 0.3]:
        slow = testbed.search(*asked, drop_self=True, priors=[Listed(weight=weight) for weight in weights])
        assert_same_bits(slow, on_both_paths(*asked, drop_self=True, priors=[Known(weight=w) for w in weights]))
