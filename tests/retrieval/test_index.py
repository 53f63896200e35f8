"""The index holds what was given, however it was split up, and its cache is never stale."""

import json
import os
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.core import runtime
from testbed.formats import strings
from testbed.retrieval import blocks
from testbed.retrieval.index.strings import Interner, Lexicon


def decoded(tokens):
    terms = [tokens.terms[int(code)].as_py() if code >= 0 else None for code in tokens.codes]
    return [terms[start:end] for start, end in zip(tokens.offsets, tokens.offsets[1:], strict=False)]


def bags(index):
    vectors, terms, ids = index.vectors(np.arange(index.documents)), index.terms.to_pylist(), index.ids.to_pylist()
    found = {doc: Counter() for doc in ids}
    for row, term, count in zip(vectors.rows, vectors.terms, vectors.counts, strict=True):
        found[ids[row]][terms[term]] = count
    return found


@given(st.lists(st.text("ab The's-é’\t\n\xa0\x1cहि", max_size=25), min_size=1, max_size=5))
def test_word_by_word_analysis_equals_the_tokenizer(texts):
    for name in ("english", "simple", "whitespace", "snowball"):
        tokenizer = testbed.Tokenizer.of(name)
        assert decoded(testbed.encode(texts, name)) == [tokenizer.tokenize(text) for text in texts]


@given(st.lists(st.lists(st.text(max_size=4), max_size=80), max_size=4))
def test_interning_agrees_with_a_dictionary(batches):
    table, numbers = Interner(), {}
    for batch in batches:
        assert table.add(strings(batch)).tolist() == [numbers.setdefault(text, len(numbers)) for text in batch]
    lexicon, order = Lexicon.of(table.strings())
    assert order[lexicon.find(strings(list(numbers)))].tolist() == list(numbers.values())
    assert lexicon.find(strings(["absent"])).tolist() == [-1]


def test_statistics_and_fields():
    index = testbed.build_index({"a": {"title": "Red", "text": "red fox", "author": "x"}, "b": {"text": "the hen"}})
    assert bags(index) == {"a": {"red": 2, "fox": 1}, "b": {"hen": 1}}
    assert (index.documents, index.tokens, index.vocabulary, index.mean_length) == (2, 4, 3, 2)
    red = index.find_terms(["red"])
    assert (index.df[red], index.cf[red], index.background[red]) == (1, 2, 0.5)
    assert index.field("author", index.find_docs(["a", "b"])).to_pylist() == ["x", None]
    assert decoded(index.encode(["Foxes and wolves", ""])) == [["fox", None], []]


def test_the_searched_fields_can_be_chosen():
    docs = {"a": {"title": "red", "text": "fox", "tags": ["big", "wild"]}}
    assert bags(testbed.build_index(docs, fields=["Title", "tags"])) == {"a": {"red": 1, "big": 1, "wild": 1}}
    with pytest.raises(testbed.InputError, match=r"no document has the field 'lead'.*tags, text, title"):
        testbed.build_index(docs, fields=["lead"])


def test_composed_and_decomposed_accents_match():
    assert list(testbed.search({"a": "cafe\u0301", "b": "cafe"}, {"q": "caf\u00e9"})["q"]) == ["a"]


def test_a_tokenizer_that_needs_the_whole_text():
    class Lines(testbed.Tokenizer):
        def tokenize(self, text):
            return text.splitlines()

    assert list(testbed.search({"a": "x y\nz", "b": "x\ny"}, {"q": "x y"}, tokenizer=Lines())["q"]) == ["a"]


@pytest.mark.parametrize(("result", "message"), [(lambda: "text", "list of strings"), (lambda: 1 / 0, "ZeroDivision")])
def test_a_broken_tokenizer_is_named(result, message):
    class Broken(testbed.Tokenizer):
        def tokenize(self, text):
            return result()

    with pytest.raises(testbed.PluginError, match=f"tokenizer .*Broken .*{message}"):
        testbed.build_index({"a": "x"}, Broken())


def test_a_duplicate_id_names_both_lines(write):
    with pytest.raises(testbed.InputError, match=r"docs.tsv, line 3: the document id 'a' is also at line 1"):
        testbed.build_index(write("docs.tsv", "a\tfox\nb\towl\na\then\n"))


def test_the_cache_goes_by_content(write):
    first = testbed.build_index(write("one/docs.tsv", "a\tfox\n"))
    assert testbed.build_index(write("two/docs.tsv", "a\tfox\n")).artifact.folder == first.artifact.folder
    assert bags(testbed.build_index(write("one/docs.tsv", "a\then\n"))) == {"a": {"hen": 1}}


def test_a_damaged_index_is_built_again():
    docs = {"a": "damaged fox"}
    os.truncate(testbed.build_index(docs).artifact.folder / "df.npy", 10)
    assert testbed.build_index(docs).df.tolist() == [1, 1]


def test_parts_with_their_own_vocabularies_merge_to_the_same_index(write, tmp_path, monkeypatch):
    files = [write(f"{n}.tsv", f"d{n}\tfoxes w{n} w{n % 3}\ne{n}\thens w{n}\n") for n in range(20)]
    local = testbed.build_index(files)
    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path / "other"))
    token = runtime.cluster.set(lambda function, items: [function(item) for item in items])
    try:
        spread = testbed.build_index(files)
    finally:
        runtime.cluster.reset(token)
    assert spread.artifact.folder != local.artifact.folder
    assert (bags(spread), spread.terms, spread.texts()) == (bags(local), local.terms, local.texts())
    assert decoded(spread.encode(["hens w19 foxes"])) == [["hen", "w19", "fox"]]


@pytest.mark.parametrize(
    ("language", "stop_words", "text"), [("french", ["a\u0300", "L'"], "à l'eau"), ("turkish", ["İÇİN"], "için su")]
)
def test_stop_words_are_read_as_the_text_is(language, stop_words, text):
    tokenizer = testbed.Tokenizer.of({"name": "snowball", "language": language, "stop_words": stop_words})
    assert len(tokenizer.tokenize(text)) == 1


def test_compressed_fields_read_as_plain_ones(write, monkeypatch):
    monkeypatch.setattr(blocks, "PLAIN_BLOCKS", 1)
    monkeypatch.setattr(blocks, "_PIECE_BYTES", 500)
    more = [{"n": 1}, {"n": 2.5, "mixed": 7}, {"mixed": "x"}]
    docs = [[{"id": f"{d}-{f}", "text": f"packed {d} " * d, **more[f]} for d in range(40)] for f in range(3)]
    index = testbed.build_index([write(f"{f}.jsonl", "\n".join(map(json.dumps, docs[f]))) for f in range(3)])
    some = index.find_docs(["39-2", "3-0", "17-1", "39-2"])
    assert index.texts(some).to_pylist() == [f"packed {d} " * d for d in (39, 3, 17, 39)]
    assert index.field("n", some).to_pylist() == [None, 1, 2.5, None]
    assert index.field("mixed", some).to_pylist() == ["x", None, "7", "x"]
    assert index.field("id") == index.ids
    assert index.counts(some, index.find_terms(["pack"])).ravel().tolist() == [39, 3, 17, 39]


def test_postings_by_document_are_built_only_on_demand():
    def built():
        return len(list(testbed.cache_folder().glob("artifacts/*/*/counts.npy")))

    before, index = built(), testbed.build_index({"a": "demand fox", "b": "fox fox hen"})
    testbed.search(index, {"q": "fox"}, "bm25", rerank=testbed.search(index, {"q": "fox"}))
    assert built() == before
    assert bags(index)["b"] == {"fox": 2, "hen": 1}
    assert built() == before + 1
