"""Changes that repeat no search and rebuild no index."""

import shutil
from pathlib import Path

import pytest

import testbed

TOKENIZED = 'ranker = "bm25"\ntokenizer = "mine"'
LOG = "import atexit, logging\nLOG = logging.FileHandler('calls.log')\natexit.register(LOG.close)"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("class Mine(testbed.Tokenizer):", '# A comment.\n\nclass Mine(\n    testbed.Tokenizer,\n):\n    """Said."""'),
        ("class Mine", "class Unused(testbed.Tokenizer):\n    size: int = 3\nclass Mine"),
        ('{"mine": Mine}', '{"mine": Mine, "other": Mine}'),
    ],
)
def test_a_plugins_comments_layout_and_other_methods(lab, old, new):
    lab.tokenizer()
    lab.experiment(TOKENIZED)
    lab.ignores(lambda: lab.edit("mine.py", old, new))


def test_a_renamed_plugin_file(lab):
    lab.write("stop", "the")
    lab.tokenizer("(HERE / 'stop').read_text().split()")
    lab.experiment(TOKENIZED)
    lab.ignores(lambda: (Path("mine.py").rename("other.py"), lab.edit("e.toml", "mine.py", "other.py")))


def test_a_renamed_system_that_others_take(lab):
    others = (
        '[systems.f]\nfusion = "rrf"\nof = ["s", "t"]\n[systems.t]\nranker = "dph"\n[systems.first]\nranker = "cosine"'
    )
    lab.experiment(f'ranker = "bm25"\nrerank = "first"\n{others}', [])
    lab.ignores(lambda: lab.edit("e.toml", "first", "stage_one"))


@pytest.mark.parametrize(
    "parts",
    [
        {"before": "with open(HERE / 'calls.log', 'a') as log: log.write(text)"},
        {"before": "(HERE / 'logs').mkdir(exist_ok=True); (HERE / 'logs' / os.urandom(4).hex()).write_text(text)"},
        {"before": "os.path.exists('logs') or os.mkdir('logs'); Path('logs', os.urandom(4).hex()).write_text(text)"},
        {"top": LOG, "before": "LOG.stream.write(text)"},
        {"top": "import tempfile", "before": "with tempfile.NamedTemporaryFile() as file: Path(file.name).read_text()"},
    ],
)
def test_a_plugin_that_writes_a_log(lab, parts):
    lab.tokenizer(**parts)
    lab.experiment(TOKENIZED)
    lab.ignores(lambda: lab.write("calls.log", "cleared"))


def test_a_moved_project(lab, monkeypatch):
    lab.write("words/stop", "the")
    lab.write("helper.py", "from pathlib import Path\nSTOP = (Path(__file__).parent / 'words/stop').read_text()")
    lab.tokenizer("helper.STOP.split()", top="import helper")
    lab.experiment(TOKENIZED)
    moved = lab.folder.with_name(f"{lab.folder.name} moved")
    lab.ignores(lambda: (lab.folder.rename(moved), monkeypatch.chdir(moved)))


def test_comments_and_unused_code_in_the_core_and_a_new_ir_measures(lab, monkeypatch):
    site = lab.folder / "copy"
    shutil.copytree(Path(testbed.__file__).parent, site / "testbed")
    shutil.copytree(Path(testbed.__file__).parents[1] / "plugins", site, dirs_exist_ok=True)
    monkeypatch.setenv("PYTHONPATH", str(site))
    lab.experiment('ranker = "bm25"', [])

    def change():
        for file in site.rglob("*.py"):
            if not {"kernel.py", "strings.py", "postings.py", "merge.py", "encoding.py", "sieve.py"} & {file.name}:
                file.write_text(f"# A comment.\n{file.read_text()}")
        for unused in ("formats/posts/twitter.py", "formats/tables/workbooks.py", "formats/trec/sgml.py"):
            lab.write(file := site / "testbed" / unused, f"{file.read_text()}\nEDITED = 1\n")
        lab.write(site / "ir_measures-99.dist-info/METADATA", "Name: ir-measures\nVersion: 99\n")

    lab.ignores(change, lab.run_apart)
    assert lab.cli("show", "e", "--json").json["libraries"]["ir-measures"] == "99"
    lab.write(file := site / "testbed/retrieval/engine/search.py", f"{file.read_text()}\nEDITED = 1\n")
    assert lab.computed(lab.run_apart()) == ["s"]


def test_outputs_that_a_task_read_for_its_page(tmp_path, write):
    posts = write("posts.csv", "id,text,lang\n1,the cat sat,en\n2,de kat zat,nl\n3,the mat,en\n4,de mat,nl\n")
    for name in "first", "second":
        experiment = {"task": "language", "data": {"posts": posts, "train": posts}, "name": name, "seed": len(name)}
        result = testbed.compare(experiment | {"systems": {"a": {"identifier": "naive-bayes"}}}, runs=tmp_path / "runs")
    assert result.exhibits
    assert not [path for path in (tmp_path / "runs").rglob("*.json") if ".parquet" in path.read_text("utf-8")]
