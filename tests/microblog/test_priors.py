"""Each prior, against values worked by hand."""

from math import exp, log, sqrt

import numpy as np
import pytest

import testbed

NOON = 1_300_000_000
HOUR = 3600


def values(prior, posts, query="fox", tokenizer="tweet"):
    """Return the prior's log value for each post, as it is added to a run that has them in their order."""
    posts = [{"text": post} if isinstance(post, str) else post for post in posts]
    docs = [{"id": f"p{number}", **post} for number, post in enumerate(posts)]
    topic = testbed.Topic("1", query, time=NOON if "time" in posts[0] else None)
    given = {"1": {doc["id"]: -number for number, doc in enumerate(docs)}}
    run = testbed.search(docs, [topic], rerank=given, priors=[prior], tokenizer=tokenizer)["1"]
    return pytest.approx(
        [run[doc["id"]] - s for doc, s in zip(docs, np.linspace(1, 0, len(docs)), strict=True)], abs=1e-9
    )


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ("links", {"see HTTP://t.co/a": 1, "www.a.org": 1, "awww. no": 0}),
        ("length", {"red red fox": log(4), "": 0}),
        ("hashtags", {"#a #b2": log(3), "we are #1 a#b": 0}),
        ("reply", {"@ann yes": -1, "yes @ann": 0, "@ home": 0}),
        ("retweet", {"RT @ann: yes": -1, "so true rt @ann": -0.5, "art @ann": 0, "rte news": 0}),
        ("emoticons", {"so good :-) :D": log(3 / 5), "hot 🔥": log(2 / 3), "at 10:30 http://a.b": 0}),
        ("shouting", {"GO GO GO now": log(2 / 5), "I met McDONALD": 0, "RT @NASA: #USA hi": 0, "ДА, нет": log(2 / 3)}),
        ("capitalisation", {"Yes. no! Maybe": log(3 / 4), "@ann: hello there": log(1 / 2), "你好": 0, "Go a.k.a": 0}),
        ("english", {"The fox": 1, "der Fuchs theater": 0}),
        ({"name": "rare-words", "posts": 1}, {"fox zzyx": -0.5, "fox": 0, "": 0}),
    ],
)
def test_priors_of_the_text(prior, expected):
    assert list(expected.values()) == values(prior, list(expected))


@pytest.mark.parametrize(
    ("prior", "field", "cells", "expected"),
    [
        ("links", "urls", [["http://a.b"], [], None], [1, 0, 0]),
        ("links", "urls", ["['http://a.b']", "[]", ""], [1, 0, 0]),
        ("links", "urls", [[], []], [0, 0]),
        ("reply", "reply_to", ["12", "", None, "0"], [-1, 0, 0, 0]),
        ("reply", "in_reply_to_status_id", [12, None], [-1, 0]),
        ("retweet", "repost_of", ["12", None], [-1, 0]),
        ("reposts", "retweet_count", [9, 0, None], [log(10), 0, 0]),
        ("followers", "followers", ["99", ""], [log(100), 0]),
        ({"name": "followers", "field": "Fans"}, "Fans", [1, 2], [log(2), log(3)]),
        ("recency", "time", [NOON, NOON - 144 * HOUR], [0, log(1 / 4)]),
        ({"name": "recency", "decay": "power", "half_life": 2}, "time", [NOON, NOON - 4 * HOUR], [0, log(1 / 3)]),
    ],
)
def test_priors_of_a_field(prior, field, cells, expected):
    assert expected == values(prior, [{"text": "fox", field: cell} for cell in cells])


@pytest.mark.parametrize(
    ("prior", "post", "message"),
    [
        ("followers", {}, "no document has the field followers"),
        ({"name": "reposts", "field": "shares", "weight": 0}, {}, "no document has the field 'shares'"),
        ("reposts", {"reposts": "many"}, "'reposts' must hold numbers"),
        ("reposts", {"reposts": -1}, "'p1' has -1"),
        ("recency", {}, "no document has the field 'time'"),
        ("burst", {"time": NOON}, "'p0' has no time"),
    ],
)
def test_what_the_data_lacks_is_named(prior, post, message):
    with pytest.raises(testbed.Error, match=message):
        values(prior, ["fox", {"text": "fox", **post}])


def test_coverage_looks_in_links_and_inside_words():
    posts = ["bbc oscars", "#theoscars", {"text": "news", "urls": ["http://BBC.co.uk/x"]}, "bbcx bbc", "abbc"]
    bbc, oscar = log(6 / 2.5), log(6 / 1.5)
    shares = np.array([bbc + oscar, oscar, bbc, bbc, 0]) / (bbc + oscar)
    assert shares == values("coverage", posts, "BBC Oscars")
    bbc, oscar = log(6 / 3.5), log(6 / 2.5)
    shares = np.array([bbc + oscar, oscar, bbc, bbc, 0]) / (bbc + oscar)
    assert shares == values({"name": "coverage", "idf_among": "results"}, posts, "BBC Oscars")
    assert values({"name": "coverage", "terms": 1}, posts, "BBC Oscars") == [1, 1, 0, 0, 0]


def test_coverage_takes_terms_as_text():
    assert values("coverage", ["c++ (é) a.b", "cc é axb"], "c++ (é) a.b", "whitespace") == [1, 0]


def test_phrases():
    assert values("phrases", ["red fox den red fox", "fox den", "fox red"], "red fox den") == [1, 0.5, 0]


def test_feedback_skips_copies_the_query_and_the_post_itself():
    posts = ["fox den cub", "fox den cub @ann", "fox hen cub", "fox hen", "fox"]
    den, cub, hen = (log(6 / (df + 0.5)) ** 2 for df in (2, 3, 2))
    pair, single = sqrt(den + cub), sqrt(hen)
    first, second = 1 / 10 / pair, 1 / 11 / pair  # the leaders are p0 and p2
    likeness = [second * cub / pair, (first * (den + cub) + second * cub) / pair, first * cub / pair]
    likeness += [second * hen / max(single, 1), 0]
    assert np.sqrt(np.array(likeness) / max(likeness)) == values({"name": "feedback", "docs": 2}, posts)


def test_burst():
    hours, trust = [3, 9, 3, 1, 4, 30], [1 / 10, 1 / 11, 1 / 12]
    density = np.array(
        [sum(w * exp(-abs(h - hours[top]) / 2) for top, w in enumerate(trust) if top != i) for i, h in enumerate(hours)]
    )
    posts = [{"text": f"w{number}", "time": NOON - age * HOUR} for number, age in enumerate(hours)]
    assert np.log(0.1 + density / density.mean()) == values({"name": "burst", "docs": 3, "hours": 2}, posts)
