"""Seeded fuzzing of the parsers. TESTBED_FUZZ sets the number of rounds."""

import contextlib
import csv
import html
import io
import json
import os
import random

import pytest

from testbed import InputError, formats
from testbed.formats.documents import document_blocks
from testbed.formats.opening import limits
from testbed.formats.records import json_records
from testbed.formats.units import read_folds

ROUNDS = int(os.environ.get("TESTBED_FUZZ", "30"))
PIECES = [
    *"\n\r\t ,;|\"'#<>/&{}[]:\\-.0179é\0\ufeff\x85",
    '""',
    "</DOC>",
    "<top>",
    "<!--",
    "null",
    "nan",
    "1e999",
    "id",
]
TWEET = {"id_str": "1", "text": "RT @a: b", "user": {"screen_name": "a"}, "entities": {"urls": [{"url": "u"}]}}


def use_posts(path):
    posts = formats.read_posts(path)
    uses = [posts.hashtags, posts.mentions, posts.links, lambda: posts.ids]
    for name in posts.columns:
        uses += [lambda way=way, name=name: getattr(posts, way)(name) for way in ("numbers", "times", "flags", "lists")]
    for use in uses:
        with contextlib.suppress(InputError):
            use()


SEEDS = {
    "sgml": (formats.read_documents, "<DOC>\n<DOCNO>a</DOCNO><HL>t</HL><TEXT><P>x &amp; y</P></TEXT></DOC>\n" * 2),
    "tsv": (formats.read_documents, 'a\tred "fox"\nb\t"blue\nhen"\n'),
    "jsonl": (formats.read_documents, '{"id": 1, "text": "x", "m": {"a": [1.5]}}\n{"id": "b", "m": {"a": []}}\n'),
    "topics": (
        formats.read_topics,
        '<top><num>1<title>a<querytime>2015-02-24<querytweettime>1</top><topic number="2">',
    ),
    "json topics": (formats.read_topics, '{"1": {"title": ["a"], "time": 1}, "2": "b"}'),
    "qrels": (formats.read_qrels, "1 0 a 1\n1 0 b 0\n2 0 a 2\n"),
    "beir": (formats.read_qrels, "query-id\tcorpus-id\tscore\n1\ta\t1\n1\tb\t0\n"),
    "run": (formats.read_run, "1 Q0 a 1 2.5 x\n1 Q0 b 2 1e-3 x y\n"),
    "json run": (formats.read_run, '{"1": {"a": 2.5, "b": 1}, "2": {}}'),
    "csv": (use_posts, 'text,time,n\n"#a, @b",24/02/2015 1:05 pm,"1,5"\nhttp://c,2015-02-24T01:00Z,1.234\n'),
    "tweets": (use_posts, json.dumps({"data": [TWEET | {"retweeted_status": TWEET}], "includes": {"users": [{}]}})),
    "web": (formats.read_documents, "<DOC><DOCNO>a</DOCNO><DOCHDR>u</DOCHDR><html><title>t</title><td>x</DOC>\n"),
    "smart": (formats.read_documents, ".I 1\n.T\nt\n.W\nx\n.I 2\n.W\ny\n"),
    "colons": (formats.read_topics, '1:2:"red fox\n2:1:hen\n'),
    "prels": (formats.read_qrels, "1 a 1 0 0.5\n1 b 0 1 1\n"),
    "ranks": (formats.read_run, "1\ta\t1\n1\tb\t2\n"),
    "folds": (read_folds, "unit,fold\na,1\nb,2\n"),
    "toml": (formats.read_toml, 'a = [1, {b = "c"}]\n[d.e]\nf = 1.5\n'),
}


def mutated(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(text))
        other = rng.randint(0, len(text))
        inserted = rng.choice([rng.choice(PIECES), rng.choice(PIECES), "", text[other : other + 12]])
        text = text[:start] + inserted + text[start + rng.choice([0, 0, 1, 3, 10]) :]
    return text


@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_input_is_read_or_refused_by_name(kind, write, monkeypatch):
    (read, seed), rng = SEEDS[kind], random.Random(kind)
    for _ in range(ROUNDS):
        monkeypatch.setattr(json_records, "_SAMPLE", rng.choice([10, 1 << 15]))
        path = write("file", text := mutated(seed, rng))
        try:
            read(path)
        except InputError as error:
            assert error.path == path, text
        except Exception as error:
            error.add_note(repr(text))
            raise


def as_delimited(docs, rng):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=rng.choice(",;|"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writerows([("id", "text"), *docs.items()])
    return stream.getvalue()


def as_json_lines(docs, rng):
    return "".join(
        json.dumps({"id": name, "text": text}, ensure_ascii=rng.random() < 0.5) + "\r\n" for name, text in docs.items()
    )


def as_sgml(docs, rng):
    return "".join(
        f"<DOC><DOCNO>{name}</DOCNO>\n<TEXT>{html.escape(text)}</TEXT></DOC>\n" for name, text in docs.items()
    )


@pytest.mark.parametrize("save", [as_delimited, as_json_lines, as_sgml])
def test_any_text_comes_back_wherever_blocks_are_cut(save, write, monkeypatch):
    rng, pieces = random.Random(save.__name__), [piece for piece in PIECES if piece != "\r"]
    for _ in range(ROUNDS):
        monkeypatch.setattr(limits, "PIECE", rng.choice([rng.randint(200, 300), 1 << 20]))
        monkeypatch.setattr(json_records, "_SAMPLE", rng.choice([10, 1 << 15]))
        docs = {f"d{number}": "".join(rng.choices(pieces, k=rng.randint(0, 6))) for number in range(30)}
        path = write("docs", text := save(docs, rng))
        blocks = list(document_blocks(path))
        found = {doc["id"]: doc["text"].strip() for block in blocks for doc in block.table().to_pylist()}
        assert found == {name: own.strip() for name, own in docs.items()}
        lines = [text.split("\n")[line - 1] for block in blocks for line in block.lines()]
        assert all(name in line for name, line in zip(docs, lines, strict=True))
