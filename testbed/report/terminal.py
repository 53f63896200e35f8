"""Tables on standard output."""

import os
import shutil
import sys
from collections.abc import Sequence

from testbed.analysis.result import Result
from testbed.core.exhibits import Listing
from testbed.report import overview, tables


def print_listing(listing: Listing) -> None:
    """Print a table with its title and note. Control characters in it are shown, not obeyed."""
    print(tables.listing_text(listing))


def print_result(results: Result | Sequence[Result]) -> None:
    """Print one comparison in full, narrowed and coloured on a terminal, or several as one table."""
    results = [results] if isinstance(results, Result) else results
    if len(results) != 1:
        rows = [[name, *(f"{s.text} {s.marks:1}" for s in scores)] for name, scores in overview.rows(results).items()]
        columns = ["system", *overview.columns(results)]
        return print_listing(Listing(title="", columns=columns, rows=rows, note=overview.caption(results, bold=False)))
    text = tables.result_text(results[0], shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize)
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.name == "posix":
        for mark, colour in ((tables.BETTER, 32), (tables.WORSE, 31)):
            text = text.replace(mark, f"\x1b[{colour}m{mark}\x1b[0m")
    print(text)
