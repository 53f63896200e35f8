"""Topics, and the ids of units."""

import logging

import pandas as pd
import pytest

from testbed import InputError
from testbed.data.topic import Topic, match_topics
from testbed.formats import read_topics
from testbed.formats.topics import with_text
from testbed.formats.units import read_folds, read_ids

TREC = "<top>\n<num> Number: 7\n<title> Topic: red\nfox\n<desc> Description:\ndens\n</top>"
FILES = [
    TREC,
    TREC.replace("<title> Topic: red\nfox", "<title>red fox</title>"),
    "<topic><number>7</number><query>red fox</query></topic>",
    '<topic number="7"><query>red fox</query></topic>',
    "<TOP><NUM>7</NUM><TITLE>red <b>fox</b></TITLE></TOP>",
    "7\tred fox\n",
    "7,red fox\n",
    "7 red fox\n",
    "qid;query\n7;red fox\n",
    '{"_id": "7", "text": "red fox", "metadata": {}}',
    '{"7": "red fox"}',
]


def queries(source, fields=None):
    return {topic.id: topic.text for topic in read_topics(source, fields)}


@pytest.mark.parametrize("text", FILES)
def test_dialects(text, write):
    assert queries(write("topics", text)) == queries(write("topics", text), ["query"]) == {"7": "red fox"}


@pytest.mark.parametrize("text", FILES[:2])
def test_choosing_fields(text, write):
    path = write("topics", text)
    assert read_topics(path)[0].fields == {"title": "red fox", "description": "dens"}
    assert (
        queries(path, ["Title", "desc"])
        == queries(read_topics(path), ["title", "description"])
        == {"7": "red fox\ndens"}
    )
    with pytest.raises(InputError, match="no topic has the field 'narr'; the fields are 'title', 'description'"):
        read_topics(path, ["narr"])


def test_text_is_chosen_after_parsing(write):
    parsed = read_topics(path := write("topics", TREC), ())
    texts = [with_text(parsed, fields, path)[0].text for fields in ((), None, ["desc"])]
    assert texts == ["", "red fox", "dens"]
    assert with_text([Topic("7", "as given", {"title": "fox"})], None)[0].text == "as given"
    with pytest.raises(InputError, match="topics: no topic has the field 'narr'"):
        with_text(parsed, ["narr"], path)


def test_sources_in_memory():
    frame = pd.DataFrame({"qid": [7], "query": ["red fox"]})
    sources = [{"7": "red fox"}, {7: "red fox"}, {"7": {"title": "red fox"}}, frame, [Topic("7", "red fox")]]
    assert [queries(source) for source in sources] == [{"7": "red fox"}] * len(sources)


def test_other_fields_are_kept():
    records = [{"id": "a", "title": "T", "text": "B", "linked": ["x", "y"], "time": 60}, {"id": "b", "text": "C"}]
    assert read_topics(records) == [
        Topic("a", "T\nB", {"title": "T", "text": "B", "linked": ["x", "y"], "time": 60}, 60.0),
        Topic("b", "C", {"text": "C"}),
    ]
    assert queries(records, ["linked"]) == {"a": "x\ny", "b": ""}


def test_microblog_times(write):
    times = "<querytime> Thu Jan 01 00:00:10 EST 1970 </querytime><querytweettime> 307878904759201795 </querytweettime>"
    (topic,) = read_topics(write("topics", f"<top><num> Number: MB001 </num><query> fox </query>{times}</top>"))
    assert (topic.id, topic.time, topic.last_id) == ("MB001", 5 * 3600 + 10, 307878904759201795)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{TREC}\n{TREC}", "line 8: the id '7' is also on line 1"),
        (f"{TREC}\n<top><title>x</top>", "line 8: .*the id is missing"),
        (TREC[:-3], "line 1: this <top> has no </top>"),
        ("red fox\nblue hen\n", "line 1: expected id and text"),
        ("<top><num>1<title>x<querytweettime>soon</top>", "querytweettime must be the id of a post"),
    ],
)
def test_errors(text, message, write):
    with pytest.raises(InputError, match=message):
        read_topics(write("topics", text))


def test_errors_in_memory():
    for source in ([Topic("1", "a"), Topic("1", "b")], {1: "a", "1": "b"}):
        with pytest.raises(InputError, match="row 2: the id '1' is also in row 1"):
            read_topics(source)
    with pytest.raises(InputError, match="white space"):
        read_topics({"a b": "x"})


def test_public_dialects(data):
    for path in (data / "trec-topics").iterdir():
        topics = read_topics(path)
        assert len(topics) == {"topics.dl19-passage.txt": 43, "topics.microblog2014.txt": 55}.get(path.name, 50)
        assert all(topic.text and topic.id.removeprefix("MB").isdigit() for topic in topics)
        texts = [value for topic in topics for value in topic.fields.values() if isinstance(value, str)]
        assert not [text for text in texts if "</" in text or text.startswith(("Topic:", "Description", "Narrative"))]


@pytest.mark.parametrize(
    ("ids", "reference", "right"),
    [
        (["MB001"], ["1"], {"MB001": "1"}),
        (["1", "2", "3"], ["001", "002", "004"], {"1": "001", "2": "002"}),
        (["098", "099", "100"], ["98", "99", "100"], {"098": "98", "099": "99", "100": "100"}),
    ],
)
def test_topics_match_by_number_with_a_note(ids, reference, right, caplog):
    with caplog.at_level(logging.INFO, "testbed"):
        assert match_topics(ids, reference) == right
    assert "matched by number" in caplog.text


def test_ids_as_written_come_first():
    assert match_topics(["1", "02", "3"], ["1", "2"]) == {"1": "1"}


@pytest.mark.parametrize(
    ("ids", "reference"), [(["a1"], ["b1"]), (["01", "001"], ["1"]), (["MB001", "MB002"], ["2", "3"]), (["4"], ["5"])]
)
def test_a_total_mismatch_shows_both_sides(ids, reference):
    with pytest.raises(InputError, match=f"'{ids[0]}'.*'{reference[0]}'"):
        match_topics(ids, reference)


def test_ids_and_folds(write):
    assert read_ids(write("a", "# for tuning\nqid\n007\n\n7 \n#tag\n007\n")) == ["007", "7", "#tag"]
    for text in ("007 1\nb 2\n", "007,1.0\nb,２\n", " 007 1\n   b 2\n", "Fold\tTopic\n1\t007\n2\tb\n"):
        assert read_folds(write("a", text)) == {"007": "1", "b": "2"}
    with pytest.raises(InputError, match="line 2: the id 'a' is also on line 1"):
        read_folds(write("a", "a 1\na 2\n"))
