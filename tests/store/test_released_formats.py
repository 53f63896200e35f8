"""`format-1/` is a store as release 0.1.0 wrote it, on planted data. Every release must open it: never rewrite it."""

import shutil
import tomllib
from pathlib import Path

import pytest

SEARCH, EARLIER, FILMS = "595b73bf889b", "eb80d5bc275f", "3b05e23a6659"


@pytest.fixture
def old(cli, tmp_path):
    """The program in a copy of the project, which it must leave as it is."""
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in (tmp_path / "runs").rglob("*") if path.is_file()}

    def call(*arguments):
        finished = cli(*arguments)
        assert (finished.status, "warning" in finished.err) == (0, False), finished.err
        return finished.out

    yield call
    assert {path: path.read_bytes() for path in before} == before


def test_its_versions_are_listed_shown_and_compared(old):
    assert all(text in old("log") for text in (SEARCH, EARLIER, FILMS, "AP 0.7516", "MAE 1.0900"))
    assert "dirichlet" in old("show", f"{SEARCH}:lm")
    assert "ranker.b" in old("diff", EARLIER, SEARCH)


def test_its_outputs_and_models_are_read(old, tmp_path):
    for name in ("docs.jsonl", "items.csv"):  # so that nothing can be computed again
        (tmp_path / name).unlink()
    assert old("export", f"{SEARCH}:bm25").startswith("1 Q0 d2 1 6.911574649963004 ")
    assert "film1,6.58125" in old("export", f"{FILMS}:mean")
    model = tomllib.loads(old("export", f"{SEARCH}:fused", "--what", "model"))
    assert model["systems"]["fused"]["fusion"]["weights"] == {"bm25": 0.498, "lm": 1.502}


@pytest.mark.parametrize("suffix", ["html", "md", "tex", "csv"])
def test_it_is_reported(old, tmp_path, suffix):
    old("report", SEARCH, "-o", f"report.{suffix}")
    assert "0.7423" in (tmp_path / f"report.{suffix}").read_text("utf-8")


def test_it_is_verified_and_ported(old):
    old("verify", f"{SEARCH}:bm25")
    assert "0.7516" in old("port", SEARCH)
