import math

import numpy as np
import pytest

import testbed
from testbed.formats import read_topics
from testbed_linking.entities import names
from testbed_linking.quotes import quotations

ARTICLE = {
    "title": "fox fox",
    "lead": "hen",
    "text": 'The owl saw Reynard say "den fox".',
    "metadata": {"author": "ann", "tags": ["farm"]},
    "linked": [{"source": "Twitter", "text": "egg fox"}, {"source": "blogs", "text": "barn"}],
}


def built(model, topics, docs="fox hen owl reynard den ann farm egg barn"):
    index = testbed.build_index({"d": docs} if isinstance(docs, str) else docs, "simple")
    request = testbed.Request(index, read_topics(dict(enumerate(topics))))
    queries, terms = testbed.QueryModel.of(model).build(request), index.terms.to_pylist()
    parts = [queries.part(row, row + 1) for row in range(len(topics))]
    return [{terms[term]: weight for term, weight in zip(own.terms, own.weights, strict=True)} for own in parts]


def summing_to(total, weights):
    return pytest.approx({term: total * weight / sum(weights.values()) for term, weight in weights.items()})


@pytest.mark.parametrize(
    ("model", "query"),
    [
        ({"name": "field", "field": "title"}, {"fox": 2}),
        ({"name": "field", "field": "lead"}, {"hen": 1}),
        ({"name": "field", "field": "body"}, {"owl": 1, "reynard": 1, "den": 1, "fox": 1}),
        ({"name": "field", "field": "metadata"}, {"ann": 1, "farm": 1}),
        ("field", {"fox": 3, "hen": 1, "owl": 1, "reynard": 1, "den": 1, "ann": 1, "farm": 1}),
        ("quotes", {"den": 1, "fox": 1}),
        ("linked", {"egg": 1, "fox": 1, "barn": 1}),
        ({"name": "linked", "source": "TWITTER"}, {"egg": 1, "fox": 1}),
    ],
)
def test_a_model_takes_its_part_and_is_empty_without_it(model, query):
    assert built(model, [ARTICLE, {"title": ""}]) == [query, {}]


@pytest.mark.parametrize(
    "linked", ["egg fox", ["egg", "fox"], {"digg": ["egg"], "blogs": "fox"}, '[{"Text": "egg"}, {"text": "fox"}]']
)
def test_the_shapes_of_linked_posts(linked):
    assert built("linked", [{"title": "hen", "linked": linked}]) == [{"egg": 1, "fox": 1}]


def test_an_unknown_source_is_named(caplog):
    assert built({"name": "linked", "source": "twiter"}, [ARTICLE]) == [{}]
    assert "'twiter'; the sources are: blogs, twitter" in caplog.text


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Rain fell on New York. The mayor left.", "New York"),
        ("Obama spoke first. They cheered Obama.", "Obama Obama"),
        ("Angela Merkel spoke. NASA agreed, and I left.", "Angela Merkel NASA"),
        ("Storm Hits The Coast Of Chile\nThe storm reached Chile today.", "Chile Chile"),
        ('She added, "Nobody asked Émile."', "Émile"),
        ("The Senate voted on the bill.", "Senate"),
    ],
)
def test_names(text, found):
    assert names(text) == found.split()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('"One," she said, "two."', ["One,", "two."]),
        ("“One” and „zwei“ and « trois » and »vier«", ["One", "zwei", "trois", "vier"]),
        ("The foxes' den isn't 'a hen's home', or ‘warm’", ["a hen's home", "warm"]),
        ('"First part.\n"Second part." Not this.', ["First part.", "Second part."]),
        ("A 12\" record from the '90s is here", []),
    ],
)
def test_quotations(text, found):
    assert quotations(text) == found


def test_article_weights_and_saturates():
    counts = {"fox": 13, "hen": 5, "egg": 2, "barn": 2} | dict.fromkeys(["owl", "reynard", "den", "ann", "farm"], 1)
    assert built("article", [ARTICLE]) == [summing_to(12, {term: q / (q + 16) for term, q in counts.items()})]


def test_distinctive_prefers_terms_that_other_topics_lack():
    model = {"name": "distinctive", "base": "text", "power": 1}
    first, _ = built(model, [{"text": "fox hen"}, {"text": "fox owl"}])
    assert first == summing_to(2, {"fox": math.log(3 / 2.5), "hen": math.log(3 / 1.5)})
    assert built(model, [{"text": "fox hen"}]) == [pytest.approx({"fox": 1, "hen": 1})]


def test_graph_is_the_stationary_walk():
    docs = {"1": "a b c", "2": "a b", "3": "a"}
    idf = np.log(4 / np.array([3.5, 2.5, 1.5]))
    start = np.array([2, 1, 1]) ** 0.75 * idf * (1 + 50 / (25 + np.array([0, 1, 3])))
    moves = np.array([[0, 2, 1], [2, 0, 0], [1, 0, 0]]) * idf
    visits = np.linalg.solve(np.eye(3) - 0.5 * (moves / moves.sum(axis=1, keepdims=True)).T, start)
    weights, topics = dict(zip("abc", visits, strict=True)), [{"text": "a b a c"}, {"text": "unknown"}]
    assert built({"name": "graph", "window": 1}, topics, docs) == [summing_to(4, weights), {}]
    del weights[min(weights, key=weights.get)]
    assert built({"name": "graph", "window": 1, "terms": 2}, topics, docs)[0] == summing_to(4, weights)


def test_graph_takes_any_query_model():
    assert built({"name": "graph", "base": "linked"}, [ARTICLE])[0].keys() == {"egg", "fox", "barn"}


def test_rivals_discount_what_another_topic_claims():
    docs, topics = {"own": "fox cat", "shared": "fox hen"}, {"1": "fox", "2": "hen"}
    fox, hen = math.log(3 / 2.5), math.log(3 / 1.5)
    run = testbed.search(docs, topics, {"name": "rivals", "base": {"name": "bm25", "k1": 0}, "strength": 1})
    assert run["1"] == pytest.approx({"own": fox, "shared": fox * ((fox + hen) / 2 / hen) ** (1 / 11)})
    assert run["2"] == pytest.approx({"shared": hen})
    assert testbed.search(docs, {"1": "fox"}, "rivals") == testbed.search(docs, {"1": "fox"}, "bm25")


def test_rivals_refuse_negative_scores():
    with pytest.raises(testbed.Error, match="not negative"):
        testbed.search({"d": "fox hen"}, {"1": "fox"}, {"name": "rivals", "base": "multinomial"})


def test_methods_say_if_they_couple_topics():
    assert testbed.Ranker.of("rivals").couples_units
    assert testbed.QueryModel.of("distinctive").couples_units
    assert not testbed.QueryModel.of("article").couples_units


def test_the_reference_experiment(cli, data, root):
    found = cli("run", root / "experiments/linking.toml", "--data", data / "linking", "--json").json["systems"]
    scores = {name: system["scores"]["AP"] for name, system in found.items()}
    assert scores["recommended"] >= 0.44
    assert found["recommended"]["p"]["AP"] < 0.05
    assert scores["graph"] >= scores["full"] >= 0.375
