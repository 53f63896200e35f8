"""Loading plugins, and naming methods."""

import subprocess
import sys

import pytest

import testbed

SMOOTHER = """
import testbed

class Mine(testbed.Smoother):
    mu: float = {mu}

    def probability(self, stats):
        return (stats.tf + self.mu * stats.background) / (stats.length + self.mu)

@testbed.hookimpl
def testbed_smoothers():
    return {{"{name}": Mine}}
"""


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    def call(module, source):
        write(f"site/{module}.py", source)
        write(f"site/{module}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n")
        write(f"site/{module}-1.dist-info/entry_points.txt", f"[testbed]\n{module} = {module}\n")
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.delitem(sys.modules, module, raising=False)

    return call


@pytest.fixture
def files(write):
    return write("docs.tsv", "a\tx y\nb\tx z z z z z\n"), write("topics.tsv", "1\tx y\n")


def test_a_local_plugin_is_used_by_name(cli, write, files):
    write("mine.py", SMOOTHER.format(mu=2, name="mine"))
    run = cli("search", *files, "--ranker", '{name="multinomial", smoother="mine"}', "--plugin", "mine.py", "--json")
    assert run.json["1"] == pytest.approx({"a": -2.144, "b": -5.1397}, abs=1e-4)


@pytest.mark.parametrize(
    "source", ['raise ImportError("x")', "import testbed\n@testbed.hookimpl\ndef testbed_rankerz(): ..."]
)
def test_a_broken_plugin_spoils_nothing_else(cli, install, files, source):
    install("aaa_broken", source)
    assert cli("--help").status == 0
    works, fails = cli("search", *files), cli("search", *files, "--ranker", "theirs")
    assert (works.status, works.out.split()[:3]) == (0, ["1", "Q0", "a"])
    assert "warning: plugin aaa_broken failed to load" in works.err
    assert fails.status == 2
    assert "Plugin aaa_broken failed to load" in fails.err


def test_a_name_claimed_twice_names_both(install):
    install("other_lm", SMOOTHER.format(mu=2, name="dirichlet"))
    with testbed.Registry().active():
        assert testbed.Smoother.of("jelinek-mercer").name == "jelinek-mercer"
        with pytest.raises(testbed.Error, match="other_lm and testbed_lm both offer"):
            testbed.Smoother.of("dirichlet")


def test_an_edited_helper_is_read_again(write):
    path = write("uses_helper.py", "import its_helper" + SMOOTHER.format(mu="its_helper.MU", name="mine"))
    for mu in (1, 2):
        write("its_helper.py", f"MU = {mu}")
        with testbed.Registry([path]).active():
            assert testbed.Smoother.of("mine").mu == mu


def test_a_description_has_the_defaults_and_comes_back():
    ranker = testbed.Ranker.of("multinomial")
    assert ranker.describe() == {"name": "multinomial", "smoother": {"name": "dirichlet", "mu": 1000.0}}
    assert testbed.Ranker.of(ranker.describe()) == ranker


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("bm26", "no ranker called 'bm26'. Choose from: .*bm25"),
        ({"k1": 1}, "say which ranker"),
        ({"name": "bm25", "b": 2}, "bm25: b: input should be less than or equal to 1, not 2"),
        ({"name": "bm25", "k1": float("nan")}, "k1: input should be a finite number"),
    ],
)
def test_a_wrong_method_says_what_is_wrong(given, message):
    with pytest.raises(testbed.Error, match=message):
        testbed.Ranker.of(given)


def test_help_loads_no_heavy_library():
    code = "import sys; from testbed.cli.main import run; run(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr.split()
    assert {"numpy", "pydantic", "pyarrow", "scipy", "numba"}.isdisjoint(loaded)
