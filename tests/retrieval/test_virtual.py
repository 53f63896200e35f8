"""Windows, fields and given weights, against plain computations and SciPy."""

import json
import math
import random
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import testbed
from testbed.retrieval import virtual
from testbed.retrieval.engine import paths
from testbed.retrieval.index import positions, postings, windows


def words(draw, most):
    return " ".join(f"w{int(draw.paretovariate(0.7)) % 12}" for _ in range(draw.randint(0, most)))


def planted(seed):
    draw = random.Random(seed)
    docs = {str(n): {"title": words(draw, 3), "text": words(draw, 25), "time": 1e9 + n} for n in range(40)}
    topics = {str(n): {"text": f"{words(draw, 5)} new {words(draw, 3)}", "time": 1e9 + 10 + 5 * n} for n in range(9)}
    return docs, topics


def in_threes(offsets):
    return [slice(at, min(at + 3, len(offsets) - 1)) for at in range(0, len(offsets), 3)]


@pytest.fixture(params=["whole", "in pieces", "sifted"])
def pieces(request, monkeypatch, tmp_path):
    if request.param == "sifted":
        monkeypatch.setattr(paths, "FEWEST_POSTINGS", 0)
        monkeypatch.setattr(paths, "sifting_pays", lambda *_: True)
    if request.param != "whole":
        monkeypatch.setenv("TESTBED_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(postings, "MOST_DOCUMENTS", 16)
        monkeypatch.setattr(windows, "term_ranges", in_threes)
        monkeypatch.setattr(virtual, "_POSTINGS_AT_ONCE", 100)


def in_window(tokens, first, second, width, ordered):
    places = product(*([at for at, token in enumerate(tokens) if token == term] for term in (first, second)))
    return len({frozenset((i, j)) for i, j in places if 0 < (j - i if ordered else abs(j - i)) < width})


def plain_sdm(docs, text, probability):
    tokens, asked = {doc: f"{own['title']} {own['text']}".split() for doc, own in docs.items()}, text.split()
    features = [(0.85, {doc: own.count(term) for doc, own in tokens.items()}) for term in asked]
    for pair, (weight, *window) in product(pairwise(asked), [(0.1, 2, True), (0.05, 8, False)]):
        features.append((weight, {doc: in_window(own, *pair, *window) for doc, own in tokens.items()}))
    total, features = sum(map(len, tokens.values())), [(w, tf) for w, tf in features if any(tf.values())]
    return {
        doc: sum(w * math.log(probability(tf[doc], own, sum(tf.values()) / total)) for w, tf in features)
        for doc, own in tokens.items()
        if set(own) & set(asked)
    }


def plain_bm25f(docs, text, weights, k1=1.2, b=0.75):
    tokens = {field: {doc: own[field].split() for doc, own in docs.items()} for field in weights}
    scores = Counter()
    for term in text.split():
        tf = Counter()
        for field, of_docs in tokens.items():
            mean = np.mean([len(own) for own in of_docs.values()])
            tf += {
                doc: weights[field] * own.count(term) / (1 - b + b * len(own) / mean) for doc, own in of_docs.items()
            }
        for doc, count in tf.items():
            scores[doc] += math.log((len(docs) + 1) / (len(tf) + 0.5)) * count / (count + k1)
    return scores


def agrees(docs, topics, ranker, plain, **keys):
    """Hold a search, a reranking and an explanation to plain scores, under time cuts and drop_self."""
    keys |= {"ranker": ranker, "drop_self": True}
    run = testbed.search(docs, topics, **keys)
    again = testbed.search(docs, topics, rerank=run.rescored(np.zeros(len(run.docs))), **keys)
    assert len(run.docs) > 50
    for topic, own in topics.items():
        seen = {doc: s for doc, s in plain(own).items() if doc != topic and docs[doc]["time"] <= own["time"]}
        assert dict(run[topic]) == pytest.approx(seen, rel=1e-11, abs=1e-12)
        assert dict(again[topic]) == pytest.approx(seen, rel=1e-11, abs=1e-12)
    doc, score = next(iter(run[topic := run.topics[run.rows[-1]]].items()))
    found = testbed.explain(docs, topic, doc, topics=topics, **keys)
    assert sum(part.values[0] for part in found.terms) == pytest.approx(score) == found.score


@pytest.mark.parametrize(
    ("width", "ordered"), [(2, True), (2, False), (4, True), (8, False), (32, True), (1000, False)]
)
def test_windows_count_pairs_of_occurrences(width, ordered, pieces):
    index = testbed.build_index(planted(0)[0], "whitespace")
    terms, texts = index.terms.to_pylist(), [text.split() for text in index.texts().to_pylist()]
    firsts, seconds = np.divmod(np.arange(len(terms) ** 2), len(terms))
    pairs = testbed.Pairs(tuple(map(str, range(len(firsts)))), np.arange(len(firsts)), firsts, seconds)
    (made,) = testbed.windows(index, pairs, testbed.Window(width, ordered))
    counts = sparse.csr_array((made.counts, made.docs, made.offsets), (len(firsts), len(texts))).toarray()
    plain = [[in_window(text, *pair, width, ordered) for text in texts] for pair in product(terms, terms)]
    assert counts[made.queries.terms].tolist() == plain


def pairs_of(index, text):
    return testbed.Pairs.neighbours(("1",), index.encode([text]))


def test_positions_follow_the_order_of_words_and_reach_far():
    for text, expected in ("a b", [1]), ("b a", []), ("x " * 70_000 + "a b a b", [2]):
        index = testbed.build_index({"d": text}, "whitespace")
        assert testbed.windows(index, pairs_of(index, "a b"), testbed.Window())[0].counts.tolist() == expected


@pytest.mark.parametrize("width", [2, 8, 32, 33, 200])
def test_a_window_ends_with_its_document(width):
    docs = {f"{size}{end}": " ".join(["b", *["x"] * (size - 2), end]) for size in (2, 63, 64, 65, 128) for end in "ab"}
    index = testbed.build_index(docs, "whitespace")
    (made,) = testbed.windows(index, pairs_of(index, "a b"), testbed.Window(width, ordered=False))
    plain = {doc: count for doc, text in docs.items() if (count := in_window(text.split(), "a", "b", width, False))}
    assert dict(zip(index.ids.take(made.docs).to_pylist(), made.counts, strict=True)) == plain


def test_positions_are_built_only_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path))
    for ranker, built in ("bm25", 0), ("bm25f", 0), ("sdm", 1):
        testbed.search({"a": "red fox"}, {"1": "red fox"}, ranker)
        assert len(list(tmp_path.rglob("positions.npy"))) == built


@pytest.mark.parametrize("tokenizer", ["english", "whitespace", "ngrams"])
def test_an_experiment_that_needs_positions_tokenizes_once_for_the_same_runs(tokenizer, tmp_path, monkeypatch):
    (docs, topics), passes, again = planted(6), [], positions._tokenized
    monkeypatch.setattr(positions, "_tokenized", lambda index: passes.append(1) or again(index))
    data = {"docs": docs, "topics": {n: own["text"] for n, own in topics.items()}, "qrels": {"1": {"2": 1}}}

    def runs(home, *rankers):
        monkeypatch.setenv("TESTBED_CACHE", str(tmp_path / home))
        systems = {ranker: {"ranker": ranker, "tokenizer": tokenizer} for ranker in rankers}
        found = testbed.compare({"data": data, "systems": systems}, runs=tmp_path / home / "runs").summary()
        return [found["systems"][ranker]["run"] for ranker in rankers]

    together = runs("together", "bm25", "sdm")
    assert not passes
    assert runs("apart", "bm25") + runs("apart", "sdm") == together
    assert passes == [1]


def test_positions_of_a_tokenizer_that_changes_its_mind_are_refused():
    orders = iter([["a", "b"], ["a", "b"], ["a", "a"]])

    class Fickle(testbed.Tokenizer):
        def tokenize(self, text):
            return next(orders)

    with pytest.raises(testbed.PluginError, match="same terms whenever"):
        testbed.windows(index := testbed.build_index({"d": "x"}, Fickle()), pairs_of(index, "x"), testbed.Window())


SMOOTHERS = {
    "dirichlet": lambda tf, doc, p: (tf + 1000 * p) / (len(doc) + 1000),
    "jelinek-mercer": lambda tf, doc, p: tf / len(doc) / 2 + p / 2,
    "absolute": lambda tf, doc, p: (max(tf - 0.7, 0) + 0.7 * len(set(doc)) * p) / len(doc),
    "two-stage": lambda tf, doc, p: (tf + 1000 * p) / (len(doc) + 1000) / 2 + p / 2,
}


@pytest.mark.parametrize("smoother", SMOOTHERS)
def test_sdm_is_the_plain_sum(smoother, pieces):
    docs, topics = planted(len(smoother))
    ranker, plain = {"name": "sdm", "smoother": smoother}, SMOOTHERS[smoother]
    agrees(docs, topics, ranker, lambda topic: plain_sdm(docs, topic["text"], plain), tokenizer="whitespace")


@pytest.mark.parametrize("smoother", testbed.Registry().offers("smoother"))
def test_sdm_without_pairs_is_query_likelihood(smoother):
    docs, topics = planted(3)
    keys = {"tokenizer": "whitespace", "query_model": "rm3", "priors": ["length"]}
    alone = {"name": "sdm", "smoother": smoother, "single": 1, "ordered": 0, "unordered": 0}
    run, plain = (
        testbed.search(docs, topics, r, **keys) for r in (alone, {"name": "multinomial", "smoother": smoother})
    )
    assert [dict(run[topic]) for topic in topics] == [pytest.approx(dict(plain[topic])) for topic in topics]


@pytest.mark.parametrize("ranker", ["sdm", "bm25f"])
def test_a_score_has_the_same_bits_in_any_batch(ranker):
    docs, topics = planted(4)
    index = testbed.build_index(docs, "whitespace")
    run = testbed.search(index, topics, ranker)
    assert all(testbed.search(index, {topic: own}, ranker)[topic] == run[topic] for topic, own in topics.items())


@pytest.mark.parametrize("weights", [{"title": 3, "text": 1}, {"title": 0.5, "text": 0}])
def test_bm25f_is_the_plain_sum(weights, pieces):
    docs, topics = planted(5)
    ranker = {"name": "bm25f", "weights": weights}
    agrees(docs, topics, ranker, lambda topic: plain_bm25f(docs, topic["text"], weights), tokenizer="whitespace")


def test_bm25f_of_one_field_is_bm25():
    docs, topics = {"a": "red fox fox", "b": "red hen in a pen", "c": ""}, {"1": "red fox"}
    assert testbed.search(docs, topics, "bm25f")["1"] == pytest.approx(testbed.search(docs, topics, "bm25")["1"])


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"tags": 2}, "add it to doc_fields"), ({"titel": 2}, "documents have"), ({"text": 0}, "no weight to any field")],
)
def test_bm25f_refuses_weights_that_would_do_nothing(weights, message):
    with pytest.raises(testbed.Error, match=message):
        testbed.search({"a": {"text": "fox", "tags": "fox"}}, {"1": "fox"}, {"name": "bm25f", "weights": weights})


@pytest.mark.parametrize("vocabulary", [12, 400])  # readers keep few terms as columns, and many as text
def test_impact_gives_scipys_dot_products(vocabulary, pieces):
    draw, names = np.random.default_rng(vocabulary), [f"{'#éTt'[n % 4]} {n // 4}" for n in range(vocabulary)]
    left, right = (draw.normal(size=(n, vocabulary)) * (draw.random((n, vocabulary)) < 0.3) for n in (40, 9))
    docs, topics = (
        {str(n): {"vector": {names[t]: row[t] for t in np.flatnonzero(row)}, "time": 1e9 + n + late} for n, row in rows}
        for rows, late in ((enumerate(left), 0), (enumerate(right), 25))
    )
    products = (sparse.csr_array(right) @ sparse.csr_array(left).T).todok()

    def plain(topic):
        return {str(doc): value for (row, doc), value in products.items() if topics[str(row)] is topic}

    agrees(docs, topics, "impact", plain)


def test_impact_reads_anserinis_files_and_parquet(cli, write):
    vectors = {"a": {"Fox": 3, "##es": 2}, "b": {"fox": 5, "##es": 1, "nil": 0}, "c": {}}
    write("docs.jsonl", "".join(json.dumps({"id": d, "contents": "", "vector": v}) + "\n" for d, v in vectors.items()))
    column = pa.array([list(v.items()) for v in vectors.values()], pa.map_(pa.string(), pa.float32()))
    pq.write_table(pa.table({"id": list(vectors), "vector": column}), "docs.parquet")
    write("topics.jsonl", '{"qid": 1, "vector": {"Fox": 2, "##es": 1}}\n{"qid": 2, "vector": {"nil": 1, "new": 1}}\n')
    write("topics.tsv", "1\tFox Fox ##es\n2\tnil new\n")
    asked = ("topics.jsonl", "--ranker", "impact"), ("topics.tsv", "--ranker", '{name="impact", repeated=true}')
    for docs, rest in product(("docs.jsonl", "docs.parquet"), asked):
        assert cli("search", docs, *rest, "--json").json == {"1": {"a": 8, "b": 1}, "2": {}}


@pytest.mark.parametrize(
    ("doc", "topic", "message"),
    [
        ({"text": "x"}, {"vector": {"x": 1}}, "no document has the field 'vector'"),
        ({"vector": {"x": 1}}, {"text": "x"}, "topic '1' has no field 'vector'"),
        ({"vector": {"x": "much"}}, {"vector": {"x": 1}}, "vector of document 'a' must be"),
        ({"vector": [0.1, 0.2]}, {"vector": {"x": 1}}, "vector of document 'a' must be"),
        ({"vector": {"x": 1}}, {"vector": {"x": math.inf}}, "vector of topic '1' must be"),
    ],
)
def test_impact_names_what_is_wrong_with_the_weights(doc, topic, message):
    with pytest.raises(testbed.Error, match=message):
        testbed.search({"a": doc}, {"1": topic}, "impact")


@pytest.mark.parametrize("ranker", ["sdm", "bm25f"])
@pytest.mark.parametrize("docs", [{"a": "fox"}, {"a": ""}])
def test_a_query_of_unknown_terms_finds_nothing(ranker, docs):
    assert testbed.search(docs, {"1": "red hen", "2": ""}, ranker)["1"] == {}


def test_postings_out_of_order_are_refused():
    class Backwards(testbed.VirtualRanker):
        def terms(self, request, queries):
            return [testbed.VirtualTerms(np.array([0, 2]), np.array([1, 0]), np.ones(2), queries)]

        def formula(self, request):
            return testbed.Sum(lambda stats: stats.tf)

    with pytest.raises(testbed.PluginError, match="ascending documents"):
        testbed.search({"a": "fox", "b": "fox"}, {"1": "fox"}, Backwards())
