"""The manual's examples run and print what it shows, its links lead somewhere, and the reference is current.

A block with a title is written to that file. A block marked `output` is what the Python block before it prints. On the
pages of `TRANSCRIPTS`, the lines under a command are what it prints. In either, `...` stands for anything.
"""

import csv
import json
import random
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import openpyxl
import pytest
import scipy
import typer

from testbed.cli.main import build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need public data, a cluster, a person or a whole experiment's time, so only their arguments are checked.
HEAVY = re.compile(r"shared/|experiments/|airline/|--scheduler|^testbed judge |\b(vaswani|nfcorpus|suite)\b")
TRANSCRIPTS = ["examples", "experiments", "formats", "plugins", "retrieval", "tutorial", "versions"]
TRANSCRIPTS += ["language", "language-models", "linking", "ratings", "sensing"]
# The demo's collection is made from the installed SciPy. The figures that the pages show on it are for this one.
SCIPY = "1.17.1"


def blocks(page):
    return re.findall(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```', page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(language, text):
    """Return each command, with what is shown under it."""
    text = text.replace("\\\n", " ")
    if language == "sh":
        return [(line, "") for line in text.splitlines()]
    return [part.partition("\n")[::2] for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]


def shows(shown, printed):
    """Say whether a page shows what was printed, but for ids of runs, dates, spacing and the length of rules."""

    def tidy(text):
        text = re.sub(r"\b[0-9a-f]{12}\b|\b\d{4}-\d\d-\d\d [\d:]+", "ID", text)
        return " ".join(re.sub("─+", "─", text).split())

    return re.fullmatch(".*".join(re.escape(part.strip()) for part in tidy(shown).split("...")), tidy(printed))


def test_a_wrong_output_is_noticed():
    printed = "version 0123456789ab\nbm25   0.5846\nlm     0.5923\n"
    assert shows("version ba9876543210\nbm25 0.5846\n...", printed)
    assert not shows("version ba9876543210\nbm25 0.5847\n...", printed)
    assert not shows("version ba9876543210\nbm25 0.5846", printed)


@pytest.fixture
def samples(cli, tmp_path, write):
    """Planted files under the names that the manual uses."""
    draw, kits = random.Random(0), ROOT / "testbed/testing/kits"
    texts = [
        "Saw a dead deer on the road this morning #roadkill",
        "The miners are safe at last #33miners",
        "Los mineros están a salvo por fin #33mineros #33miners #sismo",
        "Het regent alweer de hele dag https://example.org",
        "The bridge is closed after floods on the river",
    ]
    posts = [
        {"id": str(n), "author": f"u{n % 40}", "time": f"2020-06-{1 + n // 24:02}T{n % 24:02}:00:00Z"}
        | dict.fromkeys(("text", "message"), draw.choice(texts))
        | {"profile_location": draw.choice(["Madison, WI", "NYC", "Austin, TX", ""])}
        for n in range(400)
    ]
    write("posts.jsonl", "".join(f"{json.dumps(post)}\n" for post in posts))
    with (tmp_path / "posts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(posts[0]), *(post.values() for post in posts)])
    films = [
        ["id", "rating", "likes"],
        *([f"f{n}", 4 + n % 5 if n < 30 else None, 10 + 9 * (n % 5)] for n in range(33)),
    ]
    book = openpyxl.Workbook()
    for row in films:
        book.active.append(row)
    book.save(tmp_path / "films.xlsx")
    for name, rows in ("rated.csv", films[:31]), ("new.csv", [films[0], *films[31:]]):
        write(name, "".join(",".join(str(cell or "") for cell in row) + "\n" for row in rows))
    write(
        "comments.csv",
        "item,text\n" + "".join(f"f{n % 33},{'great' if n % 33 % 5 > 2 else 'dull'} film\n" for n in range(300)),
    )
    write("users.txt", "".join(f"u{n}\n" for n in range(100)))
    write("posted.txt", "")
    for name in ("story.txt", "first.txt", "second.txt"):
        write(name, f"Floods close the river bridge\n{draw.choice(texts)}")
    for name, source in {"articles.jsonl": "topics.jsonl", "experiment.toml": "ranker.toml"}.items():
        write(name, (kits / source).read_text("utf-8").replace('"example"', '"cosine"').replace(".mine]", ".lm]"))
    for name in ("docs.jsonl", "topics.jsonl", "qrels.txt"):
        shutil.copy(kits / name, tmp_path)
    shutil.copy(kits / "qrels.txt", tmp_path / "again.qrels")
    write("articles.csv", f"id,text,date\na,{texts[0]},2020-06-02\n")
    write("blogs/one.txt", texts[0])
    write("topics.txt", "1\tminers\n")
    write("judged.jsonl", "")  # as `judge`, which is not run, leaves it
    for name, ranker in ("a.run", "bm25"), ("b.run", "cosine"), ("c.run", "dph"):
        write(name, cli("search", "docs.jsonl", "topics.jsonl", "--ranker", ranker).out)


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Let a page import the files that it writes, and forget them afterwards."""
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for file in tmp_path.glob("*.py"):
        if getattr(sys.modules.get(file.stem), "__file__", None) == str(file):
            del sys.modules[file.stem]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, samples, importable, cli, write, registry, monkeypatch, capfd):
    names, outputs, printed = {}, [], ""
    monkeypatch.setenv("COLUMNS", "120")
    for language, title, text in blocks(page):
        if title:
            write(title, text)
        elif language == "toml":
            assert tomllib.loads(text)
        elif language == "python":
            capfd.readouterr()
            exec(compile(text, page, "exec"), names)
            printed = capfd.readouterr().out
        elif language == "output":
            outputs.append((text, printed))
        elif language in ("console", "sh"):
            for line, shown in commands(language, text):
                if line.startswith("pip install -e ./"):
                    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", "site"]
                    subprocess.run([*install, line.split()[-1]], check=True)
                    monkeypatch.syspath_prepend(Path("site").absolute())
                said = perform(line.removeprefix("uv run "), cli, write, registry)
                if shown.strip() and said is not None and page.stem in TRANSCRIPTS:
                    outputs.append((shown, said))
    if scipy.__version__ == SCIPY or "testbed demo" not in page.read_text("utf-8"):
        wrong = [f"{shown}\nbut it prints:\n{said}" for shown, said in outputs if not shows(shown, said)]
        assert not wrong, "\n".join(wrong)


def perform(line, cli, write, registry):
    """Return what a command prints, or None if it is not run."""
    program, *words = shlex.split(line, comments=True) or [""]
    if program == "sed":
        subprocess.run([program, *words], check=True)
    if program != "testbed":
        return None
    words, target = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
    if HEAVY.search(line):
        command = typer.main.get_command(build_app(registry))
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("testbed", words)
        return None
    finished = cli(*words)
    assert finished.status == ("# exits 1" in line), f"{line}\n{finished.err}"
    if target:
        write(target, finished.out)
    return finished.out or finished.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_is_current(cli):
    advice = "run: testbed plugins list --markdown > docs/methods.md"
    assert cli("plugins", "list", "--markdown").out == (ROOT / "docs/methods.md").read_text("utf-8"), advice


def test_every_parameter_is_described(cli):
    methods = cli("plugins", "list", "--json").json
    assert [method["name"] for method in methods if not method["description"]] == []
    assert [(m["name"], name) for m in methods for name, p in m["parameters"].items() if not p["description"]] == []
