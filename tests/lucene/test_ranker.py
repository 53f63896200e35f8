"""The ranker and the tokenizer, against Pyserini's own searcher and figures."""

import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import testbed
from testbed import formats
from testbed.testing import assert_passes

pytestmark = pytest.mark.usefixtures("java")

DOCS = {"a": "x y", "b": "x y y y", "c": "x x x x x x", "d": "z", "e": ""}
SYSTEMS = {"bm25": {}, "qld": {"model": "qld"}, "rm3": {"rm3": True}}


def search(docs, topics, depth=1000, ranker=(), **keys):
    return testbed.search(docs, topics, {"name": "lucene", **dict(ranker)}, depth, **{"tokenizer": "lucene"} | keys)


def planted(count, seed, longest):
    random = np.random.default_rng(seed)
    sizes = random.integers(2, longest, count)
    return {f"n{n}": " ".join(f"w{word}" for word in random.integers(0, 400, size)) for n, size in enumerate(sizes)}


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        ({}, ["citi", "studi", "🦊", "狐"]),
        ({"stemmer": "krovetz"}, ["city", "study", "🦊", "狐"]),
        ({"stemmer": "none", "keep_stop_words": True}, ["the", "city", "studies", "🦊", "狐"]),
    ],
)
def test_the_tokenizer(options, terms):
    assert testbed.Tokenizer.of({"name": "lucene", **options}).tokenize("The City's studies! 🦊 狐") == terms


def test_another_language():
    assert testbed.Tokenizer.of({"name": "lucene", "language": "de"}).tokenize("Die Häuser") == ["haus"]
    with pytest.raises(testbed.Error, match=r"no language 'xx'. Choose from: .*de"):
        testbed.Tokenizer.of({"name": "lucene", "language": "xx"}).tokenize("a")


def test_bm25_by_hand():
    idf = math.log(1 + (4 - 2 + 0.5) / (2 + 0.5))  # Lucene does not count the empty document
    scores = {doc: 2 * idf * n / (n + 0.9 * (0.6 + 0.4 * size / 3.25)) for doc, n, size in [("b", 3, 4), ("a", 1, 2)]}
    assert search(DOCS, {"1": "y y", "2": "none"}).to_dict() == {"1": pytest.approx(scores), "2": {}}


@pytest.mark.parametrize("system", SYSTEMS)
def test_scores_are_those_of_pyserinis_searcher(system, java, anserini_index):
    docs, topics = planted(300, 0, 60), planted(5, 1, 6)
    folder = anserini_index([{"id": doc, "contents": text} for doc, text in docs.items()], "-storeDocvectors")
    theirs = java("io.anserini.search.SimpleSearcher")(str(folder))
    theirs.set_qld(1000.0) if system == "qld" else theirs.set_bm25(0.9, 0.4)
    if system == "rm3":
        theirs.set_rm3()
    ours = search(docs, topics, ranker=SYSTEMS[system])
    for topic, text in topics.items():
        expected = {hit.docid: hit.score for hit in theirs.search(text, 1000)}
        assert len(expected) > 10
        assert ours[topic] == pytest.approx(expected, abs=2e-4)  # it rounds to four places, and parts ties


def test_any_tokenizer_and_query_model():
    docs, topics = planted(40, 2, 20), planted(4, 3, 20)
    keys = {"tokenizer": {"name": "ngrams", "base": "whitespace"}, "query_model": "rm3"}
    topics |= {"copy": docs["n7"]}
    ours = testbed.search(docs, topics, {"name": "bm25", "k1": 0.9, "b": 0.4}, **keys)
    assert next(iter(ours["copy"])) == "n7"
    for topic, ranking in search(docs, topics, **keys).items():  # lengths up to 40 are exact in Lucene
        assert ranking == pytest.approx(ours[topic], rel=1e-4)


def test_threads_do_not_mix_their_queries():
    index, topics = testbed.build_index(planted(50, 4, 30), "lucene"), planted(30, 5, 30)
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: testbed.search(index, topics, "lucene").to_dict(), range(3)))
    assert runs == [testbed.search(index, topics, "lucene").to_dict()] * 3


def test_a_query_of_more_than_1024_terms():
    text = " ".join(f"w{n}" for n in range(1100))
    assert list(search({"long": text, "short": "w1"}, {"1": text})["1"]) == ["long", "short"]


def test_time_cuts_and_drop_self_leave_the_full_depth():
    docs = {str(n): {"text": "fox " * n + "hen", "time": 1e9 + n} for n in range(1, 40)}
    topics = {"early": {"text": "fox", "time": 1e9 + 3}, "39": {"text": "fox", "time": 2e9}}
    run = search(docs, topics, depth=2, drop_self=True)
    assert {topic: list(ranking) for topic, ranking in run.items()} == {"early": ["3", "2"], "39": ["38", "37"]}


def test_feedback_never_comes_from_the_future():
    docs = {f"pad{n}": {"text": f"pad{n}", "time": 1e9} for n in range(40)}
    docs |= {name: {"text": text, "time": 1e9} for name, text in [("a", "fox den"), ("b", "den"), ("c", "hen")]}
    docs["late"] = {"text": "fox fox hen", "time": 2e9}
    assert list(search(docs, {"1": {"text": "fox", "time": 1.5e9}}, ranker={"rm3": True})["1"]) == ["a", "b"]


@pytest.mark.parametrize("system", SYSTEMS)
def test_reranking_scores_each_candidate_and_no_other(system):
    topics, given = {"1": "y", "2": "y", "3": "none"}, {"1": {"d": 3, "e": 2, "b": 1}, "3": {"a": 1}}
    run = search(DOCS, topics, ranker=SYSTEMS[system], rerank=given)
    best = search(DOCS, topics, ranker=SYSTEMS[system])["1"]["b"]
    assert best > 0
    assert run.to_dict() == {"1": {"b": best, "e": 0, "d": 0}, "2": {}, "3": {"a": 0}}


def test_negative_weights_are_refused():
    class Against(testbed.QueryModel):
        def build(self, request):
            return request.analyze(["x"]).scaled_to(-1)

    with pytest.raises(testbed.Error, match="no negative weights, and the query of topic '1'"):
        search(DOCS, {"1": "x"}, query_model=Against())


@pytest.mark.parametrize("kind", ["ranker", "tokenizer"])
def test_the_shared_checks(kind):
    assert_passes(testbed.find_method(kind, "lucene"))


def test_java_prints_nothing_and_the_record_has_its_version(write, tmp_path):
    write("docs.tsv", "a\tfox den\nb\then\n"), write("topics.tsv", "1\tfoxes\n"), write("qrels", "1 0 a 1\n")
    data = "[data]\ndocs = 'docs.tsv'\ntopics = 'topics.tsv'\nqrels = 'qrels'\n"
    write("e.toml", data + "[systems.s]\nranker = { name = 'lucene', rm3 = true }\ntokenizer = 'lucene'")
    command = [sys.executable, "-m", "testbed", "run", "e.toml", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "s" in json.loads(done.stdout)["systems"]
    version = testbed.Ranker.of("lucene").environment()["lucene"]
    assert version.startswith("10.")
    assert any(f'"lucene": "{version}"' in record.read_text() for record in (tmp_path / "runs").rglob("*.json"))


@pytest.mark.parametrize(
    ("name", "measure", "figures"),
    [("vaswani", "AP", [0.2856, 0.2096, 0.2955]), ("nfcorpus", "nDCG@10", [0.3218, 0.3125, 0.3460])],
)
def test_pyserinis_figures(name, measure, figures, data, root, tmp_path):
    files = formats.read_toml(root / "experiments" / f"{name}.toml")["data"]
    judged = formats.read_qrels(data / name / files["qrels"])
    files["topics"] = {t.id: t.text for t in formats.read_topics(data / name / files["topics"]) if t.id in judged}
    systems = {system: {"ranker": {"name": "lucene", **options}} for system, options in SYSTEMS.items()}
    experiment = {"name": name, "measures": [measure], "tokenizer": "lucene", "data": files, "systems": systems}
    frame = testbed.compare(experiment, data=data / name, runs=tmp_path).to_frame()
    print(frame[["system", "measure", "score"]])
    assert frame["score"].tolist() == pytest.approx(figures, abs=0.002)
