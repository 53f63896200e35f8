"""The default identifier among all languages, and the Python functions."""

import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from py3langid.langid import MODEL_FILE, LanguageIdentifier

import testbed
import testbed_language
from testbed_language import world
from testbed_language.identifier import Identifier
from testbed_language.labeller import recommended
from testbed_language.stream import read_labelled
from testbed_language.words import plain_prose

BASQUE, SPANISH = "Bihar goizean mendira joango gara lagunekin", "No sabemos cuándo volverá la luz al barrio"
GALICIAN = "Mañá imos xantar xuntos na casa da miña avoa"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ro", "Mulţumesc şi ţie"),
        ("ro", "Mulțumesc și ție"),
        ("tr", "KIRMIZI ŞAPKALI KIZ"),
        ("el", "ΚΑΛΗΜΕΡΑ ΣΕ ΟΛΟΥΣ"),
        ("fa", "اين يك كتاب خيلي خوب است"),
        ("de", "Zu\xadsam\xadmen\xadar\xadbeit"),
        ("es", "graaaaciaaaas amigoooos"),
        ("zh", "請先更新 driver 再重新啟動你的 laptop"),
        ("gl", GALICIAN),
        ("pcm", "Di people wey dey for house don chop"),
    ],
)
def test_spellings_and_close_relatives(language, text):
    assert Identifier.of("wordfreq").label([text]) == [language]


def test_a_text_unlike_any_known_language_is_undetermined():
    texts = [
        "ⵜⴰⵎⴰⵣⵉⵖⵜ ⵜⴰⵏⴰⵡⴰⵢⵜ ⴳ ⵍⵎⵖⵔⵉⴱ",
        "ދިވެހި ބަސް ވަރަށް ރީތި",
        "xkqz vbnm wrtpl ghjkd",
        "Talofa lava, o a mai oe i lenei aso",
    ]
    assert Identifier.of("wordfreq").label(texts) == ["und"] * 4


def test_a_script_alone_does_not_make_an_answer_sure():
    share = world.speakers("am") / (world.speakers("am") + world.speakers("ti"))
    labels = Identifier.of("wordfreq").identify(["ዛሬ በጣም ጥሩ ቀን ነው እናም ወደ ገበያ እንሄዳለን"])
    assert (labels.languages[0], labels.confidence[0]) == ("am", pytest.approx(share, abs=0.02))
    assert 0.7 < share < 0.9


def test_any_language_that_the_default_answers_can_be_asked_for(cli, posts_file):
    found = cli("language", posts_file([BASQUE, SPANISH]), "--languages", "es,eu", "--with-name", "--json").json
    assert [(row["lang"], row["name"]) for row in found] == [("eu", "Basque"), ("es", "Spanish")]
    known = Identifier.of("wordfreq").prepare({}).languages[:-1]
    assert Identifier.of({"name": "wordfreq", "languages": [*known, "hr"]}).label([BASQUE]) == ["eu"]
    assert all(world.name_of(code) != code for code in known)


@pytest.fixture(scope="module")
def peer():
    return LanguageIdentifier.from_model_file(MODEL_FILE)


@settings(max_examples=20, deadline=None)
@given(st.lists(st.text("the dyñя語 ", max_size=20), max_size=4))
def test_a_batch_gets_the_scores_of_py3langid(peer, texts):
    model = Identifier.of({"name": "py3langid", "languages": ["en", "ru"]}).prepare({})
    for text, (english, russian) in zip(texts, model.score(texts), strict=True):
        theirs = dict(peer.rank(text))
        assert english - russian == pytest.approx(
            (theirs["en"] - theirs["ru"]) / max(len(text.encode()), 1) ** 0.5, abs=1e-3
        )


def test_plain_prose():
    assert plain_prose(["Holaaa,\nD’Or 2 ❤️!", "", "Zoo"]) == [" hola d'or ", " ", " zoo "]


def test_the_stream_prior_learns_from_earlier_posts_only():
    def answers(texts):
        return testbed_language.label(pd.DataFrame({"text": texts}), priors=["stream"]).records()

    before, after = ["hotel", *[SPANISH] * 200, "hotel"], ["wir gehen morgen zusammen ins Kino"] * 500
    short = answers(before)
    assert (short[0]["lang"], short[-1]["lang"]) == ("und", "es")
    assert answers(before + after)[: len(before)] == short
    assert answers([*before, BASQUE])[-1]["lang"] == "eu"


def test_an_author_prior_reaches_a_language_with_no_list():
    posts = pd.DataFrame({"text": [GALICIAN] * 3 + ["vou para a casa cos nenos"], "author": "a"})
    alone, helped = (testbed_language.label(posts, priors=priors).records()[-1] for priors in ([], ["author"]))
    assert helped["lang"] == "gl"
    assert alone["lang"] != "gl" or alone["confidence"] < helped["confidence"]


def test_the_functions_give_what_the_commands_print(cli, posts_file):
    texts = [f"{BASQUE} #mendia", SPANISH, f"@ana {SPANISH}"]
    frame, file = pd.DataFrame({"id": ["p0", "p1", "p2"], "message": texts}), posts_file(texts)
    labels = testbed_language.label(frame, columns={"text": "message"})
    assert labels.to_frame().to_dict("records") == cli("language", file, "--json").json
    assert repr(labels) == "Posts by language: Spanish 2, Basque 1"
    usage = testbed_language.usage(file).to_frame()
    assert usage[["name", "posts", "hashtags_share", "mentions_per_post"]].values.tolist() == [
        ["Spanish", 2, 0, 0.5],
        ["Basque", 1, 1, 0],
    ]
    assert np.isnan(usage["links_share_low"][1])
    assert "Basque (eu)" in cli("usage", file).out


def test_label_takes_frames_and_objects_everywhere():
    train = pd.DataFrame({"text": ["zzz zuz", "moo mooo", "baa"], "lang": ["bee", "cow", "ewe"]})
    posts = pd.DataFrame({"text": ["mooooo", "zuzz"]})
    found = testbed_language.label(posts, identifier=Identifier.of("ngrams"), languages=["bee", "cow"], train=train)
    assert found.columns["lang"] == ["cow", "bee"]
    with pytest.raises(testbed.Error, match="must end in"):
        testbed_language.usage(train).save("usage.doc")


def test_the_package_is_light_and_usage_stays_a_function():
    program = """import sys, testbed_language
assert "numpy" not in sys.modules
import testbed_language.usage_report
assert testbed_language.usage.__name__ == "usage" and callable(testbed_language.usage)"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("name", "accuracy", "recall", "sure"), [("iberia", 0.91, 0.85, 0.99), ("africa", 0.75, 0.75, 0.93)]
)
def test_real_tweets(root, data, name, accuracy, recall, sure):
    benchmark = runpy.run_path(str(root / "benchmarks" / "language.py"))
    posts = read_labelled(data / name / "posts.jsonl.gz")
    found = benchmark["figures"](recommended().label(posts.stream).labels, posts.labels, ~benchmark["fitted"](posts))
    assert found["Accuracy"] >= accuracy
    assert found["Mean recall"] >= recall
    assert found["Right when sure"] >= sure
    assert found["Sure"] > 0.25
