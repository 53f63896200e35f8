import math
import random
from collections import Counter

import pytest

import testbed

DOCS = {"a": "x x y z", "b": "x y", "c": "z w w w"}
BM25 = {"name": "bm25", "k1": 0.9, "b": 0.4}


def expanded(collection, texts, ranker="bm25", **options):
    index = testbed.build_index(collection, "whitespace")
    topics = [testbed.Topic(str(number), text) for number, text in enumerate(texts)]
    request = testbed.Request(index, topics, testbed.Ranker.of(ranker))
    queries, terms = testbed.QueryModel.of({"name": "rm3", **options}).build(request), index.terms.to_pylist()
    parts = [queries.part(row, row + 1) for row in range(len(texts))]
    return [{terms[term]: weight for term, weight in zip(own.terms, own.weights, strict=True)} for own in parts]


def test_documents_count_by_their_likelihood():
    # With p(x) = 0.3, both documents give x the probability (n + 0.6) / (N + 2).
    a, b = 2.6 / 6, 1.6 / 4
    ranker = {"name": "multinomial", "smoother": {"name": "dirichlet", "mu": 2}}
    model = {"x": 0.5, "y": (a / 4 + b / 2) / (a + b), "z": a / 4 / (a + b)}
    wanted = {term: 0.75 * share + 0.25 * (term == "x") for term, share in model.items()}
    assert expanded(DOCS, ["x"], ranker, original=0.25) == [pytest.approx(wanted)]


def test_agrees_with_a_plain_statement():
    rng = random.Random(0)
    words = [f"t{number}" for number in range(40)]
    docs = {f"d{number}": " ".join(rng.choices(words, k=rng.randint(3, 25))) for number in range(60)}
    texts = [" ".join(rng.choices(words, k=3)) for _ in range(12)]
    df = Counter(term for text in docs.values() for term in set(text.split()))
    run = testbed.search(docs, dict(enumerate(texts)), depth=4, tokenizer="whitespace")
    for number, found in enumerate(expanded(docs, texts, docs=4, terms=5)):
        model = Counter()
        for doc, score in run[str(number)].items():
            for term in docs[doc].split():
                model[term] += score / len(docs[doc].split())
        best = sorted(model, key=lambda term: (-model[term] * math.log(61 / (df[term] + 0.5)), term))[:5]
        wanted = Counter({term: 1.5 * model[term] / sum(map(model.get, best)) for term in best})
        wanted.update({term: count / 2 for term, count in Counter(texts[number].split()).items()})
        assert found == pytest.approx(dict(wanted))


def test_spelling_settles_ties():
    assert expanded({"a": "q z b y c"}, ["q"], terms=2, original=0) == [{"b": 0.5, "c": 0.5}]


def test_a_query_with_no_terms_stays_empty():
    assert expanded(DOCS, ["unknown", "w"], terms=1) == [{}, {"w": 1.0}]


def test_feedback_comes_from_the_reranked_run():
    given = {"q": {"c": -1.0, "a": -2.0, "b": -3.0}}
    model = {"name": "rm3", "docs": 1, "terms": 1, "original": 0}
    run = testbed.search(DOCS, {"q": "x"}, "bm25", rerank=given, query_model=model, tokenizer="whitespace")
    assert [doc for doc, score in run["q"].items() if score > 0] == ["c"]


@pytest.mark.parametrize(
    ("folder", "files", "measure", "pyserini"),
    [
        ("vaswani", ("docs.trec", "topics.trec", "qrels"), "AP", 0.2955),
        ("nfcorpus", ("corpus.jsonl", "queries.jsonl", "qrels/test.tsv"), "nDCG@10", 0.3460),
    ],
)
def test_reaches_pyserini(data, folder, files, measure, pyserini):
    docs, topics, qrels = (data / folder / name for name in files)
    run = testbed.search(docs, topics, BM25, depth=1000 if measure == "AP" else 10, query_model="rm3")
    assert testbed.evaluate(run, qrels, [measure])[measure] > pyserini - 0.01
