"""Collections of documents."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from testbed import InputError
from testbed.formats import read_documents
from testbed.formats.documents import document_blocks, document_field

RIGHT = {"007": 'red "fox", 1', "7": "blue hen"}
FILES = {
    "tsv": '007\tred "fox", 1\n7\tblue hen\n',
    "tsv with a comment": '# docs\n007\tred "fox", 1\n\n7\tblue hen\n',
    "tsv with a header": 'docno\tBody\n007\tred "fox", 1\n7\tblue hen\n',
    "csv": 'text,ID\n"red ""fox"", 1",007\nblue hen,7\n',
    "csv with no header": '007,red "fox", 1\n7,blue hen\n',
    "beir": '{"_id": "007", "title": "", "text": "red \\"fox\\", 1"}\n{"_id": 7, "text": "blue hen"}\n',
    "pyserini": '[{"id": "007", "contents": "red \\"fox\\", 1"}, {"id": "7", "contents": "blue hen"}]',
    "sgml": '<DOC>\n<DOCNO> 007 </DOCNO>\nred "fox", 1\n</DOC>\n<doc><docno>7</docno><text>blue hen</text></doc>',
    "xml": '<?xml version="1.0"?>\n<docs><doc id="007">red &quot;fox&#34;, 1</doc>\n'
    '<!-- <doc id="8"> --><doc id="7"><![CDATA[blue hen]]></doc></docs>',
}


def texts(source):
    table = read_documents(source)
    return dict(zip(table["id"].to_pylist(), table["text"].to_pylist(), strict=True))


@pytest.mark.parametrize("form", FILES)
def test_formats_alone_and_in_a_folder(form, write):
    path = write("folder/docs.csv" if form == "csv with no header" else "folder/docs", FILES[form])
    assert texts(path) == texts(path.parent) == RIGHT


def test_quotes_join_no_documents_beside_a_stray_tab(write):
    assert texts(write("docs", '1\t"a\n2\tb\tc\n3\td"\n')) == {"1": '"a', "2": "b\tc", "3": 'd"'}


def test_other_sources(tmp_path, write):
    columns = {"docno": list(RIGHT), "text": list(RIGHT.values())}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "docs")
    paths = [write(f"folder/{name}.txt", text) for name, text in RIGHT.items()]
    write("folder/.hidden", "x")
    records = pd.DataFrame(columns).to_dict("records")
    sources = [tmp_path / "docs", tmp_path / "folder", f"{tmp_path}/folder/*.txt", paths, RIGHT, pd.DataFrame(columns)]
    sources += [{name: {"Text": text} for name, text in RIGHT.items()}, records, iter(records)]
    assert [texts(source) for source in sources] == [RIGHT] * len(sources)


def test_ids_of_text_files(write, tmp_path):
    write("a/my notes.txt", "one, two")
    write("a/sub/1.2", "")
    assert texts(tmp_path / "a") == {"my_notes": "one, two", "sub/1.2": ""}
    write("a/my notes.md", "x")
    with pytest.raises(InputError, match="the id 'my_notes' is also that of"):
        texts(tmp_path / "a")


@pytest.mark.parametrize(("name", "text"), [("README", "About this collection"), ("qrels", "1 0 007 1\n2 0 7 1\n")])
def test_text_files_among_records_are_refused(name, text, write, tmp_path):
    write(f"a/{name}", text)
    write("a/docs.jsonl", FILES["beir"])
    with pytest.raises(InputError, match=rf"{name} is plain text; .*\*\.jsonl"):
        texts(tmp_path / "a")


def test_fields_of_trec_documents(write):
    news = "<DOC><DOCNO>a</DOCNO><DATE>1990</DATE><HEADLINE><P>Fox</P></HEADLINE><TEXT><P>AT&T</P>x&hyph;y 1 < 2"
    news += "</TEXT>\n<TEXT>more</TEXT></DOC>\n"
    web = "<DOC><DOCNO>b</DOCNO><DOCHDR>http://b</DOCHDR><html><script>x</script><p>hen<br>egg<!-- open</DOC>"
    fbis = "<DOC><DOCNO>c</DOCNO><HEADER><H3><TI> Owl </TI></H3></HEADER><TEXT>night</TEXT></DOC>"
    a, b, c = read_documents(write("docs", news + web + fbis)).to_pylist()
    assert (a["title"], a["date"], a["text"].split()) == ("Fox", "1990", ["AT&T", "x-y", "1", "<", "2", "more"])
    assert (b["dochdr"], b["text"].split()) == ("http://b", ["hen", "egg"])
    assert (c["title"], c["text"]) == ("Owl", "night")


@pytest.mark.parametrize("copies", [1, 1000], ids=["small", "large"])
@pytest.mark.parametrize(
    ("name", "usual", "last", "right"),
    [
        ("day", "2015-02-24", "2015-02-24T10:00:00Z", "2015-02-24T10:00:00Z"),
        ("day", None, "2015-02-24", "2015-02-24"),
        ("meta", {"days": []}, {"days": ["2015-02-24"]}, {"days": ["2015-02-24"]}),
        ("year", 1990, "unknown", "unknown"),
        ("urls", ["a"], "b", ["b"]),
        ("text", None, 12, "12"),
        ("text", "x", "\ude00 cut", "\ufffd cut"),
        ("tags", [None, None], [None, "a"], [None, "a"]),
        ("id", None, 2**64 + 1, "18446744073709551617"),
        ("id", None, 2**53 + 1, "9007199254740993"),
    ],
)
def test_json_fields_stay_as_written(name, usual, last, right, copies, write):
    records = [{"text": "some words " * 5, name: usual, "id": number} for number in range(copies)]
    records.append({"id": -1, "text": "x", name: last})
    table = read_documents(write("docs", "\n".join(map(json.dumps, records))))
    assert table[name][-1].as_py() == right


def test_term_weights_do_not_become_columns(write):
    records = [{"id": number, "text": "x" * 50, "vector": {f"term{number}": 1}} for number in range(1000)]
    assert read_documents(write("docs", "\n".join(map(json.dumps, records))))["vector"][7].as_py() == '{"term7": 1}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tfox\na\then\n", "line 2: the id 'a' is also on line 1"),
        ("a\tfox\nb c\then\n", "line 2: the id 'b c' holds white space"),
        ("a\tfox\nhen\n", "line 2: expected id and text separated by tabs"),
        ("The fox ran.\nThe hen did not.\n", "line 1: expected id and text separated by tabs"),
        ('{"id": "a", "text": "x"}\n\n{"text": "y"}\n', "line 3: the id is missing"),
        ('{"name": "a", "text": "x"}\n', "no column 'id'"),
        ("<DOC><DOCNO>a</DOCNO></DOC>\n<DOC>\nx</DOC>", "line 2: the id is missing"),
        ("<DOC><DOCNO>a</DOCNO></DOC>\n<DOC><DOCNO>b</DOCNO>", "line 2: this <doc> has no </doc>"),
        ("<DOC><DOCNO>a</DOCNO>\n<DOC><DOCNO>b</DOCNO></DOC>", "line 1: this <doc> has no </doc>"),
        ("<DOC><DOCNO>a</DOCNO></DOC>\n<DOCNO>b</DOCNO></DOC>", "line 2: </DOC> closes nothing"),
    ],
)
def test_errors(text, message, write):
    with pytest.raises(InputError, match=message):
        read_documents(write("docs", text))


def test_blocks_know_their_lines(write):
    (block,) = document_blocks(path := write("docs", 'id,text\na,"x\ny"\n\nb,z\n'))
    assert (block.path, block.lines().tolist()) == (path, [2, 5])


def test_names_of_fields():
    assert [document_field(name) for name in ("Contents", "HEADLINE", "Abstract")] == ["text", "title", "abstract"]


@pytest.mark.parametrize(("name", "size"), [("vaswani/docs.trec", 11429), ("nfcorpus/corpus.jsonl", 3633)])
def test_public_collections(name, size, data):
    assert len(read_documents(data / name)) == size
