"""Find the copies of articles among posts: what `testbed republished` does."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
import pyarrow.compute as pc

import testbed
from testbed import formats
from testbed_reuse.copies import find_copies
from testbed_reuse.reading import read_texts

log = logging.getLogger("testbed")


class Copies(formats.Matches):
    """What `republished` returns. Each of `articles` has its `copies`."""

    KEY: ClassVar = "copies"
    COLUMNS: ClassVar = "article post score words share passages quoted source date repeats".split()

    def row(self, article: str, rank: int, post: dict[str, Any]) -> list[Any]:
        passages = " […] ".join(passage["post"] for passage in post["passages"])
        evidence = post["score"], post["words"], post["share"], passages, post["quoted"]
        return [article, post["id"], *evidence, post["source"], post["date"], len(post["repeats"])]


def republished(
    articles: Any,
    posts: Any,
    *,
    threshold: float = 0.5,
    window: str | float | None = None,
    fold: bool = True,
    tokenizer: Any = "simple",
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8",
) -> Copies:
    """Find each article's copies that score `threshold` or more. Both may be files, frames or records.

    `window`, such as "3d", keeps to posts that near the article's date. `fold` lists retweets and repeats with their
    original. `columns` maps a standard name to the posts' own.
    """
    if not 0 <= threshold <= 1:
        raise testbed.Error(f"the threshold must be from 0 to 1, not {threshold}")
    chosen, seconds = testbed.Tokenizer.of(tokenizer), None if window is None else formats.parse_duration(window)
    table = read_texts(posts, columns or {}, encoding, timezone)
    is_same = articles is posts or (isinstance(articles, str) and isinstance(posts, str) and articles == posts)
    originals = table if is_same else read_texts(articles, {}, encoding, timezone)
    published, posted, ids = formats.Provenance(originals), formats.Provenance(table), table.ids.to_pylist()
    if seconds is not None:
        _ = published.spans, posted.spans  # a missing date is an error before the long search
    found = find_copies(originals.text("text"), table.text("text"), _selves(originals, table), chosen, threshold)
    records = []
    for row, (name, copies) in enumerate(zip(originals.ids.to_pylist(), found, strict=True)):
        rows = sorted(copies, key=lambda post: (copies[post].score, ids[post]), reverse=True)
        rows = [post for post in rows if seconds is None or posted.near(post, published, row, seconds)]
        listed = []
        for group in posted.folded(rows) if fold and len(rows) > 1 else [[post] for post in rows]:
            first, *repeats = ({"id": ids[post], **posted.of(post)} for post in group)
            listed.append(first | asdict(copies[group[0]]) | {"repeats": repeats})
        records.append({"id": name, **published.of(row), "copies": listed})
    copied = sum(bool(record["copies"]) for record in records)
    log.info("%d of %d articles have a copy among %d posts", copied, len(records), len(ids))
    return Copies(records)


def _selves(articles: formats.Posts, posts: formats.Posts) -> np.ndarray:
    """Return the post that each article is, or -1. That post has its id and its text.

    Two files may both count their rows from 1, so a small number must also be from the same file, or an equal one.
    """
    rows = formats.positions(articles.ids, posts.ids)
    same = formats.to_numpy(pc.equal(articles.text("text"), posts.text("text").take(formats.to_arrow(rows.clip(0)))))
    if len(articles) == 1 or not articles.text("text").equals(posts.text("text")):
        ours, theirs = (
            np.array([path and path.resolve() for path in own.paths])[own.files] for own in (articles, posts)
        )
        counted = formats.to_numpy(pc.match_substring_regex(articles.ids, r"^\d{1,6}$"))
        same = same & (~counted | (ours.astype(bool) & (ours == theirs[rows])) | (articles is posts))
    return np.where(same, rows, -1)
