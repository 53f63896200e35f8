"""Finding, opening, decoding and writing files."""

import bz2
import csv
import gzip
import io
import lzma
import os
import subprocess
import sys
import threading
import zipfile

import pyarrow as pa
import pytest

from testbed import InputError, formats
from testbed.formats import atomic_write, files_of, read_text, read_toml, write_csv
from testbed.formats.units import read_folds, read_ids


def zipped(data, names=("inner.txt",)):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return stream.getvalue()


COMPRESSORS = {
    "gzip": gzip.compress,
    "gzip in two members": lambda data: gzip.compress(data[:5]) + gzip.compress(data[5:]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    "zip": zipped,
}
SAVED = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n") + " \n").encode(),
    "decomposed": lambda text: text.replace("é", "e\u0301").encode(),
}
# For each kind of input: a sample, how to read it, and the right value.
KINDS = {
    "qrels": ("1 0 café 1\n2 0 b 0\n", lambda *a: dict(formats.read_qrels(*a)), {"1": {"café": 1}, "2": {"b": 0}}),
    "run": ("1 Q0 café 1 1.0 x\n", lambda *a: dict(formats.read_run(*a)), {"1": {"café": 1.0}}),
    "tsv": ("café\tfox\nb\then\n", lambda *a: formats.read_documents(*a)["id"].to_pylist(), ["café", "b"]),
    "jsonl": ('{"id": "café", "text": "x"}\n', lambda *a: formats.read_documents(*a)["id"].to_pylist(), ["café"]),
    "sgml": (
        "<DOC>\n<DOCNO>café</DOCNO>\nx\n</DOC>\n",
        lambda *a: formats.read_documents(*a)["id"].to_pylist(),
        ["café"],
    ),
    "topics": ("<top>\n<num>1\n<title>café\n</top>\n", lambda p, *e: formats.read_topics(p, None, *e)[0].text, "café"),
    "posts": (
        "text,id\ncafé,1\n",
        lambda path, encoding="utf-8": formats.read_posts(path, encoding=encoding).text("text").to_pylist(),
        ["café"],
    ),
    "ids": ("café\n007\n", read_ids, ["café", "007"]),
    "folds": ("café\t1\n007\t2\n", read_folds, {"café": "1", "007": "2"}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_reads_the_same_however_it_is_saved_or_compressed(kind, write):
    text, read, right = KINDS[kind]
    versions = {name: save(text) for name, save in SAVED.items()}
    versions |= {name: compress(text.encode()) for name, compress in COMPRESSORS.items()}
    assert {name: read(write("file", data)) for name, data in versions.items()} == dict.fromkeys(versions, right)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_a_cut_file_is_an_error_that_names_it(kind, compressor, write):
    text, read, _ = KINDS[kind]
    data = COMPRESSORS[compressor](text.encode())
    with pytest.raises(InputError, match=r"half\.bin: .*cut short"):
        read(write("half.bin", data[: len(data) * 2 // 3]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_another_encoding_is_named_and_the_error_says_so(kind, encoding, write):
    text, read, right = KINDS[kind]
    path = write("file", text.encode(encoding))
    assert read(path, encoding) == right
    with pytest.raises(InputError, match=r"file, line \d: this is not UTF-8 text; .*`encoding` option"):
        read(path)


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_or_missing_file_is_an_error(kind, write, tmp_path):
    read = KINDS[kind][1]
    with pytest.raises(InputError, match="empty: there are no"):
        read(write("empty", ""))
    with pytest.raises(InputError, match="absent: no such file"):
        read(tmp_path / "absent")


@pytest.mark.parametrize("kind", KINDS)
def test_a_pipe_is_read_once(kind, tmp_path):
    text, read, right = KINDS[kind]
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(text.encode())], daemon=True).start()
    assert read(pipe) == right


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "hex", ""])
def test_an_unknown_encoding(encoding, write):
    with pytest.raises(InputError, match="unknown encoding"):
        read_text(write("a", "x"), encoding)


def test_an_archive_of_several_files_is_refused(write):
    with pytest.raises(InputError, match="holds 2 files"):
        read_text(write("a.zip", zipped(b"x", ["a", "b"])))


def test_files_of_folders_globs_and_lists(write, tmp_path):
    folder = tmp_path / "data [1]"
    b, a, c = (write(f"data [1]/{name}", "x") for name in ("b.txt", "a.txt", "sub/c.tsv"))
    for hidden in (".DS_Store", ".git/HEAD", "~$a.txt", "Thumbs.db"):
        write(f"data [1]/{hidden}", "x")
    (folder / "sub" / "loop").symlink_to(folder)
    assert files_of(folder) == [a, b, c]
    assert files_of(f"{folder}/*.txt") == [a, b]
    assert files_of([c, a, c]) == [c, a]
    with pytest.raises(InputError, match="no file matches"):
        files_of(f"{folder}/*.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a = 1\nb = "x\n', "line 2: not valid TOML"),
        ("a = “x”\n", "straight quotes"),
        ('docs = "C:\\Users\\data"\n', "single quotes"),
    ],
)
def test_toml_errors_name_the_line_and_the_fix(text, message, write):
    with pytest.raises(InputError, match=message):
        read_toml(write("a.toml", text))


def test_toml_from_notepad(write):
    assert read_toml(write("a.toml", b'\xef\xbb\xbfname = "x"\r\n')) == {"name": "x"}


def test_atomic_write_leaves_all_or_nothing(tmp_path):
    path = tmp_path / "new" / "file"
    with atomic_write(path) as stream:
        stream.write(b"first")
        assert not path.exists()
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as stream:
        stream.write(b"second")
        raise KeyboardInterrupt
    assert [(file.name, file.read_bytes()) for file in path.parent.iterdir()] == [("file", b"first")]


def test_csv_cells_stay_text():
    cells = ["=1+1", " @cmd", "-2+3", "-0.5", -3, None, float("nan"), 'a,"b"\r\nc', "\x1b[2J", "é"]
    text, binary = io.StringIO(), io.BytesIO()
    write_csv(["+x"], [cells], text)
    write_csv(["+x"], [cells], binary)
    right = [["'+x"], ["'=1+1", "' @cmd", "'-2+3", "-0.5", "-3", "", "", 'a,"b"\nc', "\\x1b[2J", "é"]]
    assert list(csv.reader(io.StringIO(text.getvalue()))) == right
    assert binary.getvalue().decode() == text.getvalue()


def test_readers_import_only_what_they_need(write):
    code = """
import sys
from testbed import formats
formats.read_toml(formats.files_of(sys.argv[1])[0])
assert not {"numpy", "pyarrow"} & set(sys.modules)
posts = formats.read_posts(sys.argv[2])
posts.ids, posts.times(), posts.hashtags(), posts.links(), posts.numbers("lat"), formats.read_topics(sys.argv[2])
list(formats.write_run(formats.read_run({"1": {"a": 1.0}}))), formats.read_qrels({"1": {"a": 1}})
assert "pandas" not in sys.modules
"""
    posts = write("posts.csv", "id,time,text,lat,urls\n1,2015-02-24,café #a,,http://a.b\n2,,b,1.5,\n")
    done = subprocess.run([sys.executable, "-c", code, write("a.toml", "a = 1"), posts], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


READERS = {"sgml", "json_records", "twitter", "parquet", "workbooks", "delimited", "memory", "times"}


@pytest.mark.parametrize(
    ("kind", "text", "used"),
    [
        ("documents", '{"id": "a", "text": "x"}\n', {"json_records"}),
        ("documents", '{"id_str": "1", "text": "x"}\n', {"json_records", "twitter"}),
        ("documents", "<DOC><DOCNO>a</DOCNO>x</DOC>\n", {"sgml"}),
        ("topics", "1\tfox\n", {"delimited"}),
        ("topics", "<top><num>1<title>fox</top>\n", {"sgml"}),
        ("qrels", "1 0 a 1\n", set()),
    ],
)
def test_a_file_imports_no_reader_but_its_own(kind, text, used, write):
    code = f"import sys; from testbed import formats; formats.read_{kind}(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, write("file", text)], text=True).split()
    assert {name.rpartition(".")[2] for name in modules if name.startswith("testbed.formats.")} & READERS == used
