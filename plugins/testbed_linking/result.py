"""What `link` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import testbed


@dataclass(frozen=True, repr=False)
class Links:
    """`articles` has a record for each article, with its `posts`, best first, as `testbed link --json` prints them."""

    articles: list[dict[str, Any]]
    COLUMNS: ClassVar = "article rank post score similarity found_by text source date repeats".split()

    def rows(self) -> list[list[Any]]:
        """Return a row for each link, with the `COLUMNS`."""
        return [
            [
                *(article["id"], rank, post["id"], post["score"], post["similarity"], " ".join(post["found_by"])),
                *(post["text"], post["source"], post["date"], len(post["repeats"])),
            ]
            for article in self.articles
            for rank, post in enumerate(article["posts"], 1)
        ]

    def to_frame(self) -> Any:
        """Return the rows as a pandas frame."""
        try:
            import pandas as pd
        except ImportError:
            raise testbed.Error("to_frame needs pandas: install it, or use rows()") from None
        return pd.DataFrame(self.rows(), columns=self.COLUMNS)

    def to_run(self) -> testbed.Run:
        """Return the links as a run. Repeats are in it, with the score of their original."""
        return testbed.Run.from_dict(
            {
                article["id"]: {
                    own["id"]: post["score"] for post in article["posts"] for own in (post, *post["repeats"])
                }
                for article in self.articles
            }
        )

    def __repr__(self) -> str:
        return f"<Links of {len(self.articles):,} articles to {len(self.rows()):,} posts>"
