"""The field's files as they are distributed: MS MARCO, SMART, prels, web pages, and topics with their flaws."""

import json

import pytest

import testbed
from testbed import InputError
from testbed.formats import read_documents, read_qrels, read_run, read_topics


def queries(source, fields=None):
    return {topic.id: topic.text for topic in read_topics(source, fields)}


def as_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "text", ["1\ta\t1\n1\tb\t2\n", "1 a 0\n1 b 7\n", "1\tb\t2\n2\tc\t1\n1\ta\t1\n", "qid,pid,rank\n1,a,1\n1,b,2\n"]
)
def test_a_run_of_ranks(text, write):
    assert testbed.evaluate(write("run", text), {"1": {"a": 1}}, "RR") == {"RR": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 a 0.9\n1 b 0.5\n", "line 1: .*whole number as its rank; if these are scores"),
        ("1 a 2\n1 b 1\n", "ranks start at 0 or 1 and rise"),
        ("1 a 17\n1 b 20\n", "ranks start at 0 or 1 and rise"),
        ("1 a 1\n1 b 1\n", "line 2: the topic's rank 1 .* is also on line 1"),
        ("1 Q0 report 7 1 9.5 x\n1 Q0 b 2 3.5 x\n", "line 1: .*an id may not hold a space"),
        ("1 Q0 b 1 9.5 x\n1 Q0 report 7 8 b 2 3.5 x\n", "line 2: .*an id may not hold a space"),
        ("1 Q0 a 9.5 1 x\n1 Q0 b 3.0 2 x\n", "the rank must come first"),
        ("my topic Q0 12 1 9.5 x\n", "an id may not hold a space"),
    ],
)
def test_runs_that_fit_two_layouts(text, message, write):
    with pytest.raises(InputError, match=message):
        read_run(write("run", text))


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("1 12 0 0\n1 34 0 0\n", {"12": 1, "34": 1}),
        ("    1    12\t0\t0.000000\r\n", {"12": 1}),
        ("1 0 0 0\n1 0 12 1\n", {"0": 0, "12": 1}),
        ("1 3 0 0\n1 3 12 1\n", {"0": 0, "12": 1}),
        ("1 GX-1 2 1 0.031\n1 GX-2 0 0 1\n1 77 1 2 4.1e-05\n", {"GX-1": 2, "GX-2": 0, "77": 1}),
        ("1 a L2\n1 b L0\n", {"a": 2, "b": 0}),
        ("1 a 4\n1 b 1\n1 c -1\n", {"a": 4, "b": 1, "c": -1}),
    ],
)
def test_layouts_of_qrels(text, right, write):
    assert read_qrels(write("qrels", text))["1"] == right


@pytest.mark.parametrize("text", ["1 0 7 8 1\n", "1 Q0 12 1 0.5\n", "1 12 0 0\n" * 100 + "1 0 a 1\n"])
def test_qrels_of_no_layout(text, write):
    with pytest.raises(InputError, match="expected"):
        read_qrels(write("qrels", text))


def test_eval_scores_what_link_writes(cli, write):
    write("articles.csv", "id,title,text\nn1,Red foxes in town,Red foxes raid the bins of the town\n")
    write("posts.csv", "id,text\n-p1,red foxes raid bins in town\np2,blue hens lay eggs\np3,rain again\n")
    write("links.csv", cli("link", "articles.csv", "posts.csv", "--csv").out)
    write("qrels", "n1 0 -p1 1\nn1 0 p2 1\n")
    assert cli("eval", "qrels", "links.csv", "-m", "AP", "--json").json["systems"]["links.csv"]["scores"] == {"AP": 0.5}


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("D1\thttp://a.example/x\tFox\tred <b> & fox\n", "Fox"),
        ("<DOC>\n<DOCNO>D1</DOCNO>\n<TEXT>\nhttp://a.example/x\nFox\nred <b> & fox\n</TEXT>\n</DOC>\n", "Fox"),
        (as_lines({"url": "u", "title": "Fox", "headings": "h", "body": "red <b> & fox", "docid": "D1"}), "Fox"),
        (as_lines({"docid": "D1", "title": "Fox", "segment": "red <b> & fox", "start_char": 0}), "Fox"),
        (as_lines({"pid": "D1", "passage": "red <b> & fox", "spans": "(0,1)", "docid": "d0"}), None),
        (".I D1\n.T\nFox\n.A\nAnn\n.W\nred <b>\n& fox\n.X\n1\t5\t1\n", "Fox"),
    ],
)
def test_layouts_of_documents(text, title, write):
    (doc,) = read_documents(write("docs", text)).to_pylist()
    assert (doc["id"], doc.get("title"), doc["text"]) == ("D1", title, "red <b> & fox")


@pytest.mark.parametrize("read", [read_documents, read_topics])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\tred fox\ten\n2\tblue hen\tnl\n", "more than 2 columns: a further one has 'en'"),
        ("1,red fox,2015\n2,blue hen,2016\n", "more than 2 columns"),
        ("nummer\tinhoud\n1\tred fox\n", "'nummer', 'inhoud', looks like a header"),
        ("key\tsentence\na\tred fox\n", "looks like a header"),
        ("item,text\na,red fox\n", "looks like a header"),
        ("V1\tV2\n1\tred fox\n", "looks like a header"),
    ],
)
def test_unknown_columns(read, text, message, write):
    with pytest.raises(InputError, match=message):
        read(write("file", text))


def test_a_stray_tab_is_text(write):
    assert queries(write("topics", "1\tred\tfox\n2\then\n")) == {"1": "red\tfox", "2": "hen"}


PAGE = """<html><head><title>Fox &amp; co</title><style>p {}</style><script>if (a<b) x("<p>")</script></head><body>
<td nowrap>red</td><td>f<b>o</b>x&nbsp den</td><a href="a>b">hen</a><svg><title>x</title><text>egg</text></svg>
<p hidden>x</p><!-- x --></body></html>"""


@pytest.mark.parametrize("around", ["<DOCHDR>\nhttp://a\n</DOCHDR>\n{}", "{}", "<TEXT>{}</TEXT>"])
def test_the_visible_text_of_a_page(around, write):
    text = f"<DOC>\n<DOCNO>a</DOCNO>\n{around.format(PAGE)}\n</DOC>\n"
    folder = write("pages/a.html", PAGE).parent
    for source in (write("docs", text), folder):
        (doc,) = read_documents(source).to_pylist()
        assert (doc["title"], doc["text"]) == ("Fox & co", "red fox den hen egg")
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1}: the id 'a' is also on line 1"):
        read_documents(write("docs", text * 2))
    with pytest.raises(InputError, match="has no </doc>"):
        read_documents(write("docs", text.replace("</DOC>", "") + text))


def test_a_part_of_a_page(write):
    (doc,) = read_documents(write("d", "<DOC><DOCNO>a</DOCNO><DATE>1</DATE>x<td nowrap>y<script>z</DOC>")).to_pylist()
    assert (doc["date"], doc["text"]) == ("1", "x y")


@pytest.mark.parametrize(
    "text",
    [
        "1:red fox\n2:blue hen\n",
        "1: red fox\n\n2: blue hen\n",
        "<top><num>1<title>red <i>fox</i></top><top><num>2<title>blue hen</top>",
        "1:4:red fox\n2:1:blue hen\n",
        "<queries><query><qid>1</qid><content>red fox</content><description>x</description></query>\n"
        "<query>\n<qid>2</qid><content>blue hen</content></query></queries>",
        "<question><qID>1</qID><q>red fox</q></question><question><qID>2</qID><q>blue hen</q></question>",
        "<topics>\n<top lang='hi'><num>1</num><title>red fox</title>\n<top><num>2</num><title>blue hen<title></topics>",
        "<top><num>1<title>red fox</top></top>\n<top><num>2<EN-title>blue hen</EN-title></top>",
        "<top><num>1<title>red fox<top>\n<top><num>2<title>blue hen</top>",
        "<TOPIC q=1><TITLE>red fox</TITLE></TOPIC><TOPIC q=2><TITLE>blue hen</TITLE><NARR><REL>x</REL></NARR></TOPIC>",
        "<top><num> Number: 1 <desc> Description:\nred fox</top><top><num> Number: 2 <desc>blue hen</top>",
        '<topics task="x"><topic number="1">red fox</topic><topic number="2">blue hen</topic></topics>',
        '<topic number="1"><query>red fox</query><question>x</question></topic>'
        '<topic number="2"><query>blue hen</topic>',
        ".I 1\n.T\nA paper\n.W\nred\nfox\n.I 2\n.W\n blue hen\n.N\n 2. Ann\n\n.I 0\n",
    ],
)
def test_dialects_of_topics(text, write):
    assert queries(write("topics", text)) == {"1": "red fox", "2": "blue hen"}


def test_colons_and_quotes_in_a_query(write):
    assert queries(write("t", '1:"red fox\n2:john 3:16, hen\n3:a,b\n')) == {
        "1": '"red fox',
        "2": "john 3:16, hen",
        "3": "a,b",
    }


def test_a_tab_in_a_query_after_a_colon(write):
    assert queries(write("topics", "1:fox\n2:blue\then\n")) == {"1": "fox", "2": "blue\then"}


def test_translations_stay_apart(write):
    both = '<QUESTION LANG="EN"><![CDATA[fox]]></QUESTION><QUESTION LANG="CS">狐</QUESTION>'
    path = write("topics", f'<TOPIC ID="A-1">{both}</TOPIC>')
    assert queries(path, ["question_cs"]) == {"A-1": "狐"}
    with pytest.raises(InputError, match="the fields are 'question_en', 'question_cs'"):
        read_topics(path)


def test_a_topic_with_no_start_is_not_lost(write):
    with pytest.raises(InputError, match="line 2: </top> closes nothing"):
        read_topics(write("topics", "<top><num>1<title>a</top>\n<num>2<title>b</top>"))


@pytest.mark.parametrize(
    ("name", "files", "right"),
    [("cisi", "CISI.ALL.gz CISI.QRY CISI.REL", 0.206), ("cranfield", "cran.all.1400.gz cran.qry cranqrel", 0.305)],
)
def test_smart_collections_as_distributed(name, files, right, data):
    docs, topics, qrels = (data / name / "original" / file for file in files.split())
    columns = ["id", "title", "text"]
    converted = read_documents(data / name / "docs.jsonl.gz").select(columns).to_pylist()
    assert read_documents(docs).select(columns).to_pylist() == converted
    assert queries(topics) == queries(data / name / "topics.tsv")
    assert testbed.evaluate(testbed.search(docs, topics), qrels, "AP")["AP"] == pytest.approx(right, abs=0.01)
    if name == "cranfield":  # whose codes are 2, 3 and -1
        assert [read_qrels(qrels)["1"][doc] for doc in ("184", "12", "486")] == [3, 2, -1]


LONG = "Vixens dig their dens under sheds and hedges. " * 8


@pytest.mark.parametrize(
    "fields",
    [
        {"abstract": "Vixens dig their dens in spring"},
        {"abstract": [LONG]},
        {"abstract": "我喜欢北京的秋天"},
        {"text": "A summary", "abstract": LONG},
    ],
)
def test_a_long_field_that_would_go_unsearched(fields):
    docs = [{"id": "a", "title": "Fox", **fields}]
    with pytest.raises(InputError, match=r"the field 'abstract', which would not be searched.*title,.*abstract"):
        testbed.search(docs, {"1": "fox"})
    for chosen in (["title", "abstract"], ["title", "text"], ["title"]):
        assert list(testbed.search(docs, {"1": "fox"}, doc_fields=chosen)["1"]) == ["a"]


@pytest.mark.parametrize(
    "fields",
    [
        {"url2": "https://example.org/a/long/path/of/many/words", "hash": "d41d8cd98f00b204e9800998ecf8427e"},
        {"text": LONG, "raw": LONG * 2},
        {"text": "A summary", "raw": json.dumps({"body": LONG})},
        {"text": "Hi", "bio": "Vixens dig their dens in spring"},
    ],
)
def test_other_fields_are_no_fault(fields):
    assert testbed.read_corpus([{"id": "a", "title": "Fox", **fields}]).searched[0] == "title"


def test_records_may_differ_in_the_name_of_their_text():
    assert read_documents([{"id": 1, "text": "a"}, {"id": 2, "body": "b"}])["text"].to_pylist() == ["a", "b"]


def test_a_record_with_a_user_is_no_tweet():
    record = {"id": "1", "text": "x", "created_at": "2015-02-24", "user": {"login": "a"}, "labels": ["bug"]}
    (doc,) = read_documents([record]).to_pylist()
    assert (doc["user"], doc["labels"]) == ({"login": "a"}, ["bug"])


def test_exact_duplicates_are_skipped_on_request(cli, write):
    write("docs/1.tsv", "a\tred fox\nb\then\na\tred fox\n"), write("docs/2.jsonl", as_lines({"text": "hen", "id": "b"}))
    write("topics", "1\tfox\n"), write("qrels", "1 0 a 1\n")
    assert read_documents("docs", skip_duplicates=True)["id"].to_pylist() == ["a", "b"]
    assert testbed.build_index("docs", skip_duplicates=True).tokens == 3
    assert "skip_duplicates" in cli("search", "docs", "topics").err
    assert list(cli("search", "docs", "topics", "--skip-duplicates", "--json").json["1"]) == ["a"]
    assert cli("explain", "docs", "fox", "a", "--skip-duplicates").status == 0
    data = "[data]\ndocs = 'docs'\ntopics = 'topics'\nqrels = 'qrels'\n[systems.s]\nranker = 'bm25'\n"
    write("e.toml", "skip_duplicates = true\n" + data)
    assert cli("run", "e.toml", "--json").json["systems"]["s"]["scores"]["AP"] == 1
    write("docs/3.tsv", "c\towl\nb\tanother hen\n")
    with pytest.raises(InputError, match=r"3.tsv, line 2: the document id 'b' is also at .*line 2, with other fields"):
        testbed.read_corpus("docs", skip_duplicates=True)


@pytest.mark.parametrize(("read", "row"), [(read_topics, "{}\tfox\n"), (read_qrels, "{} 0 a 1\n")])
def test_an_error_cell_is_no_comment(read, row, write):
    with pytest.raises(InputError, match="line 2: the id is a spreadsheet's error, #N/A"):
        read(write("file", row.format(1) + row.format("#N/A")))


def test_lines_with_every_cell_quoted(write):
    assert read_qrels(write("qrels", '"1"\t"0"\t"a"\t"2"\n')).to_dict() == {"1": {"a": 2}}
