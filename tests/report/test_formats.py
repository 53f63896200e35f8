"""The terminal, Markdown, LaTeX, CSV and plugins' pages."""

import base64
import csv
import io
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from testbed import Browser, Curves, Error, Listing, Matrix, Series, report
from testbed.analysis import Result
from testbed.core.text import printable
from testbed.report import terminal, views


def written(results, path):
    return report.write_report(results, path).read_text("utf-8")


def test_the_terminal_shows_scores_choices_effects_and_notes(result, capsys):
    report.print_result(result)
    out = capsys.readouterr().out
    assert re.search(rf"recommended +{result.systems['recommended'].scores['AP']:.4f} .* ▲ <0.001", out)
    assert re.search(r"cosine .* ▼", out)
    for text in ("tokenizer=english", "tokenizer × ranker.smoother.mu", result.notes[0]):
        assert text in out


def test_a_narrow_terminal_keeps_the_scores_and_p(result):
    header = terminal.result_text(result, 72).splitlines()[2]
    assert header.split() == ["system", "AP", "95%", "CI", "Δ", "p"]


def test_a_listing_is_aligned_and_obeys_no_control_character(capsys):
    rows = [["日本", 0.5, 3], ["\x1b[2J", None, 12], ["می\u200cروم", 0.25, 0]]
    report.print_listing(Listing(title="[bold]T", columns=["name", "score", "n"], rows=rows, note="\u202eN"))
    assert capsys.readouterr().out.splitlines() == [
        "[bold]T",
        "name      score   n",
        "───────  ──────  ──",
        "日本     0.5000   3",
        r"\x1b[2J          12",
        "می\u200cروم    0.2500   0",
        r"\u202eN",
    ]


def test_a_notebook_shows_names_as_text(hostile, nasty):
    text = "".join(ElementTree.fromstring(hostile._repr_html_()).itertext())
    assert all(printable(name) in text for name in nasty)


def test_markdown_renders_names_as_text(hostile, nasty, tmp_path):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(written(hostile, tmp_path / "a.md"))
    page = ElementTree.fromstring(f"<div>{html}</div>")
    assert [row[0].text for row in page.find("table/tbody")] == [printable(name) for name in nasty]
    assert not {"script", "img", "a", "em", "code"} & {element.tag for element in page.iter()}


def test_csv_has_a_column_group_for_each_experiment(result, make, tmp_path):
    other = make(("bm25", "=1+1", "lm"), baselines=["bm25", "=1+1"])
    other.experiment = "other"
    rows = {row["system"]: row for row in csv.DictReader(io.StringIO(written([result, other], tmp_path / "a.csv")))}
    assert list(rows) == ["bm25", "cosine", "dirichlet", "recommended", "'=1+1", "lm"]
    assert float(rows["cosine"]["planted AP difference"]) == result.contrast("cosine").difference < 0
    assert float(rows["lm"]["other P@10 p vs =1+1"]) == other.contrast("lm", "P@10", "=1+1").p
    assert rows["lm"]["planted AP"] == rows["bm25"]["planted AP p"] == ""


def test_latex_marks_the_best_and_the_significant(result, tmp_path):
    lines = written([result, result], tmp_path / "a.tex").splitlines()
    assert r"\cmidrule(lr){2-3}\cmidrule(lr){4-5}" in lines
    best = rf"\textbf{{{result.systems['recommended'].scores['AP']:.4f}}}$\bigtriangleup$"
    assert any(line.startswith(f"recommended & {best} &") for line in lines)


@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles_whatever_the_names(result, hostile, tmp_path, packages):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("TESTBED_ALL_TOOLS") else pytest.skip)("pdflatex is not installed")
    result.experiment = "".join(map(chr, range(0x180)))
    body = written(hostile, tmp_path / "a.tex") + written([result, hostile], tmp_path / "b.tex")
    document = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "main.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "main.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout[-800:]


@pytest.mark.parametrize("suffix", [".HTML", ".md", ".tex", ".csv"])
def test_a_record_alone_is_enough_even_with_missing_scores(result, tmp_path, suffix):
    stored = Result.model_validate_json(result.model_dump_json())
    stored.systems["cosine"].scores["AP"] = stored.systems["recommended"].cells[0].scores["AP"] = None
    assert str(result.systems["bm25"].scores["AP"])[:5] in written(stored, tmp_path / "new" / f"a{suffix}")


def test_an_unknown_suffix_is_refused_and_leaves_the_file(result, write):
    path = write("paper.pdf", "mine")
    with pytest.raises(Error, match=r"\.html, \.md, \.tex, \.csv"):
        report.write_report(result, path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize("suffix", [".html", ".md"])
def test_a_page_takes_empty_flat_and_undefined_exhibits(tmp_path, suffix):
    odd = [[], [0.0], [5.0, 5.0], [float("nan"), -1.0, float("inf")], [1e-30, 1e30]]
    exhibits = [
        Curves(title="C", x_label="x", y_label="y", series={"s": Series(x=v, y=v, low=v, high=v)}, log_x=log, log_y=log)
        for v in odd
        for log in (False, True)
    ]
    exhibits += [Matrix(title="M", row_label="", column_label="", rows=["r"], columns=["c"], values=[v]) for v in odd]
    exhibits += [Browser(title="B", pages={}), Listing(title="L", columns=["a"], rows=[])]
    text = report.write_page(tmp_path / f"a{suffix}", "Odd", exhibits).read_text("utf-8")
    assert len(re.findall(r"<h2>|^## ", text, re.MULTILINE)) == len(exhibits)
    assert not re.search(r"nan|inf%", text.replace("provenance", ""))


def test_a_long_curve_is_thinned_and_keeps_its_peak(tmp_path):
    series = Series(x=range(50_000), y=[float(at == 12_345) for at in range(50_000)])
    curves = Curves(title="C", x_label="x", y_label="y", series={"s": series})
    text = report.write_page(tmp_path / "a.html", "Long", [curves]).read_text("utf-8")
    assert len(text) < 60_000
    assert len({point.split(",")[1] for point in re.search('polyline points="(.*?)"', text)[1].split()}) == 2


def test_a_figure_never_reads_text_as_a_formula(nasty, tmp_path):
    figure = report.figure(12, 4)
    bars, line = figure.subplots(1, 2)
    bars.barh(nasty, range(len(nasty)))
    line.loglog([1, 1000], [1, 1000])
    line.set_title("$5 or $6")
    text = report.write_page(tmp_path / "a.html", "T", figures={nasty[0]: figure}).read_text("utf-8")
    image = ElementTree.fromstring(base64.b64decode(re.search(r'base64,(.*?)"', text)[1]))
    assert {nasty[0], nasty[2], "$5 or $6", "100"} <= set(image.itertext())


def test_a_chart_of_the_page_is_saved_in_each_format(hostile, nasty, tmp_path):
    chart = next(iter(views.forests(hostile, "AP").values()))
    for suffix, start in (".PDF", b"%PDF"), (".png", b"\x89PNG"), (".svg", b"<svg"):
        chart.save(tmp_path / f"a{suffix}")
        assert (tmp_path / f"a{suffix}").read_bytes().startswith(start)
    assert set(map(printable, nasty)) <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    with pytest.raises(Error, match=r"\.svg, \.png or \.pdf"):
        chart.save(tmp_path / "a.jpg")
