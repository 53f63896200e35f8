"""Finished tables and figures, of one collection and of several."""

import csv
import io
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from testbed import Error, report
from testbed.analysis.result import Borrowed, Cost, RandomEffects
from testbed.report import Layout, overview, terminal

FIGURES = ["differences", "parameters", "collections", "cost"]
NAMES = ["vaswani", "nfcorpus", "cranfield", "cisi", "claims"]


@pytest.fixture
def suite(make):
    whole = make()
    whole.collections = {name: make(ids=[str(at) for at in range(20 + len(name))]) for name in NAMES}
    for at, (name, system) in enumerate(whole.systems.items(), 1):
        system.cost = Cost(index_seconds=at, query_seconds=at / 1e3, query_seconds_95=at / 400, disk_bytes=10**7)
        if tests := {key: test for key, part in whole.collections.items() if (test := part.contrast(name))}:
            rows = {f"{key}s": {n: getattr(c, key) for n, c in tests.items()} for key in ("difference", "interval")}
            spread = {"tau": 0.01, "i_squared": 0.4, "p_disagreement": 0.2}
            whole.random_effects.append(RandomEffects(**whole.contrast(name).model_dump(), **spread, **rows))
    whole.borrowed = [Borrowed(system="recommended", collection=n, own=0.3, others=0.2, defaults=None) for n in NAMES]
    return whole


def written(results, path, **layout):
    return report.write_report(results, path, Layout(**layout)).read_text("utf-8")


def test_a_table_has_what_is_chosen_under_its_new_name_with_its_old_test(result, tmp_path):
    chosen = {"systems": ["recommended", "cosine"], "measures": ["p@10"], "names": {"cosine": "Cos", "P@10": "P"}}
    text = written(result, tmp_path / "a.md", digits=2, caption="Mine.", **chosen)
    best, cosine = (result.systems[name].scores["P@10"] for name in chosen["systems"])
    assert (
        f"| system | P |\n| :-- | :-- |\n| recommended | **{best:.2f}** ▲ |\n| Cos | {cosine:.2f} ▼ |\n\nMine." in text
    )
    assert "Chosen by AP" in text
    rows = list(csv.DictReader(io.StringIO(written(result, tmp_path / "a.csv", **chosen))))
    assert float(rows[1]["P p"]) == result.contrast("cosine", "P@10").p
    assert "Difference from bm25" in written(result, tmp_path / "a.html", **chosen)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"systems": ["bm26"]}, "no system 'bm26'. Choose from: bm25"),
        ({"measures": ["RR"]}, "no measure 'RR'"),
        ({"names": {"cosine": "bm25"}}, "two things would be called 'bm25'"),
        ({"label": "a}\\input{b"}, "a label is made of"),
    ],
)
def test_a_wrong_choice_is_named(result, tmp_path, layout, message):
    with pytest.raises(Error, match=message):
        written(result, tmp_path / "a.tex", **layout)


def test_a_name_is_latex_only_where_that_is_asked_for(result, tmp_path):
    layout = {"names": {"cosine": "$a_b$"}, "latex_names": {"bm25": "BM$_{25}$"}, "label": "tab:a", "wide": True}
    text = written(result, tmp_path / "a.tex", **layout)
    assert all(part in text for part in ("\n\\$a\\_b\\$ &", "\n{BM$_{25}$} &", "\\label{tab:a}", "\\begin{table*}"))
    assert "BM$" not in written(result, tmp_path / "a.html", **layout)


@pytest.mark.parametrize("suffix", [".html", ".md", ".tex", ".csv"])
def test_each_format_has_the_tuning_factor_and_the_plain_p(suite, result, tmp_path, suffix):
    for contrast in result.contrast("recommended"), suite.collections["cisi"].contrast("recommended"):
        contrast.tuning_factor, contrast.p_plain = 7.77, 0.888
    for shown in result, suite:
        for text in written(shown, tmp_path / f"a{suffix}"), str(shown):
            assert "7.77" in text
            assert "0.888" in text


@pytest.mark.parametrize("suffix", [".html", ".md", ".tex", ".csv"])
def test_each_format_has_the_price_of_borrowed_parameters(suite, tmp_path, suffix):
    suite.borrowed[0].own = 0.8765
    text = written(suite, tmp_path / f"a{suffix}")
    assert "0.8765" in text
    assert suffix == ".csv" or f"{(0.8765 + 4 * 0.3) / 5:.4f}" in text


def test_collections_are_columns_and_parts_are_averaged(suite):
    suite.collections["cisi"].part_of = suite.collections["cranfield"].part_of = "smart"
    table = overview.table([suite])
    assert [column.name for column in table.columns] == ["vaswani", "nfcorpus", "smart", "claims", "Mean"]
    mean = sum(suite.collections[name].systems["bm25"].scores["P@10"] for name in ("cisi", "cranfield")) / 2
    assert table.rows("P@10")["bm25"][2].text == f"{mean:.4f}"


def test_a_narrow_terminal_loses_no_column(suite):
    text = terminal.result_text(suite, 60)
    assert max(len(line) for line in text.splitlines()) <= 60
    assert all(cell.text in text for cell in overview.table([suite]).rows("AP")["cosine"])


def test_a_measure_that_is_not_of_quality_has_no_best(result):
    result.descriptive = ["P@10"]
    assert [cell.best for cell in overview.table([result]).rows("")["recommended"]] == [True, False]


def test_a_figure_says_what_it_lacks(result, tmp_path):
    with pytest.raises(Error, match="run --time"):
        report.write_figure(result, "cost", tmp_path / "a.pdf")


def test_tables_and_figures_fit_a_two_column_article_at_8_points(suite, result, make, tmp_path):
    for figure in FIGURES:
        picture = ElementTree.parse(report.write_figure(suite, figure, tmp_path / f"{figure}.svg")).getroot()
        assert float(picture.get("font-size")) * 229.5 / float(picture.get("width")) >= 8
        assert any("recommended" in text for text in picture.itertext())
        report.write_figure(suite, figure, tmp_path / f"{figure}.pdf")
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("TESTBED_ALL_TOOLS") else pytest.skip)("pdflatex is not installed")
    sets = [suite, result, make(margin=0.02, all_pairs=True), [result] * 7]
    body = "\\clearpage\n".join(written(results, tmp_path / "a.tex") for results in sets)
    body += "".join(rf"\begin{{figure}}\includegraphics[width=\linewidth]{{{f}}}\end{{figure}}" for f in FIGURES)
    head = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\let\resizebox\undefined"
    (tmp_path / "main.tex").write_text(rf"{head}\begin{{document}}{body}\end{{document}}", "utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "main.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout[-800:]
    assert not re.findall(rb"Overfull.*|Float too large.*", done.stdout)
