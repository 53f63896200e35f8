"""Results as LaTeX tables to `\\input`. They need only the package booktabs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from testbed.analysis.result import Result
from testbed.core.errors import Error
from testbed.core.exhibits import Listing
from testbed.core.text import printable
from testbed.report import details, overview, tables
from testbed.report.layout import Layout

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
    tables.ALIKE: r"$\approx$",
    overview.NEITHER: r"$\cdot$",
}
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")
# In points, as in a two-column `article` at 10 points: a column, the page, and the space beside a cell.
_COLUMN, _PAGE, _PADDING = 229.5, 469, 3.5
_SIZES = {r"\small": 9.25, r"\footnotesize": 8.5}  # an em of each
_MOST_ROWS = 40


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


def report(results: Sequence[Result], layout: Layout) -> str:
    """Return the table of scores, then those of other pairs, corrections, equivalence and borrowed parameters."""
    if not re.fullmatch(r"[\w:./+-]*", layout.label, re.ASCII):
        raise Error(f"a label is made of letters, digits and : . / + - _, such as tab:results, not {layout.label!r}")
    writer, versions = _Writer(layout), ", ".join(printable(result.version) for result in results if result.version)
    floats = list(writer.scores(results))
    for label, result in zip(overview.labels(results), results, strict=True):
        listings = [tables.pairs_listing(result, measure) for measure in result.measures]
        listings = [listing.model_copy(update={"note": f"By the {tables.test_name(result)}."}) for listing in listings]
        listings += [details.corrections_listing(result), *([details.power_listing(result)] if result.margin else [])]
        listings.append(details.borrowed_listing(result))
        floats += [text for listing in listings for text in writer.listing(listing, label)]
    head = "% Needs \\usepackage{booktabs}. With graphicx, a table that is still too wide shrinks to fit.\n"
    return head + (f"% Version: {versions}\n" if versions else "") + "\n".join(floats)


def _ems(code: str) -> float:
    """Return about the width of some LaTeX in Computer Modern, and rather more than less."""
    text = re.sub(r"\\[a-zA-Z]+", "W", re.sub(r"\\(textbf|math\w\w|text\w\w)\b|[{}$]", "", code))
    ems = sum(0.28 if c in " .,:[]il" else 0.9 if c in "mMW@%" else 0.76 if c.isupper() else 0.5 for c in text)
    return ems * (1.15 if r"\textbf" in code else 1)


def _figures(text: str) -> str:
    return "$-$".join(map(escape, text.split("-")))


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


@dataclass
class _Grid:
    """A tabular: its cells as LaTeX, in blocks with a rule between, under the groups that span its columns."""

    alignment: str
    header: list[str]
    blocks: list[list[list[str]]]
    groups: Sequence[tuple[str, int]] = ()

    def size(self, room: float) -> str | None:
        """Return the largest type in which it fits."""
        rows = [self.header, *(row for block in self.blocks for row in block)]
        widths, start = [max(_ems(row[at]) for row in rows if at < len(row)) for at in range(len(self.header))], 1
        for title, count in self.groups:
            widths[start] += max(0, _ems(title) - sum(widths[start : start + count]))
            start += count
        spaces = 2 * _PADDING * (len(widths) - 1)
        return next((size for size, em in _SIZES.items() if sum(widths) * em + spaces <= room), None)

    def lines(self) -> Iterator[str]:
        yield from (rf"\begin{{tabular}}{{@{{}}{self.alignment}@{{}}}}", r"\toprule")
        titles, rules, start = [""], "", 2
        for title, count in self.groups:
            titles.append(rf"\multicolumn{{{count}}}{{c}}{{{title}}}")
            rules += rf"\cmidrule(lr){{{start}-{start + count - 1}}}"
            start += count
        yield from (_row(titles), rules) if self.groups else ()
        yield _row(self.header)
        for block in self.blocks:
            yield from (r"\midrule", *map(_row, block))
        yield from (r"\bottomrule", r"\end{tabular}")

    def as_float(self, caption: str, label: str = "", wide: bool = False) -> str:
        """Return a `table` if it fits a column in type of 8 points or more, and otherwise a `table*`."""
        in_column = None if wide else self.size(_COLUMN)
        kind, size = "table" if in_column else "table*", in_column or self.size(_PAGE) or r"\footnotesize"
        lines = [
            rf"\begin{{{kind}}}",
            rf"\caption{{{caption}}}" + (rf"\label{{{label}}}" if label else "") + r"\smallskip",
            rf"\centering{size}\setlength{{\tabcolsep}}{{{_PADDING}pt}}",
            r"\sbox0{%",
            "\n".join(self.lines()) + "}",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0",
            rf"\end{{{kind}}}",
        ]
        return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.codes = {layout.name(name): code for name, code in layout.latex_names.items()}

    def name(self, text: str) -> str:
        return f"{{{self.codes[text]}}}" if text in self.codes else escape(text)

    def scores(self, results: Sequence[Result]) -> Iterator[str]:
        """Yield the table, which goes on in further floats if it is too wide or too long for a page."""
        layout = self.layout
        table = overview.table(results, list(map(layout.name, layout.systems)))
        plain = self._grid(table)
        room = _COLUMN if plain.size(_COLUMN) and not layout.wide else _PAGE
        intervals = any(cell.interval for column in table.columns for cell in column.cells.values())
        if intervals and len(table.columns) <= 3 and self._grid(table, True).size(room):
            grids = [self._grid(table, True)]
        else:
            grids = [self._grid(part) for part in table.parts(lambda part: bool(self._grid(part).size(_PAGE)))]
        caption = overview.caption(results, name=self.name, prose=escape)
        if len(table.blocks) == 1 and table.blocks[0]:
            caption = f"{self.name(table.blocks[0])} on {caption}"
        first, *others = (page for grid in grids for page in _pages(grid))
        yield first.as_float(escape(layout.caption) if layout.caption else caption, layout.label, layout.wide)
        yield from (grid.as_float("Scores, continued.", wide=layout.wide) for grid in others)

    def _grid(self, table: overview.Table, intervals: bool = False) -> _Grid:
        def cells(score: overview.ShownScore) -> list[str]:
            text = rf"\textbf{{{_figures(score.text)}}}" if score.best else _figures(score.text)
            return [text + escape(score.marks), *[_figures(score.interval)] * intervals]

        blocks = [
            [[rf"\textit{{{self.name(block)}}}"]] * (len(table.blocks) > 1)
            + [[self.name(name), *chain(*map(cells, scores))] for name, scores in table.rows(block).items()]
            for block in table.blocks
        ]
        header = ["System", *chain(*([self.name(c.name), *[r"95\% CI"] * intervals] for c in table.columns))]
        groups = [(self.name(group), count * (1 + intervals)) for group, count in table.groups().items()]
        return _Grid("l" * len(header), header, blocks, groups)

    def listing(self, listing: Listing, label: str) -> Iterator[str]:
        if not listing.rows:
            return
        header, rows, right = tables.cell_texts(listing)
        body = [[(_figures if r else self.name)(cell) for cell, r in zip(row, right, strict=True)] for row in rows]
        grid = _Grid("".join("r" if flush else "l" for flush in right), list(map(escape, header)), [body])
        caption = f"{self.name(label)}. " + escape(" ".join([f"{listing.title}.", *listing.note.splitlines()]))
        yield from (page.as_float(caption) for page in _pages(grid))


def _pages(grid: _Grid) -> Iterator[_Grid]:
    """Yield a grid in parts that each fit a page's height, with whole blocks where that can be."""
    pages: list[list[list[list[str]]]] = [[]]
    for rows in (block[at : at + _MOST_ROWS] for block in grid.blocks for at in range(0, len(block), _MOST_ROWS)):
        if sum(map(len, pages[-1])) + len(rows) > _MOST_ROWS:
            pages.append([])
        pages[-1].append(rows)
    return (_Grid(grid.alignment, grid.header, blocks, grid.groups) for blocks in pages)
