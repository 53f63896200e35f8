import math
import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st
from py3langid.langid import MODEL_FILE, LanguageIdentifier

import testbed
from testbed.formats import language_code
from testbed_language import lexicon
from testbed_language.identifier import Identifier
from testbed_language.words import Words

EXAMPLES = {"en": ["the cat sat on the mat", "then they ran"], "nl": ["de kat zat op de mat", "een zee"]}
CLEAR = {
    "de": "Wir gehen morgen früh zusammen über die Straße",
    "en": "RT @jos: We don't know when the river will rise &amp; flood #rio https://example.org/la/casa/de/los",
    "es": "No sabemos cuándo volverá la luz al barrio",
    "fr": "L'eau est montée jusqu'à la porte de l'école",
    "hi": "आज शाम को हम सब बाज़ार जाएंगे",
    "ja": "今日はとても寒いので家にいます",
    "ko": "오늘은 날씨가 너무 추워서 집에 있어요",
    "pt": "Não sabemos quando a luz vai voltar",
    "ru": "Сегодня вечером мы пойдём гулять в парк",
    "tl": "Hindi pa rin humuhupa ang baha dito sa amin",
    "tr": "Bugün İstanbul'da hava çok güzel",
    "zh": "我們今天晚上要去圖書館看書",
}
UNLISTED = {
    "cy": "Rydw i'n mynd i'r siop gyda fy chwaer yfory",
    "et": "Homme hommikul läheme koos sõpradega metsa jalutama",
    "ka": "დღეს ძალიან კარგი ამინდია ქალაქში",
    "sw": "Watoto wanacheza mpira uwanjani kila siku asubuhi",
    "th": "วันนี้อากาศดีมากเราจะไปทะเลกัน",
}


def grams(text, longest):
    padded = [f" {word} " for word in text.split()]
    return Counter(w[i : i + n] for w in padded for n in range(1, longest + 1) for i in range(len(w) - n + 1))


@given(st.lists(st.text("abAéßя '1_😀", max_size=20), max_size=6))
def test_words_and_grams_match_a_plain_count(texts):
    plain = [re.findall(r"[^\W\d_]+", text.casefold()) for text in texts]
    words = Words.of(texts)
    spelled = ["".join(map(chr, words.letters[a : a + n])) for a, n in zip(words.starts, words.sizes, strict=True)]
    for row, expected in zip(words.counts.toarray(), plain, strict=True):
        assert +Counter(dict(zip(spelled, row, strict=True))) == Counter(expected)
    for row, expected in zip(words.gram_counts(3)[1].toarray(), plain, strict=True):
        assert sorted(row[row > 0]) == sorted(grams(" ".join(expected), 3).values())


def test_naive_bayes_by_hand():
    text, known = "the zee cat", grams(" ".join(EXAMPLES["en"] + EXAMPLES["nl"]), 2)
    expected = []
    for texts in EXAMPLES.values():
        counts = grams(" ".join(texts), 2)
        logs = [math.log((counts[g] + 0.5) / (counts.total() + 0.5 * len(known))) for g in grams(text, 2).elements()]
        expected.append(sum(logs) / math.sqrt(len(logs)))
    model = Identifier.of({"name": "naive-bayes", "longest": 2, "alpha": 0.5}).prepare(EXAMPLES)
    assert model.score([text])[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("size", [5, 400])
def test_rank_order_by_hand(size):
    def profile(text):
        counts = grams(text, 3)
        ranks = {gram: sum(other > count for other in counts.values()) for gram, count in counts.items()}
        return {gram: rank for gram, rank in ranks.items() if rank < size}

    own = profile("the cat zat there")
    distances = [
        sum(abs(theirs[gram] - rank) if gram in theirs else size for gram, rank in own.items())
        for theirs in (profile(" ".join(texts)) for texts in EXAMPLES.values())
    ]
    model = Identifier.of({"name": "ngrams", "longest": 3, "size": size}).prepare(EXAMPLES)
    scores = model.score(["op", "the cat zat there"])[1]
    assert scores == pytest.approx(-6 * np.array(distances) / size / math.sqrt(len(own)))


def test_word_frequency_is_the_sum_of_published_log_frequencies():
    model = Identifier.of({"name": "wordfreq", "languages": ["de", "en", "es", "fr", "nl"], "damping": 0.5}).prepare({})
    expected = [
        sum(math.log(wordfreq.word_frequency(word, language)) for word in ("hotel", "internet")) / math.sqrt(2)
        for language in model.languages
    ]
    assert model.score(["Hotel, internet!"])[0] == pytest.approx(expected, abs=0.05)


def test_py3langid_agrees_with_the_library():
    peer = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    texts = [*UNLISTED.values(), CLEAR["de"].upper(), CLEAR["fr"], CLEAR["hi"]]
    languages, confidence = zip(*map(peer.classify, texts), strict=True)
    labels = Identifier.of("py3langid").identify(texts)
    assert tuple(labels.languages) == languages
    assert labels.confidence == pytest.approx(confidence, abs=1e-4)


def test_the_stated_lists_are_those_of_wordfreq():
    assert set(lexicon.LISTED) == set(map(language_code, wordfreq.available_languages("small")))
    assert set(map(language_code, wordfreq.available_languages("large"))) == lexicon._LONG_LISTS


def test_labels_with_no_training(registry):
    identifier = registry.find("identifier", "wordfreq")()
    assert identifier.label(list(CLEAR.values())) == list(CLEAR)
    assert identifier.label([unicodedata.normalize("NFD", text) for text in CLEAR.values()]) == list(CLEAR)
    assert identifier.label([]) == []


def test_a_language_with_no_list_is_not_forced_into_one():
    assert Identifier.of("wordfreq").label(list(UNLISTED.values())) == list(UNLISTED)


@pytest.mark.parametrize("name", ["wordfreq", "py3langid"])
def test_no_words_is_undetermined(name):
    labels = Identifier.of(name).identify(["", "12:30 !!", "🙏❤️", "RT @ana: #sismo https://example.org/hola"], 0)
    assert labels.languages.tolist() == ["und"] * 4
    assert not labels.confidence.any()


def test_a_word_of_many_languages_is_undetermined():
    assert Identifier.of("wordfreq").label(["hotel"]) == ["und"]


@given(st.lists(st.text(max_size=30), max_size=5))
def test_any_text_gets_a_probability_that_ignores_its_neighbours(texts):
    identifier = Identifier.of({"name": "wordfreq", "languages": ["de", "en", "es", "fr", "nl"]})
    together = identifier.identify(texts).confidence
    assert ((together >= 0) & (together <= 1)).all()
    assert together == pytest.approx([identifier.identify([text]).confidence[0] for text in texts], abs=1e-5)


def test_word_frequency_learns_a_language_that_has_no_list():
    model = Identifier.of("wordfreq").prepare({"en": ["a nice day"], "sw": [UNLISTED["sw"]]})
    best = model.score(["watoto wanapenda mpira", "children love football"]).argmax(axis=1)
    assert [model.languages[column] for column in best] == ["sw", "en"]


@pytest.mark.parametrize(
    ("identifier", "cause"),
    [
        ("ngrams", "needs labelled posts"),
        ({"name": "wordfreq", "languages": ["en", "xx"]}, "neither a word list nor training posts for xx"),
        ({"name": "py3langid", "languages": ["xx"]}, "does not know xx"),
    ],
)
def test_what_cannot_be_identified_is_named(identifier, cause):
    with pytest.raises(testbed.Error, match=cause):
        Identifier.of(identifier).label(["text"])


def test_codes_have_one_spelling():
    given = [" EN", "en-GB", "zh_Hant_TW", "es-419", "in", "qme", "Old-English"]
    assert [language_code(label) for label in given] == ["en", "en", "zh", "es", "id", "und", "old-english"]
