"""The translators on planted streams, and their parts against values worked out by hand."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import testbed
from testbed.formats import read_posts, strings
from testbed_hashtags.joint import Joint
from testbed_hashtags.matrices import best_columns, strongest
from testbed_hashtags.planted import Planted
from testbed_hashtags.profiles import context_profile, spelling_profile, time_profile
from testbed_hashtags.spelling import Spelling
from testbed_hashtags.stream import Stream
from testbed_hashtags.task import Hashtags, HashtagSystem
from testbed_hashtags.voting import Evidence, vote
from testbed_hashtags.words import stem_matrix

ENGLISH = "the a of to and is in for on with are this that it at"
SPANISH = "el la de que y en los por con un una es se del las"


def mine_stream(size=60, decoy_days=4, links=True, languages=True, tags=("33miners", "33mineros")):
    draw, posts = random.Random(1), []
    for tag, lang, common, own, day, site in (
        (tags[0], "en", ENGLISH, "rescue trapped workers safe underground hope families", 0, "mine"),
        (tags[1], "es", SPANISH, "salvamento atrapados obreros vivos tierra esperanza gracias", 0, "mine"),
        ("33minutes", "en", ENGLISH, "run workout gym pace morning treadmill sweat", decoy_days, "run"),
    ):
        for _ in range(size):
            words = draw.choices(common.split(), k=4) + draw.choices(own.split(), k=4) + [f"#{tag}"]
            words += [f"http://example.org/{site}{draw.randrange(4)}"] * (links and draw.random() < 0.5)
            time = int(1.28e9 + day * 86400 + draw.gauss(0, 7200))
            posts.append({"text": " ".join(words), "time": time, "lang": lang if languages else ""})
    return Stream.of(read_posts(posts), 3)


def translations(stream, found, tag):
    return [stream.tags[other] for other, _ in found.translations_of(stream.tags.index(tag))]


@pytest.mark.parametrize("decoy_days", [0, 4])
@pytest.mark.parametrize(("size", "links", "languages"), [(10, False, False), (100, True, True), (100, False, True)])
def test_mineros_finds_miners_and_minutes_does_not(decoy_days, size, links, languages):
    stream = mine_stream(size, decoy_days, links, languages)
    found = Joint().checked_group(stream)
    cluster = dict(zip(stream.tags, found.clusters, strict=True))
    assert translations(stream, found, "33mineros") == ["33miners"]
    assert translations(stream, found, "33minutes") == []
    assert cluster["33mineros"] == cluster["33miners"] != cluster["33minutes"]


def test_spelling_alone_takes_the_decoy():
    stream = mine_stream()
    assert translations(stream, Spelling().checked_group(stream), "33minutes") == ["33miners", "33mineros"]


def test_shared_links_translate_tags_with_nothing_alike():
    stream = mine_stream(tags=("rescue", "salvados"))
    assert translations(stream, Joint().checked_group(stream), "salvados") == ["rescue"]
    assert translations(stream, Joint(links=0).checked_group(stream), "salvados") == []


def test_planted_pairs():
    planted, task = Planted(40, seed=3), Hashtags()
    data = task.load(testbed.Sources({"posts": list(planted.posts(8000)), "truth": planted.truth()}))
    rows = {
        name: task.score(task.run(HashtagSystem(translator=name), data, testbed.Job()), data, []).rows
        for name in ("joint", "spelling")
    }
    assert rows["joint"]["TranslationAccuracy"].mean() > 0.85 > 0.5 > rows["spelling"]["TranslationAccuracy"].mean()


def test_spelling_is_the_cosine_of_trigrams_in_latin_letters():
    profile = spelling_profile(["33mineros", "33miners", "челябинск", "chelyabinsk"])
    cosines = (profile @ profile.T).toarray()
    assert cosines[0, 1] == pytest.approx(6 / math.sqrt(9 * 8))
    assert cosines[2, 3] == pytest.approx(1)


def test_stems_leave_out_links_and_mentions():
    stems = stem_matrix(strings(["Miners, miners! @chile http://chile.cl", "los MINEROS de Chile", "chilé"]))
    assert (stems @ stems.T).toarray().tolist() == [[1, 1, 0], [1, 4, 1], [0, 1, 1]]


def test_context_weights():
    holders = csr_array(np.array([[1.0, 1, 0, 0, 0, 0]]))
    features = csr_array(np.array([[1.0, 1, 1], [1, 0, 1], [0, 1, 1], [0, 0, 1], [0, 0, 1], [0, 0, 1]]))
    weights = np.array([math.sqrt(2) * math.log(3), math.log(1.5), 0])
    assert context_profile(holders, features).toarray()[0] == pytest.approx(weights / np.linalg.norm(weights))


def test_time_overlap_is_the_bhattacharyya_coefficient():
    holders = csr_array(np.array([[1.0, 1, 1, 1, 0], [0, 0, 0, 0, 1]]))
    profile = time_profile(holders, csr_array(np.array([[1.0, 0], [1, 0], [1, 0], [0, 1], [0, 1]])))
    assert (profile @ profile.T)[0, 1] == pytest.approx(math.sqrt(1 / 4))


def test_a_misplaced_tag_follows_its_posts():
    tagged = csr_array(np.repeat(np.eye(3), [10, 10, 2], axis=1))
    words = csr_array(np.repeat([[1.0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]], [10, 10, 2], axis=0))
    assert vote(tagged, np.array([0, 1, 0]), [Evidence(words, 1, 10)], 3).tolist() == [0, 1, 1]


@given(st.lists(st.lists(st.integers(0, 4), min_size=5, max_size=5), min_size=1, max_size=6), st.integers(1, 5))
def test_row_selection_agrees_with_sorting(rows, count):
    matrix = csr_array(np.array(rows, np.float32))
    for row, kept, best in zip(rows, strongest(matrix, count).toarray(), best_columns(matrix)[0], strict=True):
        order = [column for column in sorted(range(5), key=lambda column: -row[column]) if row[column]]
        assert np.flatnonzero(kept).tolist() == sorted(order[:count])
        assert best == (order[0] if order else -1)


words = st.lists(
    st.sampled_from(["#a", "#ab", "#abc", "#_", "#地震", "fox", "hen", "@x", "http://a.b/c", "!"]), max_size=4
)


@given(st.lists(st.tuples(words, st.none() | st.integers(10**9, 10**9 + 10**6)), min_size=1, max_size=8))
def test_any_small_stream_is_grouped(posts):
    stream = Stream.of(read_posts([{"text": " ".join(["-", *text]), "time": time} for text, time in posts]), 1)
    for translator in (Joint(), Spelling()):
        found = translator.checked_group(stream)
        assert len(found.clusters) == len(stream.tags)
        assert not found.translations.diagonal().any()
        assert ((found.translations.data > 0) & (found.translations.data < 1.001)).all()
