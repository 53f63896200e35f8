"""An index that Anserini built, as the documents."""

import shutil

import pytest

import testbed

TEXTS = {
    "a": "The studies of accidental fires in cities",
    "b": "An accident in the city, and a study of the accident",
    "c": "Families and their houses 🦊",
    "d": "the of and",
}
RECORDS = [{"id": doc, "contents": text, "time": 1e9 + n} for n, (doc, text) in enumerate(TEXTS.items())]
TOPICS = {"1": "accident", "2": "the studies of cities", "3": "🦊 houses"}


@pytest.fixture(scope="module")
def folder(anserini_index):
    return anserini_index(RECORDS, "-storeDocvectors")


@pytest.mark.parametrize(
    ("flags", "analyser"),
    [
        ([], {}),
        (["-stemmer", "krovetz"], {"stemmer": "krovetz"}),
        (["-stemmer", "none", "-keepStopwords"], {"stemmer": "none", "keep_stop_words": True}),
    ],
)
def test_queries_are_analysed_as_the_index_was(anserini_index, flags, analyser):
    folder = anserini_index(RECORDS, "-storeDocvectors", *flags)
    expected = testbed.search(TEXTS, TOPICS, "dph", tokenizer={"name": "lucene", **analyser})
    assert all(expected.values())
    for _ in ("built", "cached"):
        assert testbed.search(folder, TOPICS, "dph").to_dict() == {t: pytest.approx(r) for t, r in expected.items()}


def test_an_experiment_leaves_the_index_as_it_was(folder, cli, write):
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    write("topics.tsv", "1\taccidents\n"), write("qrels", "1 0 b 1\n")
    systems = "[systems.lm]\nranker = 'multinomial'\nquery_model = 'rm3'\n[systems.lucene]\nranker = 'lucene'"
    write("e.toml", f"measures = ['AP']\n[data]\ndocs = '{folder}'\ntopics = 'topics.tsv'\nqrels = 'qrels'\n{systems}")
    found = cli("run", "e.toml", "--json").json["systems"]
    assert [system["scores"]["AP"] for system in found.values()] == [1, 1]
    assert cli("report", "e", "-o", "report.html").status == 0
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_stored_fields_give_the_text_and_the_times(anserini_index):
    index = testbed.build_index(anserini_index(RECORDS, "-storeDocvectors", "-storeRaw"))
    assert index.texts(index.find_docs(["c"])).to_pylist() == [TEXTS["c"]]
    assert list(testbed.search(index, {"1": {"text": "city", "time": 1e9}})["1"]) == ["a"]


def test_an_analyser_that_does_not_show_can_be_named(anserini_index, caplog):
    folder = anserini_index([{"id": "a", "contents": "Die Häuser"}], "-storeDocvectors", "-language", "de")
    assert testbed.search(folder, {"1": "Häusern"})["1"] == {}
    assert "too few English words" in caplog.text
    assert list(testbed.search(folder, {"1": "Häusern"}, tokenizer={"name": "lucene", "language": "de"})["1"]) == ["a"]


@pytest.mark.parametrize("flags", [[], ["-tweet.stemming"]])
def test_an_index_of_tweets(anserini_index, flags):
    user = {"screen_name": "a", "name": "A", "followers_count": 1, "friends_count": 1, "statuses_count": 1}
    tweets = [
        {"id": n, "id_str": str(n), "text": text, "created_at": "Thu Jan 11 22:57:52 +0000 2018", "user": user}
        for n, text in enumerate(["#RedFoxes at play", "Hens are running, @NASA says"], 1)
    ]
    flags = ["-storeDocvectors", "-generator", "TweetGenerator", *flags]
    folder = anserini_index(tweets, *flags, collection="TweetCollection")
    run = testbed.search(folder, {"tag": "#RedFoxes", "user": "@nasa", "word": "running"})
    assert {topic: list(docs) for topic, docs in run.items()} == {"tag": ["1"], "user": ["2"], "word": ["2"]}


def test_what_cannot_apply_is_refused(folder):
    with pytest.raises(testbed.Error, match="tokenizer simple cannot apply"):
        testbed.build_index(folder, "simple")
    with pytest.raises(testbed.InputError, match="doc_fields"):
        testbed.build_index(folder, fields=["title"])


def test_an_index_without_vectors(anserini_index):
    with pytest.raises(testbed.InputError, match="Build it with -storeDocvectors"):
        testbed.build_index(anserini_index(RECORDS))


def test_a_damaged_index(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "index")
    next(copy.glob("segments_*")).write_bytes(b"damaged")
    with pytest.raises(testbed.InputError, match="Lucene cannot read this index"):
        testbed.build_index(copy)
