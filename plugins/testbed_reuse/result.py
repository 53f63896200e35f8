"""What `republished` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import testbed


@dataclass(frozen=True, repr=False)
class Copies:
    """`articles` has a record for each article, with its `copies`, best first, as `--json` prints them."""

    articles: list[dict[str, Any]]
    COLUMNS: ClassVar = "article post score words share passages quoted source date repeats".split()

    def rows(self) -> list[list[Any]]:
        """Return a row for each copy, with the `COLUMNS`."""
        return [
            [
                *(article["id"], copy["id"], copy["score"], copy["words"], copy["share"]),
                " […] ".join(passage["post"] for passage in copy["passages"]),
                *(copy["quoted"], copy["source"], copy["date"], len(copy["repeats"])),
            ]
            for article in self.articles
            for copy in article["copies"]
        ]

    def to_frame(self) -> Any:
        """Return the rows as a pandas frame."""
        try:
            import pandas as pd
        except ImportError:
            raise testbed.Error("to_frame needs pandas: install it, or use rows()") from None
        return pd.DataFrame(self.rows(), columns=self.COLUMNS)

    def to_run(self) -> testbed.Run:
        """Return the copies as a run. Repeats are in it, with the score of their original."""
        return testbed.Run.from_dict(
            {
                article["id"]: {
                    own["id"]: copy["score"] for copy in article["copies"] for own in (copy, *copy["repeats"])
                }
                for article in self.articles
            }
        )

    def __repr__(self) -> str:
        return f"<Copies: {len(self.rows()):,} of {len(self.articles):,} articles>"
