"""What is merged, what is a topic, and that neither appears without evidence."""

import math
import random

import numpy as np
import pytest
from scipy.sparse import csr_array

from testbed.formats import HASHTAG, read_posts
from testbed_hashtags import hashtags
from testbed_hashtags.chance import Resemblance
from testbed_hashtags.graph import cliques
from testbed_hashtags.planted import Planted

DAY = 86400


def event(tags, words, day, size=30):
    """Posts that use the tags in turn. `tags` maps each to its language."""
    draw, turns = random.Random(day), list(tags.items()) * size
    return [
        {
            "text": f"{' '.join(draw.sample(words.split(), 3))} {tag}",
            "lang": lang,
            "time": int(1.3e9 + day * DAY + draw.uniform(0, DAY / 2)),
        }
        for tag, lang in turns
    ]


OTHERS = [
    *event({"#football": "en"}, "goal keeper match league score", 90, 100),
    *event({"#cooking": "en"}, "oven recipe salt butter dough", 120, 100),
]


def merged(posts):
    return [set(cluster["tags"]) for cluster in hashtags(posts).clusters() if len(cluster["tags"]) > 1]


@pytest.mark.parametrize(
    ("tags", "one"),
    [
        ({"#méxico": "es", "#mexico": "en"}, True),
        ({"#челябинск": "ru", "#chelyabinsk": "en"}, True),
        ({"#white_house": "en", "#whitehouse": "en"}, True),
        ({"#cityflood": "en", "#cityfloods": "en"}, True),
        ({"#philippines": "en", "#filipinas": "es"}, True),
        ({"#earthquake": "en", "#earhquake": "en"}, True),
        ({"#quakecr": "es", "#quakegt": "es"}, False),
        ({"#prayforiran": "en", "#prayforiraq": "en"}, False),
        ({"#teampaulo": "pt", "#teampaula": "pt"}, False),
        ({"#oscars2014": "en", "#oscars2015": "en"}, False),
        ({"#relief": "en", "#reliefph": "en"}, False),
        ({"#complain": "en", "#complaint": "en"}, False),
        ({"#baha": "tl", "#ha": "en"}, False),
        ({"#fail": "en", "#lac": "fr"}, False),
        ({"#事实世界": "zh", "#实施世界": "zh"}, False),
        ({"#weatheralerts": "en", "#weatheralert…": "en"}, False),
    ],
)
def test_only_forms_of_one_tag_merge_however_alike_their_posts(tags, one):
    assert len(merged(event(tags, "river town roads rescue night", 0) + OTHERS)) == one


def test_a_word_that_looks_the_same_but_is_used_apart_is_not_merged():
    posts = event({"#window": "en"}, "glass pane curtain view sill", 0)
    posts += event({"#windows": "en"}, "laptop update driver reboot crash", 30)
    assert merged(posts + OTHERS) == []


def quake(place, day):
    tags = {"#earthquake": "en", "#sismo": "es", "#sismo #earthquake": "en", "#tsunami": "en", f"#{place} #sismo": "es"}
    return event(tags, f"{place} magnitude usgs richter {day}km", day, 10)


def test_words_translate_when_they_meet_on_two_occasions():
    assert merged(quake("chile", 0) + OTHERS) == []
    assert merged(quake("chile", 0) + quake("peru", 40) + OTHERS) == [{"earthquake", "sismo"}]


def test_a_topic_is_shown_and_not_merged():
    trends = hashtags(event({"#storm": "en", "#harbour": "en"}, "waves boats wind pier gale", 0) + OTHERS)
    assert [(topic["tags"], topic["posts"]) for topic in trends.topics()] == [(["harbour", "storm"], 60)]
    assert (trends.tag("storm")["cluster_posts"], trends.tag("football")["topic"]) == (30, None)


def test_groups_do_not_chain():
    graph = np.zeros((5, 5))
    graph[[0, 1, 1, 2, 3], [1, 0, 2, 1, 4]] = 1
    assert cliques(csr_array(graph)).tolist() == [0, 0, 2, 3, 4]


def test_ranks_by_hand():
    """One post of the second tag beats all four strangers. The other loses to one and ties with three."""
    tagged = csr_array(np.repeat(np.eye(3), [1, 2, 4], axis=1))
    words = csr_array(np.array([[1.0, 0], [1, 0], [0, 1], [1, 1], [0, 1], [0, 1], [0, 1]]))
    ranks = Resemblance(tagged, [(1, words)], np.random.default_rng(0)).of_pairs(np.array([0]), np.array([1]))
    assert ranks.mean == pytest.approx([(0 + 2.5 / 4) / 2])
    assert ranks.p == pytest.approx([(1 + math.log(5)) / 5])


def shuffled(posts):
    tags = posts.hashtags().to_pylist()
    random.Random(0).shuffle(tags)
    rows = zip(posts.text("text").to_pylist(), tags, posts.times("time").tolist(), strict=True)
    return [{"text": " #".join([HASHTAG.sub("", text), *own]), "time": time} for text, own, time in rows]


def test_shuffled_tags_form_no_topic():
    assert hashtags(shuffled(read_posts(list(Planted(20).posts(2000))))).topics() == []


def test_the_crisis_stream(data):
    trends = hashtags(data / "crisis/posts.jsonl.gz")

    def translations(tag):
        return {other["tag"] for other in trends.tag(tag)["translations"]}

    assert translations("earthquake") >= {"terremoto", "sismo"}
    assert "terremoto" in translations("sismo")
    assert translations("fail") == translations("baha") == translations("costarica") == set()
    boston = {trends.tag(tag)["topic"] for tag in ("prayforboston", "bostonmarathon", "boston")}
    west = {trends.tag(tag)["topic"] for tag in ("prayfortexas", "westtx", "prayforwest")}
    assert (boston, west) == ({"prayforboston"}, {"prayfortexas"})


def test_an_ordinary_stream(data):
    posts = data / "iberia/posts.jsonl.gz"
    trends = hashtags(posts)
    assert trends.tag("bn")["cluster_posts"] == trends.tag("bn")["posts"]
    assert trends.tag("trafikoa")["cluster"] == "trafico"
    assert hashtags(shuffled(read_posts(posts)), identifier=None).topics() == []
