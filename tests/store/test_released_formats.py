"""Each `format-N/` is a store as a release wrote it, on planted data. Every release must open them: rewrite none."""

import shutil
import tomllib
from pathlib import Path

import pytest

VERSIONS = {  # of the search, the search with another parameter, and the films
    "format-1": ("595b73bf889b", "eb80d5bc275f", "3b05e23a6659"),
    "format-2": ("8ba64de273b6", "03611ae86bfe", "17bb310c5035"),
}


@pytest.fixture(params=VERSIONS)
def old(cli, tmp_path, request):
    """The program in a copy of the project, which it must leave as it is."""
    shutil.copytree(Path(__file__).with_name(request.param), tmp_path, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in (tmp_path / "runs").rglob("*") if path.is_file()}

    def call(*arguments):
        finished = cli(*arguments)
        assert (finished.status, "warning" in finished.err) == (0, False), finished.err
        return finished.out

    call.search, call.earlier, call.films = VERSIONS[request.param]
    yield call
    assert {path: path.read_bytes() for path in before} == before


def test_its_versions_are_listed_shown_and_compared(old):
    assert all(text in old("log") for text in (old.search, old.earlier, old.films, "AP 0.7516", "MAE 1.0900"))
    assert "dirichlet" in old("show", f"{old.search}:lm")
    assert "ranker.b" in old("diff", old.earlier, old.search)


def test_its_outputs_and_models_are_read(old, tmp_path):
    for name in ("docs.jsonl", "items.csv"):  # so that nothing can be computed again
        (tmp_path / name).unlink()
    assert old("export", f"{old.search}:bm25").startswith("1 Q0 d2 1 6.911574649963004 ")
    assert "film1,6.58125" in old("export", f"{old.films}:mean")
    model = tomllib.loads(old("export", f"{old.search}:fused", "--what", "model"))
    assert model["systems"]["fused"]["fusion"]["weights"] == {"bm25": 0.498, "lm": 1.502}


@pytest.mark.parametrize("suffix", ["html", "md", "tex", "csv"])
def test_it_is_reported(old, tmp_path, suffix):
    old("report", old.search, "-o", f"report.{suffix}")
    assert "0.7423" in (tmp_path / f"report.{suffix}").read_text("utf-8")


def test_it_is_verified_and_ported(old):
    old("verify", f"{old.search}:bm25")
    assert "0.7516" in old("port", old.search)


def test_its_name_means_the_search(old):
    assert old.search in old("show", "search")


@pytest.mark.parametrize("old", ["format-2"], indirect=True)
def test_its_collections_costs_and_local_plugin_are_read(old, tmp_path):
    assert all(text in old("report", "both") for text in ("0.7324", "0.6162", "ms"))
    (tmp_path / "halved.py").write_text((tmp_path / "halved.py").read_text().replace("/ 2", "/ stats.length"))
    assert "-        return stats.query_weight * stats.tf / 2" in old("port", "both/one", "--plugin", "halved.py")
