"""Read a table of items, and the posts about them."""

from __future__ import annotations

import contextlib
import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

import testbed
from testbed.formats import read_posts, read_table, to_numpy
from testbed_ratings.items import Comments, Items
from testbed_ratings.names import AFTER_RELEASE, CODED, IDENTIFYING, VERDICT, spelled

if TYPE_CHECKING:
    from testbed.formats import Table
    from testbed_ratings.task import Ratings

log = logging.getLogger("testbed")
_ITEM = ("item_id", "film_id", "movie_id", "imdb_id", "item", "film", "movie", "title", "film_title", "movie_title")
_ALIASES = {
    "id": (*_ITEM, "name"),
    "rating": ("ratings", "imdb_rating", "imdb_score", "average_rating", "vote_average", "score", "stars"),
}
_CHANNEL = ("channel", "platform")
_MOST_CHANNELS = 200
_LIKE_A_NUMBER = r"(?i)^[-+−$€£¥]?\s?\d[\d.,'’\s]*([%$€£¥kmb]|[mb]illion)?$"
_DOTTED_DATE = r"^\d{1,4}\.\s?\d\d?\.\s?\d{1,4}$"


def read_items(settings: Ratings, items: Any, posts: Any, encoding: str) -> tuple[Items, np.ndarray]:
    """Return the items, and their ratings with NaN for those that have none."""
    named = {"id": settings.id_column, "rating": settings.rating_column}
    rename = {standard: name for standard, name in named.items() if name}
    table = read_table(items, rename=rename, aliases=_ALIASES, encoding=encoding)
    if "rating" not in table:
        fix = "name it with `rating_column` or --rating-column"
        raise testbed.InputError(f"none of {', '.join(table.columns)} is the rating; {fix}", table.paths[0])
    if np.isnan(ratings := table.numbers("rating")).all():
        raise testbed.InputError("no item has a rating", table.paths[0])
    ids = table.keys("id").to_pylist() if "id" in table else [str(row + 1) for row in range(len(table))]
    coded = spelled(settings.categories, table.columns, "categories")
    ignored = {"id", "rating", *spelled(settings.ignore, table.columns, "ignore")}
    numbers, categories, late = {}, {}, []
    for name in (name for name in table.columns if name not in ignored and not IDENTIFYING.search(name)):
        if AFTER_RELEASE.search(name) and not settings.after_release:
            late.append(name)
        elif name in coded or CODED.search(name) or (values := _numbers(table, name)) is None:
            categories[name] = _labels(table, name)
        elif VERDICT.search(name) and not settings.after_release:
            late.append(name)
        else:
            numbers[name] = values
    if late:
        fix = "--after-release or `after_release` keeps them"
        log.info("left out, as known only after release: %s (%s)", ", ".join(late), fix)
    comments = None if posts is None else _read_comments(posts, ids, settings.post_columns, encoding)
    return Items(ids, numbers, categories, comments), ratings


def _numbers(table: Table, name: str) -> np.ndarray | None:
    """Return a column of numbers or dates, or None for labels. A slip in a column of numbers is an error."""
    try:
        return table.numbers(name)
    except testbed.InputError:
        texts = table.text(name)
        numeric, dated = (to_numpy(pc.match_substring_regex(texts, form)) for form in (_LIKE_A_NUMBER, _DOTTED_DATE))
        if np.sum(numeric & ~dated) > np.count_nonzero(to_numpy(pc.binary_length(texts))) / 2:
            raise
    with contextlib.suppress(testbed.InputError):
        return table.times(name)
    return None


def _labels(table: Table, name: str) -> list[frozenset[str]]:
    cells = table.text(name).to_pylist()
    labels = {cell: _split(cell) for cell in set(cells)}
    return [labels[cell] for cell in cells]


def _split(cell: str) -> frozenset[str]:
    """Split a cell such as `Action|Comedy`."""
    return frozenset(map(_label, re.split(r"[|,;\n]", unicodedata.normalize("NFKC", cell)))) - {""}


def _label(written: str) -> str:
    """`8.0` is `8`, and `Drama.` is `drama`."""
    return re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", written).casefold().strip())


def _read_comments(source: Any, ids: Sequence[str], rename: Mapping[str, str], encoding: str) -> Comments:
    posts = read_posts(source, rename=rename, encoding=encoding, titles=False)
    if (about := next((name for name in ("item", *_ITEM) if name in posts), None)) is None:
        cause = f"the posts need a column `item`, with the id of the item; they have {', '.join(posts.columns)}"
        raise testbed.InputError(f"{cause}. Name yours as in --column item=NAME.", posts.paths[0])
    position = {name.casefold(): row for row, name in enumerate(ids)} | {name: row for row, name in enumerate(ids)}
    named = pc.dictionary_encode(posts.text(about))
    names = named.dictionary.to_pylist()
    items = np.array([position.get(name, position.get(name.casefold(), -1)) for name in names])[to_numpy(named.indices)]
    if (unknown := items < 0).all():
        raise posts.error(0, f"no post is about a known item: posts have {names[0]!r}, and items {ids[0]!r}")
    if unknown.any():
        example = posts.error(int(unknown.argmax()), repr(named[int(unknown.argmax())].as_py()))
        log.warning("%d posts are about no known item and are left out, such as %s", unknown.sum(), example)
        posts, items = posts.where(~unknown), items[~unknown]
    return Comments(posts.text("text"), items, _channels(posts), len(ids))


def _channels(posts: Table) -> dict[str, np.ndarray]:
    """Return the rows of each channel. Posts that name none are in the channel `posts`."""
    if (column := next((name for name in _CHANNEL if name in posts), None)) is None:
        return {"posts": np.arange(len(posts))}
    named = pc.dictionary_encode(posts.text(column))
    labels = [_label(name) or "posts" for name in named.dictionary.to_pylist()]
    names, codes = np.unique(np.array(labels, object), return_inverse=True)
    if len(names) > _MOST_CHANNELS:
        cause = f"the column {column!r} names {len(names):,} channels, and the limit is {_MOST_CHANNELS}"
        raise testbed.InputError(cause, posts.paths[0])
    codes = codes[to_numpy(named.indices)]
    return {name: np.flatnonzero(codes == code) for code, name in enumerate(names.tolist())}
