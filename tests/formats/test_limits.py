"""Input past a limit is refused before it is read whole."""

import gzip
import json

import openpyxl
import pytest

from testbed import InputError, formats
from testbed.formats.opening import limits


def endless(write, start, filler):
    """Write a small gzip file that expands to 4 GB."""
    return write("bomb", gzip.compress(start) + gzip.compress(filler * limits.MB) * 4096)


@pytest.mark.parametrize("read", [formats.read_documents, formats.read_qrels, formats.read_text, formats.read_toml])
def test_a_decompression_bomb(read, write, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FREE", 8 * limits.MB)
    monkeypatch.setattr(limits, "EXPANSION", 10)
    with pytest.raises(InputError, match=r"expands more than 10 times|at most 1 MB"):
        read(endless(write, b"", b" "))


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b'{"id": "a", "text": "x"}\n{"id": "b", "text": "', b"x", "line 2: a line may hold at most 1 MB"),
        (b'id,text\na,x\nb,"', b"x\n", r"line 3: a row \(is a quote left open\?\) may hold at most 1 MB"),
        (b"<DOC><DOCNO>a</DOCNO>", b"x\n", "line 1: a document may hold at most 1 MB"),
    ],
)
def test_an_endless_record(start, filler, message, write, monkeypatch):
    monkeypatch.setattr(limits, "RECORD", limits.MB)
    monkeypatch.setattr(limits, "PIECE", limits.MB // 8)
    with pytest.raises(InputError, match=message):
        formats.read_documents(write("docs", start + filler * 2 * limits.MB))


@pytest.mark.parametrize("depth", [60, 200_000])
def test_nesting(depth, write):
    nested = "[" * depth + "]" * depth
    with pytest.raises(InputError, match="line 2: values may be nested at most 50 deep"):
        formats.read_documents(write("docs", f'{{"id": "a", "text": "{"[" * 99}"}}\n{{"id": "b", "x": {nested}}}\n'))
    for text in (f"a = {nested}", "a." * depth + "a = 1", "[" + "a." * depth + "a]", "a = {" + "b." * depth + "c = 1}"):
        with pytest.raises(InputError, match="nested at most 50 deep"):
            formats.read_toml(write("a.toml", text))


def test_too_many_columns(write):
    with pytest.raises(InputError, match="at most 5,000 columns"):
        formats.read_table(write("a", (",".join(map(str, range(6000))) + "\n") * 2))
    with pytest.raises(InputError, match="at most 5,000 fields"):
        formats.read_table(write("a", "\n".join(json.dumps({f"key{row}": 1}) for row in range(6000))))


def test_a_stray_cell_far_out_on_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "film", "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="at most 20,000,000 cells"):
        formats.read_table(tmp_path / "a.xlsx")


def test_html_that_is_nested_too_deep(write):
    deep = "<div></span>" * 10_001
    pages = "".join(f"<DOC><DOCNO>{at}</DOCNO><html>{page}</DOC>\n" for at, page in enumerate(["<p>fox", deep]))
    with pytest.raises(InputError, match="docs, line 2: HTML may have at most 10,000 elements open"):
        formats.read_documents(write("docs", pages))
    with pytest.raises(InputError, match="at most 10,000 elements"):
        formats.read_posts({"text": [f"<p>{deep}</p>"]})


def test_long_pages_with_careless_tags_are_read(write):
    careless = "".join(f"<font size={n}><p>x" for n in range(5000)) + "<li><div>x</div><br>" * 11_000
    (text,) = formats.read_documents(write("pages/a.html", careless).parent)["text"].to_pylist()
    assert text.split() == ["x"] * 16_000
