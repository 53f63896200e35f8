"""What the writer of a method calls by hand gives the right numbers, or says what is wrong."""

import numpy as np
import pytest

import testbed

DOCS = {"a": "red fox", "b": "fox fox den", "c": "red hen"}
TOPICS = {"1": "fox", "2": "red"}


class Reached(testbed.RankingMeasure):
    p: float = 0.9

    def values(self, hits, truth):
        relevant = hits.at_least(1)
        return relevant.max(self.p ** (relevant.ranks - 1))


def test_entries_are_found_in_another_order():
    run = testbed.Run.from_dict({"1": {"a": 3, "b": 2, "c": 1}, "2": {"a": 2, "c": 1}})
    other = run.rescored(np.array([5.0, 7, 6, 1, 2]))
    assert other.scores[run.entries_in(other)].tolist() == [5, 7, 6, 1, 2]
    with pytest.raises(ValueError, match="lacks 3 of"):
        run.entries_in(other.cut(1))
    with pytest.raises(ValueError, match="different topics"):
        run.entries_in(other.select(["2", "1"]))


def test_a_request_takes_a_rankers_name():
    request = testbed.Request(testbed.build_index(DOCS), [testbed.Topic("1", "fox")])
    assert request.search(request.queries, 5, "cosine")["1"] == testbed.search(DOCS, TOPICS, "cosine")["1"]


def test_many_terms_are_counted_in_any_order():
    words = [f"w{n}" for n in range(1, 81)]
    index = testbed.build_index({"a": " ".join(f"{word} " * n for n, word in enumerate(words, 1))})
    terms = index.find_terms([*words[::-1], "w7", "absent", *words])
    assert index.counts(np.array([0]), terms).tolist() == [[*range(80, 0, -1), 7, 0, *range(1, 81)]]


def test_transposed_features_are_refused():
    run = testbed.Run.from_dict({"1": {"a": 3, "b": 2, "c": 1}})
    with pytest.raises(ValueError, match="a column for each of 3 entries"):
        testbed.learn_weights(run, np.ones((3, 2)), np.array([1, 0, 0]))


def test_a_query_model_that_nothing_would_use_is_refused():
    with pytest.raises(testbed.Error, match="give it a ranker"):
        testbed.search(DOCS, TOPICS, rerank={"1": {"a": 1}}, query_model="rm3")


def test_a_measure_may_be_an_instance(registry, tmp_path):
    run, qrels = {"1": {"b": 2, "a": 1}, "2": {"c": 1}}, {"1": {"a": 1}, "2": {"c": 1}}
    assert testbed.evaluate(run, qrels, Reached(p=0.5)) == {"Reached(p=0.5)": 0.75}
    assert testbed.evaluate(run, qrels, [Reached(cutoff=1), "RR"]) == {"Reached@1": 0.5, "RR": 0.75}
    data = {"docs": DOCS, "topics": TOPICS, "qrels": qrels}
    experiment = {"data": data, "measures": [Reached(p=0.5)], "systems": {"mine": {"run": run}}}
    assert testbed.compare(experiment, runs=tmp_path).systems["mine"].scores["Reached(p=0.5)"] == 0.75

    class AP(Reached):
        pass

    with pytest.raises(testbed.Error, match="two measures are called AP"):
        testbed.evaluate(run, qrels, [AP()])


def test_a_system_of_one_collection_is_explained(cli, write):
    write("docs.tsv", "a\tred fox\nb\then\n")
    write("topics.tsv", "1\tfox\n")
    write("qrels.txt", "1 0 a 1\n")
    data = 'docs = "docs.tsv"\ntopics = "topics.tsv"\nqrels = "qrels.txt"\n'
    write("suite.toml", f'[collections.one]\n{data}[collections.two]\n{data}[systems.bm25]\nranker = "bm25"\n')
    cli("run", "suite.toml")
    assert "a scores" in str(cli("explain", "suite/one:bm25", "1", "a"))


def test_an_unknown_document_is_not_the_last():
    index = testbed.build_index({"a": "red fox", "b": "grey wolf"})
    docs = index.find_docs(["a", "nobody"])
    for read in index.texts, index.vectors, lambda docs: index.counts(docs, np.arange(2)):
        with pytest.raises(IndexError, match="unknown id"):
            read(docs)


@pytest.mark.parametrize(("slope", "warns"), [(0.5, True), (0, True), (-0.5, False)])
def test_scores_that_oppose_the_ranks_get_a_warning(write, caplog, slope, warns):
    testbed.formats.read_run(write("a.run", "".join(f"1 Q0 d{n} {n} {n * slope} a\n" for n in range(1, 13))))
    assert ("distances" in caplog.text) == warns


def test_a_frames_index_is_no_column_of_topics(write):
    with pytest.raises(testbed.InputError, match="counts the rows"):
        testbed.formats.read_qrels(write("qrels", "".join(f"{n}\t{n // 4 + 1}\td{n}\t1\n" for n in range(12))))
    assert len(testbed.formats.read_qrels(write("sound", "".join(f"{n} 0 d{n} 1\n" for n in range(12))))) == 12
