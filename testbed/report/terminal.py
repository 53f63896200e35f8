"""Tables on standard output."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Sequence

from testbed.analysis import table
from testbed.analysis.result import Result
from testbed.core.exhibits import Listing
from testbed.report import overview


def print_listing(listing: Listing) -> None:
    """Print a table with its title and note. Control characters in it are shown, not obeyed."""
    print(table.listing_text(listing))


def print_result(result: Result) -> None:
    """Print a comparison: a table for each measure, what the sweeps chose, and the result's notes."""
    text = table.result_text(result, shutil.get_terminal_size().columns) if sys.stdout.isatty() else str(result)
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.name == "posix":
        for mark, colour in ((table.BETTER, 32), (table.WORSE, 31)):
            text = text.replace(mark, f"\x1b[{colour}m{mark}\x1b[0m")
    print(text)


def print_results(results: Sequence[Result]) -> None:
    """Print one comparison in full, or several as one table."""
    if len(results) == 1:
        print_result(results[0])
        return
    rows = [[name, *(f"{s.text} {s.marks:1}" for s in scores)] for name, scores in overview.rows(results).items()]
    columns = ["system", *overview.columns(results)]
    print_listing(Listing(title="", columns=columns, rows=rows, note=overview.caption(results, bold=False)))
