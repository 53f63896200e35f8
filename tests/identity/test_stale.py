"""After a change, a run gives what it gives with an empty cache and store."""

import tempfile
from pathlib import Path

import pandas as pd
import pytest

import testbed

STOP = "the river bridge floods water is at"
READ = "(HERE / 'stop_en.txt').read_text().split()"
OPEN = "def words(name, mode='r'):\n    with open(name, mode) as file: return file.read().split()"
POOL = "from concurrent.futures import ThreadPoolExecutor\n"
READERS = {
    "computed name": {"top": OPEN, "stop": "words('stop_{}.txt'.format('en'))"},
    "str parameter": {"members": "path: str = 'stop_en.txt'", "stop": "Path(self.path).read_text().split()"},
    "at import": {"top": f"STOP = {READ}", "stop": "STOP"},
    "validator": {
        "members": f"_stop: list\n    def model_post_init(self, _): self._stop = {READ}",
        "stop": "self._stop",
    },
    "cached": {"top": f"@functools.cache\ndef stop(): return {READ}", "stop": "stop()"},
    "own thread": {"top": f"{POOL}def stop(): return {READ}", "stop": "ThreadPoolExecutor().submit(stop).result()"},
    "thread of a library function": {
        "top": POOL,
        "stop": "ThreadPoolExecutor().submit((HERE / 'stop_en.txt').read_text).result().split()",
    },
    "numpy": {"top": "import numpy as np", "stop": "np.loadtxt(HERE / 'stop_en.txt', str, ndmin=1).tolist()"},
    "arrow": {
        "top": "from pyarrow import csv\nOPTIONS = csv.ReadOptions(column_names=['words'])",
        "stop": "csv.read_csv('stop_en.txt', OPTIONS)[0][0].as_py().split()",
    },
    "opened to update": {"top": OPEN, "stop": "words('stop_en.txt', 'r+')"},
}


@pytest.mark.parametrize("reader", READERS)
def test_an_edited_stop_list(lab, reader):
    lab.write("stop_en.txt", "zebra\n")
    lab.tokenizer(**READERS[reader])
    lab.experiment('ranker = "bm25"\ntokenizer = "mine"')
    lab.notices(lambda: lab.write("stop_en.txt", STOP + "\n"))


@pytest.mark.parametrize(
    "stop",
    [
        "stop()",
        f"({READ} if (HERE / 'stop_en.txt').exists() else ())",
        "(Path('stop_en.txt').read_text().split() if os.path.isfile('stop_en.txt') else ())",
        "[word for file in (HERE / 'lists').glob('*.txt') for word in file.read_text().split()]",
        "[word for file in glob.glob('lists/*.txt') for word in Path(file).read_text().split()]",
    ],
)
def test_a_stop_list_that_appears(lab, stop):
    lab.write("lists/fr.txt", "le")
    lab.tokenizer(stop, top=f"import glob\ndef stop():\n    try: return {READ}\n    except OSError: return ()")
    lab.experiment('ranker = "bm25"\ntokenizer = "mine"')
    lab.notices(lambda: [lab.write(name, STOP) for name in ("stop_en.txt", "lists/en.txt")])


@pytest.mark.parametrize(
    "parts",
    [
        {"top": "from lib.text.h import STOP"},
        {"before": "from lib.text.h import STOP"},
        {"before": "import lib.text.h; STOP = lib.text.h.STOP"},
        {"top": "import importlib", "before": "STOP = importlib.import_module('lib.text.' + 'h').STOP"},
        {"top": "from importlib import import_module\nSTOP = import_module('lib.text.h').STOP"},
        {"top": "STOP = __import__('lib.text.h').text.h.STOP"},
        {"top": "import runpy\nSTOP = runpy.run_path(str(HERE / 'lib/text/h.py'))['STOP']"},
    ],
)
def test_an_edited_helper_in_a_folder_with_no_init(lab, parts):
    lab.write("lib/text/h.py", f"STOP = {STOP.upper()!r}.split()")
    lab.tokenizer("STOP", **parts)
    lab.experiment('ranker = "bm25"\ntokenizer = "mine"')
    lab.notices(lambda: lab.edit("lib/text/h.py", STOP.upper(), STOP))


@pytest.mark.parametrize(
    "parts",
    [
        {"power": "os.environ.get('POWER', 1)"},
        {"power": "POWER", "top": "POWER = os.getenv('POWER', 1)"},
        {"power": "dict(os.environ).get('POWER', 1)"},
    ],
)
def test_a_variable(lab, monkeypatch, parts):
    lab.ranker(**parts)
    lab.experiment('ranker = "mine"')
    monkeypatch.setenv("POWER", "1")
    lab.notices(lambda: monkeypatch.setenv("POWER", "-3"))


def test_an_optional_helper_that_appears(lab):
    lab.ranker("POWER", top="try: from optional_helper import POWER\nexcept ImportError: POWER = 1")
    lab.experiment('ranker = "mine"')
    lab.notices(lambda: lab.write("optional_helper.py", "POWER = -3"))


def test_a_ranker_that_another_looks_up_as_it_ranks(lab):
    lab.ranker(name="inner")
    lab.plugin("outer", "ranker", "TermRanker", "weight(self, stats)", "testbed.Ranker.of('inner').weight(stats)")
    lab.experiment('ranker = "outer"', ["outer.py", "inner.py"])
    first = lab.run()["version"]
    lab.notices(lambda: lab.edit("inner.py", "float(1)", "float(-3)"))
    (glue,) = lab.cli("port", first, "--json", "--plugin", "outer.py", "--plugin", "inner.py").json["ports"]
    assert [cause["name"] for cause in glue["causes"]] == ["inner.py"]


@pytest.mark.parametrize(
    "systems",
    [
        'ranker = "mine"\ndepth = [5, 9]',
        'ranker = "bm25"\nrerank = "first"\nrerank_depth = 1\n[systems.first]\nranker = "mine"',
        'fusion = "rrf"\nof = ["a", "b"]\n[systems.a]\nranker = "mine"\n[systems.b]\nranker = "bm25"',
        'ranker = "mine"\nrerank = "a"\nfirst_stage_weight = "learn"\n[systems.a]\nranker = "bm25"',
        'ranker = "mine"\nquery_model = "rm3"\ndepth = 9\n[systems.t]\nranker = "mine"\nquery_model = "rm3"',
    ],
)
def test_systems_that_are_swept_learned_or_take_another(lab, systems):
    lab.write("power", "1")
    lab.ranker("power()", top="@functools.cache\ndef power(): return (HERE / 'power').read_text()")
    lab.experiment(systems)
    lab.notices(lambda: lab.write("power", "-3"))


def test_an_installed_plugin_and_its_data(lab, monkeypatch):
    home = "site-packages/shelved"
    lab.tokenizer(READ, name=f"{home}/__init__")
    lab.edit(f"{home}/__init__.py", f"{home}/__init__", "mine")
    lab.write(f"{home}/stop_en.txt", "zebra")
    lab.write(f"{home}-1.dist-info/METADATA", "Name: shelved\nVersion: 1\n")
    lab.write(f"{home}-1.dist-info/entry_points.txt", "[testbed]\nshelved = shelved\n")
    lab.experiment('ranker = "bm25"\ntokenizer = "mine"', [])
    monkeypatch.setenv("PYTHONPATH", str(lab.folder / "site-packages"))
    first = lab.run_apart()
    assert lab.computed(lab.run_apart()) == []
    lab.write(f"{home}/stop_en.txt", STOP)
    assert lab.scores(lab.run_apart()) != lab.scores(first)
    lab.edit(f"{home}/__init__.py", "not in", "+ 'x' not in")
    assert lab.scores(lab.run_apart()) == lab.scores(first)
    assert "run: pip install shelved==1" in " ".join(lab.cli("verify").out.split())


MEASURE = """import ir_measures
def count(qrels, run):
    return len(run) / 100
ir_measures.measures.register(ir_measures.define_byquery(count, name="Mine", support_cutoff=False))
"""


def test_a_measure_that_a_plugin_registers(lab, monkeypatch):
    import ir_measures

    monkeypatch.setitem(ir_measures.measures.registry, "Mine", ir_measures.AP)  # so that it goes afterwards
    lab.write("mine.py", "import ir_measures\nir_measures.measures.registry.pop('Mine')\n" + MEASURE)
    lab.experiment('ranker = "bm25"', measures=["Mine"])
    lab.notices(lambda: lab.edit("mine.py", "100", "200"))


def test_unregistered_tokenizers_with_one_name(lab, monkeypatch):
    lab.tokenizer(name="version_1")
    lab.tokenizer(f"{STOP.split()}", name="version_2")
    monkeypatch.syspath_prepend(lab.folder)
    systems = {name: {"ranker": "bm25", "tokenizer": __import__(name).Mine()} for name in ("version_1", "version_2")}
    data = {"docs": "docs.jsonl", "topics": "topics.jsonl", "qrels": "qrels.txt"}
    both = testbed.compare({"data": data, "systems": systems}).systems
    monkeypatch.setenv("TESTBED_CACHE", str(lab.folder / "empty"))
    alone = testbed.compare({"data": data, "systems": {"s": systems["version_2"]}}, runs="other").systems["s"]
    assert both["version_1"].scores != both["version_2"].scores == alone.scores


def test_documents_replaced_during_a_run_and_put_back(lab):
    swap = "text = Path('docs.jsonl').read_text(); [Path('docs.jsonl').write_text(each) for each in ('', text)]"
    lab.ranker(before=swap)
    lab.experiment('ranker = "mine"')
    done = lab.cli("run", "e.toml")
    assert done.status == 2 and "docs.jsonl: it changed while it was in use" in done.err
    assert not list(lab.folder.glob("runs/runs/*"))


def test_a_file_that_joins_a_folder_during_a_run(lab):
    lab.write("parts/1/a.jsonl", Path("docs.jsonl").read_text())
    lab.ranker(before="Path('parts/1/b.jsonl').touch()")
    lab.experiment('ranker = "mine"')
    done = lab.cli("run", "e.toml", "--set", "data.docs=parts")
    assert done.status == 2 and "b.jsonl: it changed while it was in use" in done.err


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="there is no folder in memory")
def test_a_stop_list_in_shared_memory(lab):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        (stop := Path(folder, "stop")).write_text("zebra")
        lab.tokenizer(f"Path('{stop}').read_text().split()")
        lab.experiment('ranker = "bm25"\ntokenizer = "mine"')
        lab.notices(lambda: stop.write_text(STOP))


def test_a_series_of_documents_with_other_ids(lab):
    def score(ids):
        docs = pd.Series(["fox", "hen"], pd.Index(ids, name="id"), name="text")
        data = {"docs": docs, "topics": {"1": "fox"}, "qrels": {"1": {"a": 1, "b": 0}}}
        return testbed.compare({"data": data, "systems": {"s": {"ranker": "bm25"}}}).systems["s"].scores["AP"]

    assert [score(["a", "b"]), score(["b", "a"])] == [1, 0]


def test_a_folder_with_brackets_is_hashed_and_read_alike(lab):
    for folder, id in (("d[1]", "meant"), ("d1", "other")):
        lab.write(f"{folder}/a.jsonl", f'{{"id": "{id}", "text": "bridge floods river", "time": "2020-06-01"}}')
    assert "meant" in lab.cli("search", "d[1]/*.jsonl", "topics.jsonl").out
    lab.edit("d[1]/a.jsonl", "meant", "edited")
    assert "edited" in lab.cli("search", "d[1]/*.jsonl", "topics.jsonl").out


def test_two_plugins_and_the_core_remember_under_one_key(lab):
    for name, value in (("one", 0.1), ("two", 0.2)):
        prepare = (
            f"def prepare(self, index):\n        assert index.remember(('classes', False), lambda: {value}) == {value}"
        )
        members = f"{prepare}\n        return self"
        lab.plugin(name, "smoother", "Smoother", "probability(self, stats)", "(stats.tf + 1) / 99", members=members)
    lm = 'ranker = {{ name = "multinomial", smoother = "{}" }}'.format
    lab.experiment(f'{lm("one")}\n[systems.t]\n{lm("two")}\n[systems.b]\nranker = "bm25"', ["one.py", "two.py"])
    assert lab.computed(lab.run()) == ["s", "t", "b"]
