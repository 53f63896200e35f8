"""The rankers, dynamic expansion, the cut in time, and the experiment."""

from math import log

import pytest

import testbed
import testbed_microblog

NOON, HOUR = 1_300_000_000, 3600
PRIORS = list(testbed_microblog.testbed_priors())


def posts(*aged):
    return [
        {"id": str(1000 - age), "text": text, "time": NOON - age * HOUR, "reposts": len(text), "followers": 5}
        for age, text in aged
    ]


def test_a_short_post_has_each_term_once():
    docs = {"a": "fox fox fox den", "b": "fox hen cub", "c": "hen"}
    ranker = {"name": "short-post", "smoother": {"name": "jelinek-mercer", "weight": 0.5}}
    expected = {"a": log(1 / 4 + 1 / 6) + log(1 / 4 + 1 / 12), "b": log(1 / 6 + 1 / 6) + log(1 / 12)}
    assert testbed.search(docs, {"1": "fox den"}, ranker)["1"] == pytest.approx(expected)


@pytest.mark.parametrize("smoother", ["dirichlet", "jelinek-mercer", "absolute", "additive"])
def test_short_post_is_query_likelihood_without_the_repeats(smoother):
    docs, topics = {"a": "fox fox fox den", "b": "fox hen hen cub", "c": "den den"}, {"1": "fox den"}
    once = {doc: " ".join(dict.fromkeys(text.split())) for doc, text in docs.items()}
    expected = testbed.search(once, topics, {"name": "multinomial", "smoother": smoother})["1"]
    assert testbed.search(docs, topics, {"name": "short-post", "smoother": smoother})["1"] == pytest.approx(expected)


def test_boolean_is_newest_first():
    docs, topics = posts((1, "red"), (2, "fox red"), (3, "hen"), (4, "red red fox fox")), {"1": "red fox", "2": "owl"}
    run = testbed.search(docs, topics, "boolean")
    assert run.to_dict() == {"1": {"998": NOON - 2 * HOUR, "996": NOON - 4 * HOUR}, "2": {}}
    assert list(testbed.search(docs, topics, "boolean", depth=1)["1"]) == ["998"]
    assert list(testbed.search(docs, topics, {"name": "boolean", "match": "any"})["1"]) == ["999", "998", "996"]
    given = {"1": {"997": 3, "999": 2, "996": 1}}
    assert list(testbed.search(docs, topics, "boolean", rerank=given)["1"]) == ["996", "999", "997"]
    assert testbed.search({"a": "red fox", "b": "fox"}, topics, "boolean")["1"] == {"a": 1}


def expanded(docs, topic, **parameters):
    index = testbed.build_index(docs, "tweet")
    request = testbed.Request(index, [topic], testbed.Ranker.of("bm25"))
    queries = testbed.QueryModel.of({"name": "dynamic", **parameters}).build(request)
    return {index.terms[term].as_py(): weight for term, weight in zip(queries.terms, queries.weights, strict=True)}


def test_dynamic_expansion_by_hand():
    docs, topic = posts((1, "fox den @ann"), (2, "fox cub"), (3, "hen cub")), testbed.Topic("1", "fox", time=NOON)
    fox, den, cub = 0.75 * log(4 / 2.5), 0.5 * log(4 / 1.5), 0.25 * log(4 / 2.5)
    scale = 0.5 / (fox + den + cub)
    expected = {"fox": 0.5 + fox * scale, "den": den * scale, "cub": cub * scale}
    assert expanded(docs, topic, half_life=1) == pytest.approx(expected)
    assert expanded(docs, topic, half_life=1, terms=1) == {"fox": 0.5, "den": 0.5}
    assert expanded(docs, topic, min_posts=2) == {"fox": 1}


PAST = [(0, "fox den"), (2, "fox cub den hill"), (5, "red fox den"), (7, "den"), (9, "owl"), (11, "fox owl night")]
CUTS = [testbed.Topic("1", "red fox", time=NOON), testbed.Topic("1", "red fox", last_id=1000)]


@pytest.mark.parametrize("topic", CUTS)
@pytest.mark.parametrize("ranker", ["bm25", "short-post", {"name": "boolean", "match": "any"}])
@pytest.mark.parametrize("query_model", ["text", "rm3", "dynamic"])
def test_later_posts_are_never_returned_and_give_no_feedback(topic, ranker, query_model):
    """The two futures have the same term statistics, and differ in which word comes with the query, and when."""
    futures = [(-1, "red fox owl"), (-2, "hen den cat")], [(-50, "red fox den"), (-60, "hen owl cat")]
    keys = {"query_model": query_model, "priors": PRIORS}
    first, second = (testbed.search(posts(*PAST, *future), [topic], ranker, **keys)["1"] for future in futures)
    assert first == pytest.approx(second)
    assert max(map(int, first)) == 1000
    uncut = (testbed.search(posts(*PAST, *future), {"1": topic.text}, ranker, **keys)["1"] for future in futures)
    assert next(uncut)["1000"] != pytest.approx(next(uncut)["1000"])


@pytest.mark.parametrize("topic", CUTS)
def test_dynamic_takes_no_word_from_a_later_post(topic):
    assert expanded(posts((1, "fox den"), (-1, "red fox spoiler")), topic).keys() == {"red", "fox", "den"}


def test_a_topic_does_not_depend_on_the_others():
    docs, topics = posts(*PAST), {"0": "nothing", "1": "red fox", "2": "", "3": "owl night", "4": "hill"}
    keys = {"query_model": "dynamic", "priors": PRIORS}
    together = testbed.search(docs, topics, **keys)
    for topic, text in topics.items():
        assert testbed.search(docs, {topic: text}, **keys)[topic] == pytest.approx(together[topic])


@pytest.mark.parametrize(("year", "given", "target"), [(2011, 0.3576, 0.46), (2013, 0.2532, 0.30)])
def test_the_recommended_system(cli, root, data, year, given, target):
    done = cli("run", root / "experiments/microblog.toml", "--data", data / f"microblog-{year}", "--json")
    assert done.json["systems"]["given"]["scores"]["AP"] == pytest.approx(given, abs=1e-4)
    assert done.json["systems"]["recommended"]["scores"]["AP"] >= target
    assert "the prior followers counts for nothing" in done.err
