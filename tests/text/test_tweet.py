import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed


def tokenize(text, **options):
    return testbed.Tokenizer.of({"name": "tweet", **options}).tokenize(text)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("The foxes are running", ["fox", "run"]),
        (".@NASA: launch", ["@nasa", "launch"]),
        ("#USElection2016_night", ["#uselection2016_night", "us", "elect", "2016", "night"]),
        ("#café #1", ["#café", "café", "1"]),
        ("(HTTPS://www.Example.org/A?x=1&copy=2#top).", ["example.org/A?x=1&copy=2#top"]),
        ("look:pic.twitter.com/aB1", ["look", "pic.twitter.com/aB1"]),
        ("fox&amp;hen &lt;3 it&#39;s", ["fox", "hen", "<3"]),
        (":-))) :) ;P great:D :'( ^__^", [":)", ":)", ";p", "great", ":d", ":'(", "^_^"]),
        ("10:30 re:port", ["10", "30", "re", "port"]),
        ("win😀👍🏽🇳🇱", ["win", "😀", "👍", "🇳🇱"]),
        ("fox@example.org", ["fox", "exampl", "org"]),
    ],
)
def test_terms(text, terms):
    assert tokenize(text) == terms


def test_each_kind_can_be_left_out():
    text = "@ann #RedFoxes http://t.co/x :) 😀 dens"
    assert tokenize(text, hashtags=False, mentions=False, links=False, emoticons=False) == ["red", "fox", "den"]
    assert tokenize("#TheFoxes", words="simple") == ["#thefoxes", "the", "foxes"]


@given(st.lists(st.sampled_from([*"aB1#@:)_ \n😀", "&nbsp;", "&amp;", "http://", "www."])).map("".join))
def test_a_text_is_its_words_in_turn(text):
    assert tokenize(text) == [term for word in text.split() for term in tokenize(word)]
