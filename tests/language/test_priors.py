import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import testbed
from testbed_language.combination import Opinion, combine, likeliest_weights
from testbed_language.keys import Keys
from testbed_language.priors.base import LanguagePrior, Votes, earlier_sums

PRIORS = ["author", "link", "mention", "hashtag", "conversation"]
DUTCH = "wij gaan morgen met zijn allen naar het strand"
SPANISH = "mañana vamos todos juntos a la playa"
URL = "https://example.org/a"
SOURCES = {
    "author": {"author": "@ANA", "text": "hotel"},
    "link": {"text": f"hotel {URL}"},
    "mention": {"text": "hotel @Ana"},
    "hashtag": {"text": "hotel #ZON"},
    "conversation": {"text": "hotel", "reply_to": "p0"},
}


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("combination", ["fixed", "post-dependent"])
@pytest.mark.parametrize(("text", "language"), [(DUTCH, "nl"), (SPANISH, "es")])
def test_each_prior_settles_an_ambiguous_post(label, prior, combination, text, language):
    posts = [{"author": "ana", "text": f"{text} #zon"}, SOURCES[prior]]
    labels = label(posts, [{"url": URL, "text": text}], priors=[prior], combination=combination)
    assert labels.languages[1] == language
    assert labels.confidence[1] > 0.7 > label(posts).confidence[1]


@pytest.mark.parametrize("prior", ["author", "mention", "hashtag", "conversation"])
@pytest.mark.parametrize("times", [(1_300_000_060, 1_300_000_000), (None, 1_300_000_000), (1_300_000_000, None)])
def test_a_later_or_undated_post_is_no_evidence(label, prior, times):
    posts = [{"author": "ana", "text": f"{DUTCH} #zon", "time": times[0]}, {**SOURCES[prior], "time": times[1]}]
    assert label(posts, priors=[prior]).confidence[1] == pytest.approx(label(posts).confidence[1])


records = st.fixed_dictionaries(
    {
        "text": st.lists(st.sampled_from([DUTCH, SPANISH, "hotel", "de", "#x", "#y", "@a", "@b", URL]), max_size=3).map(
            lambda words: " ".join(["-", *words])
        ),
        "author": st.sampled_from(["a", "b", ""]),
        "reply_to": st.sampled_from(["", *(f"p{number}" for number in range(12))]),
        "time": st.integers(1_300_000_000, 1_300_000_005),
    }
)


@pytest.mark.parametrize("combination", ["fixed", "learned", "post-dependent"])
@settings(max_examples=12)
@given(posts=st.lists(records, min_size=4, max_size=12), languages=st.lists(st.sampled_from(["nl", "es"]), min_size=12))
def test_no_prior_reads_a_label_or_a_later_post(label, combination, posts, languages):
    train = [{"text": DUTCH, "lang": "nl", "author": "a"}, {"text": "hotel", "lang": "nl", "author": "a"}]
    system = {"priors": PRIORS, "combination": combination, "pages": [{"url": URL, "text": DUTCH}], "train": train}
    posts = [{**post, "id": f"p{number}"} for number, post in enumerate(posts)]
    cut = sorted(post["time"] for post in posts)[len(posts) // 2]
    rows = [row for row, post in enumerate(posts) if post["time"] <= cut]
    whole = label(posts, **system)
    part = label([{**posts[row], "lang": languages[row]} for row in rows], **system)
    assert part.languages.tolist() == whole.languages[rows].tolist()
    assert part.confidence == pytest.approx(whole.confidence[rows], abs=1e-6)


@pytest.mark.parametrize("combination", ["fixed", "post-dependent"])
def test_a_clear_post_overrules_all_priors(label, combination):
    clear = {"en": "thank you very much", "fr": "merci beaucoup mes amis", "de": "das ist sehr gut", "es": SPANISH}
    post = {"author": "ana", "reply_to": "p0"}
    texts = [DUTCH] * 500 + list(clear.values())
    posts = [{**post, "text": f"{text} @ana #zon {URL}"} for text in texts]
    priors = [{"name": name, "weight": 1e6} for name in PRIORS]
    labels = label(posts, [{"url": URL, "text": DUTCH}], priors=priors, combination=combination)
    assert labels.languages[500:].tolist() == list(clear)


def test_a_prior_with_a_bad_record_loses_its_say(label):
    def sureness(history):
        posts = [{"author": f"u{n}", "text": text} for n in range(60) for text in history]
        last = [{"author": "ana", "text": DUTCH}, {"author": "ana", "text": "hotel"}]
        return label(posts + last, priors=["author"]).confidence[-1]

    assert sureness([DUTCH, DUTCH]) > 0.95
    assert sureness([DUTCH, SPANISH]) < 0.4


def test_earlier_sums_by_hand():
    keys = Keys(np.arange(5), np.array([0, 0, 1, 0, 0]))
    votes = earlier_sums(np.array([2, 0, 1, 2, 3]), keys, np.array([[1.0], [2], [4], [8], [16]]) / 16, keys)
    assert dict(zip(votes.posts, 16 * votes.counts[:, 0], strict=True)) == {0: 2, 3: 2, 4: 11}


def test_combination_by_hand():
    opinion = Opinion.of(Votes(np.array([1]), np.array([[3, 1]], np.float32)), sharpness=2)
    assert opinion.shares[0] == pytest.approx([0.9, 0.1])
    assert (opinion.support[0], opinion.confidence[0]) == pytest.approx((4 / 5, 3 / 5))
    text = np.array([[0.5, 0.5], [0.25, 0.75]], np.float32)
    # 0.25 × (1 + 9) against 0.75 × (1 + 1); under a limit of 4, 0.25 × (1 + 3) against 0.75 × (1 + 1/3).
    assert combine(text, [(opinion, np.array([10]))], 100)[:, 0] == pytest.approx([0.5, 2.5 / 4])
    assert combine(text, [(opinion, np.array([10]))], 4)[:, 0] == pytest.approx([0.5, 0.5])


def test_learned_weights_are_the_odds_of_being_right():
    posts = np.arange(2000)
    opinion = Opinion(posts, np.tile([1.0, 0.0], (2000, 1)), np.ones(2000), np.ones(2000))
    silent = Opinion(posts[:0], np.zeros((0, 2)), np.zeros(0), np.zeros(0))
    truth = (posts % 10 == 0).astype(int)  # right nine times in ten: (1 + w) / (2 + w) = 0.9
    weights = likeliest_weights(np.full((2000, 2), 0.5), [opinion, silent], truth, [30, 5], 1000)
    assert weights == pytest.approx([8, 5], rel=0.01)


def test_every_prior_helps_on_planted_posts(root, tmp_path):
    accuracies = runpy.run_path(root / "benchmarks" / "language.py")["prior_accuracies"](tmp_path, 2000)
    none, every = accuracies.pop("none")[0], accuracies.pop("all five")
    assert all(value > none + 0.005 for values in accuracies.values() for value in values)
    assert min(every) > none + 0.05


def test_a_broken_prior_is_named(label):
    class Broken(LanguagePrior):
        def votes(self, context):
            return Votes(np.array([0]), np.full((1, 5), np.nan))

    with pytest.raises(testbed.PluginError, match=r"Broken.*finite"):
        label([{"text": "hotel"}], priors=[Broken()])
