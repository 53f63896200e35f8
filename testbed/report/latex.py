"""Results as LaTeX tables to `\\input`. They need only the package booktabs."""

import unicodedata
from collections.abc import Sequence

from testbed.analysis.result import Result
from testbed.core.exhibits import Listing
from testbed.core.text import printable
from testbed.report import overview, tables

_GREEK = (
    "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta κkappa λlambda μmu µmu νnu ξxi πpi ρrho σsigma τtau "
    "φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΠPi ΣSigma ΦPhi ΩOmega"
)
_COMMANDS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # After a row's end, these would be read as its options.
    **{word[0]: f"$\\{word[1:]}$" for word in _GREEK.split()},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "×": r"$\times$",
    tables.BETTER: r"$\bigtriangleup$",
    tables.WORSE: r"$\bigtriangledown$",
    overview.NEITHER: r"$\cdot$",
}
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")


def escape(text: str) -> str:
    """Return LaTeX that prints the text. Where pdflatex has no such letter, it prints the code point."""
    return "".join(map(_escape, printable(text).replace("--", "-\0-"))).replace("\0", "{}")


def _escape(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    accented = char < "\u0180" and unicodedata.normalize("NFD", char)[-1] in _ACCENTS
    if char.isascii() or accented or char in "ßæÆøØœŒłŁ":
        return char
    return rf"\ifdefined\Umathchar {char}\else{{[U+{ord(char):04X}]}}\fi{{}}"


def report(results: Sequence[Result]) -> str:
    """Return the table of scores, and a table for each measure that has tests beyond the first baseline."""
    versions = ", ".join(printable(result.version) for result in results if result.version)
    pairs = [
        _listing(listing, f"{label}, {listing.title} ({tables.test_name(result)}).")
        for label, result in zip(overview.labels(results), results, strict=True)
        for measure in result.measures
        if (listing := tables.pairs_listing(result, measure)).rows
    ]
    head = "% Needs \\usepackage{booktabs}. With graphicx, a wide table shrinks to fit.\n"
    return head + (f"% Version: {versions}\n" if versions else "") + "\n".join([_scores(results), *pairs])


def _scores(results: Sequence[Result]) -> str:
    measures = [escape(measure) for result in results for measure in result.measures]
    rows = overview.rows(results)
    intervals = len(measures) <= 3 and any(score.interval for scores in rows.values() for score in scores)
    head = _group_lines(results) if len(results) > 1 else []
    head.append(_row(["System", *measures]))
    body = [_row([escape(name), *(_score(score, intervals) for score in scores)]) for name, scores in rows.items()]
    caption = overview.caption(results) + (" Brackets hold 95% intervals." if intervals else "")
    return _table("l" * (1 + len(measures)), head, body, caption)


def _group_lines(results: Sequence[Result]) -> list[str]:
    titles, rules, start = [""], "", 2
    for label, result in zip(overview.labels(results), results, strict=True):
        width = len(result.measures)
        titles.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(label)}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + width - 1}}}"
        start += width
    return [_row(titles), rules]


def _score(score: overview.ShownScore, interval: bool) -> str:
    text = _figures(score.text)
    text = rf"\textbf{{{text}}}" if score.best else text
    text += rf"\textsuperscript{{{escape(score.marks)}}}" if score.marks else ""
    text += rf" {{\scriptsize {_figures(score.interval)}}}" if interval and score.interval else ""
    return text


def _figures(text: str) -> str:
    return "$-$".join(map(escape, text.split("-")))


def _listing(listing: Listing, caption: str) -> str:
    header, rows, right = tables.cell_texts(listing)
    body = [_row([(_figures if r else escape)(cell) for cell, r in zip(row, right, strict=True)]) for row in rows]
    return _table("".join("r" if flush else "l" for flush in right), [_row(list(map(escape, header)))], body, caption)


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _table(alignment: str, head: list[str], body: list[str], caption: str) -> str:
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escape(caption)}}}\smallskip",
        r"\sbox0{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", *head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
