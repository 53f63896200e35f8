"""Spellings of one word, scripts without spaces, and `multilingual`."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed_text.scripts import terms
from testbed_text.words import words

SNOWBALL = [{"name": "snowball", "language": name} for name in ("arabic", "danish", "german", "greek", "turkish")]
TOKENIZERS = ["english", "simple", "tweet", "multilingual", "ngrams", *SNOWBALL]
SPELLINGS = [
    ("İzmir", "izmir", "i\u0307zmir"),
    ("LİMANI", "limanı"),
    ("ﬁeld", "field", "𝐟𝐢𝐞𝐥𝐝", "fi\xadeld", "fi\u200beld", "\u200ffield\ufeff"),
    ("ＮＨＫ", "nhk"),
    ("ｶﾞｲﾄﾞ", "ガイド"),
    ("⼈⼝", "人口", "人\U000e0100口"),
    ("STRASSE", "Straße"),
    ("cœur", "COEUR"),
    ("ΟΔΟΣ", "οδός"),
    ("ёлка", "елка", "е\u0301лка"),
    ("Timișoara", "Timişoara"),
    ("كِتَابٌ", "كتاب", "كتـــاب", "کتاب", "ﻛﺘﺎﺏ"),
    ("أحمد", "احمد"),
    ("می\u200cخواهم", "میخواهم"),
    ("שָׁלוֹם", "שלום"),
    ("ज़रूर", "जरूर"),
    ("٢٠١٤", "2014", "๒๐๑๔"),
    ("o’clock", "o'clock", "oʼclock", "o´clock"),
    ("Lego™", "lego"),
]


def tokenize(text, tokenizer="simple"):
    return testbed.Tokenizer.of(tokenizer).tokenize(text)


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=str)
def test_spellings_of_one_word_give_the_same_terms(tokenizer):
    for first, *others in SPELLINGS:
        assert (expected := tokenize(f"{first} fox", tokenizer))
        assert [tokenize(f"{other} fox", tokenizer) for other in others] == [expected] * len(others), first


@pytest.mark.parametrize("pair", ["año ano", "мой мои", "काम कम", "かき かぎ", "ปู ปี", "1½ 11"])
def test_marks_that_make_another_word_stay(pair):
    first, second = pair.split()
    assert set(tokenize(first)).isdisjoint(tokenize(second))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2008年北京。iPhoneを買う", "2008 年 年北 北 北京 京 iphone を買 買 買う"),
        ("コーヒー、の", "コー ーヒ ヒー の"),
        ("ข้าว", "ข้ ข้า ้า ้าว าว"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_terms(text, expected):
    assert tokenize(text) == expected.split()


@pytest.mark.parametrize("tokenizer", ["english", "tweet", "multilingual"])
def test_a_word_is_found_in_text_without_spaces(tokenizer):
    docs = {"北京": "我喜欢北京的秋天", "猫": "うちの猫が好き", "ข้าว": "ฉันชอบกินข้าวผัด", "서울": "서울에서 왔다"}
    docs |= {"ខ្មែរ": "ភាសាខ្មែរ", "ລາວ": "ພາສາລາວ", "မြန်မာ": "မြန်မာဘာသာ", "รถ": "ขับรถไป"}
    run = testbed.search(docs, {word: word for word in docs}, tokenizer=tokenizer)
    assert [next(iter(run[word])) for word in docs] == list(docs)


def test_stemmers_still_get_their_own_letters():
    assert tokenize("KİTAPLARI kitapları", SNOWBALL[-1]) == ["kitap", "kitap"]
    assert tokenize("ærens", SNOWBALL[1]) == ["aeren"]  # a stem has three letters or more, and æ is one


def test_hashtags_are_folded():
    assert tokenize("#İzmir #ＮＨＫ", "tweet") == ["#izmir", "izmir", "#nhk", "nhk"]


def test_multilingual():
    assert tokenize("L'Haus in北京", "multilingual") == [
        " l ",
        " haus ",
        " hau",
        "haus",
        "aus ",
        " in ",
        "北",
        "北京",
        "京",
    ]


@given(st.text([chr(code) for code in (*range(0x20, 0x7F), *range(0x2010, 0x2028))]))
def test_the_short_cut_for_english_changes_nothing(text):
    assert words(text) == terms(text, "", None)


@given(st.text(st.characters(codec="utf-8") | st.sampled_from(" -'aI北ข้\u0301\u200b")))
def test_the_index_gets_the_terms_of_the_whole_text(text):
    for name in ("english", "multilingual"):
        tokens = testbed.encode([text], name)
        found = [tokens.terms[int(code)].as_py() for code in tokens.codes]
        assert found == tokenize(unicodedata.normalize("NFC", text), name)


@pytest.mark.parametrize(
    ("language", "default", "lucene"),
    [
        ("ar", 0.89, 0.946),
        ("de", 0.92, 0.95),
        ("en", 0.965, 0.968),
        ("hi", 0.94, 0.947),
        ("th", 0.93, 0.952),
        ("zh", 0.95, 0.969),
    ],
)
def test_xquad(data, language, default, lucene):
    folder = data / "xquad" / language
    for tokenizer, least in (("english", default), ("multilingual", lucene - 0.003)):
        run = testbed.search(folder / "docs.jsonl.gz", folder / "topics.jsonl.gz", "bm25", tokenizer=tokenizer)
        assert testbed.evaluate(run, folder / "qrels.txt", ["nDCG@10"])["nDCG@10"] >= least
