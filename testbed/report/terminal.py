"""Tables on standard output."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from testbed.analysis import table

if TYPE_CHECKING:
    from testbed.analysis.result import Result
    from testbed.methods.exhibits import Listing


def print_listing(listing: Listing) -> None:
    """Print a table with its title and note. Control characters in it are shown, not obeyed."""
    print(table.listing_text(listing))


def print_result(result: Result) -> None:
    """Print a comparison: a table for each measure, what the sweeps chose, and the result's notes."""
    text = table.result_text(result)
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.name == "posix":
        for mark, colour in ((table.BETTER, 32), (table.WORSE, 31)):
            text = text.replace(mark, f"\x1b[{colour}m{mark}\x1b[0m")
    print(text)
