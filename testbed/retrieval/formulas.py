"""Call a ranker's formulas: check what they return, and spot-check what they declare."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbed.errors import PluginError, blame
from testbed.index import Index, Queries
from testbed.methods import Ranker, Stats, Sum

_SPOTS = 48


def call(owner: Ranker, function: Callable[..., Any], shape: tuple[int, ...], *arguments: Any) -> np.ndarray:
    """Return what a ranker's function gives, as floats of this shape. They may not all be finite."""
    with blame(culprit(owner)), np.errstate(all="ignore"):
        values = function(*arguments)
    try:
        if values is None:
            raise TypeError
        return np.broadcast_to(np.asarray(values, np.float64), shape)
    except (TypeError, ValueError):
        given = f"shape {values.shape}" if isinstance(values, np.ndarray) else f"a {type(values).__name__}"
        raise PluginError(f"{culprit(owner)} returned {given} where numbers of shape {shape} were due") from None


class culprit:
    """Names a ranker and the methods in it, when an error needs that."""

    def __init__(self, ranker: Ranker) -> None:
        self.ranker = ranker

    def __str__(self) -> str:
        return " with ".join(map(str, self.ranker.methods()))


class NotFinite(Exception):
    """Some value of a formula was NaN or infinite. The plain computation then finds the topic and the document."""


def finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise NotFinite
    return values


@dataclass(frozen=True)
class Formula:
    """A sum of a ranker on an index, with the weights that it sees and the optional statistics that it reads."""

    owner: Ranker
    sum: Sum
    index: Index
    weights: np.ndarray
    reads_distinct: bool
    reads_query_length: bool

    def __call__(self, stats: Stats, shape: tuple[int, ...]) -> np.ndarray:
        return call(self.owner, self.sum.formula, shape, stats)


def weights_seen(owner: Ranker, part: Sum, queries: Queries) -> np.ndarray:
    return queries.weights if part.weights is None else call(owner, part.weights, queries.weights.shape, queries)


def inspect(owner: Ranker, part: Sum, index: Index, queries: Queries) -> Formula:
    """Try a formula on a sample of the queries' terms and of the documents. Raise if a declaration fails there."""
    weights, random = weights_seen(owner, part, queries), np.random.default_rng(0)
    entries = random.integers(len(queries.terms), size=_SPOTS)
    examples = index.classes(by_shape=False).examples
    examples = examples[index.lengths[examples] > 0]
    terms, docs = queries.terms[entries], examples[random.integers(len(examples), size=_SPOTS)]
    others = np.roll(docs, 1)
    room = np.minimum(*(index.lengths[some] - index.distinct[some] + 1 for some in (docs, others)))
    tf = np.minimum(np.minimum(room, index.cf[terms]), random.integers(1, 5, _SPOTS))
    read: set[str] = set()

    def value(
        tf: Any, terms: np.ndarray = terms, docs: np.ndarray = docs, weight: Any = weights[entries]
    ) -> np.ndarray:
        def noted(name: str, values: np.ndarray) -> np.ndarray:
            read.add(name)
            return values

        stats = index.stats(
            terms,
            docs,
            tf=tf + np.zeros(_SPOTS),
            query_weight=weight + np.zeros(_SPOTS),
            distinct=lambda: noted("distinct", index.distinct[docs]),
            query_length=lambda: noted("query_length", queries.lengths[queries.rows[entries]]),
        )
        return call(owner, part.formula, (_SPOTS,), stats)

    def unmatched(**changes: Any) -> np.ndarray:
        return np.zeros(_SPOTS) if part.no_match == "zero" else value(0, **changes)

    def require(holds: bool, declaration: str, finding: str) -> None:
        if not holds:
            raise PluginError(f"{culprit(owner)} declares {declaration}, but {finding}. Remove the declaration.")

    matched, absent = value(tf), unmatched()
    scale = np.abs(matched) + np.abs(absent)
    if part.linear:
        require("query_length" not in read, "linear", "reads query_length")
        same = all(_close(value(n, weight=2.5), 2.5 * value(n, weight=1), 0) for n in (tf, tf * (absent == 0)))
        require(same, "linear", "is not proportional to query_weight")
    if part.no_match == "zero":
        require(_close(value(0), absent, 0), 'no_match = "zero"', "is not 0 at tf = 0")
    if part.no_match == "split":
        shifted = np.roll(terms, 1)
        same = _close(absent - unmatched(docs=others), unmatched(terms=shifted) - value(0, shifted, others), scale)
        require(same, 'no_match = "split"', "its value at tf = 0 is not a document part plus a term part")
    if part.ignores_length:
        same = _close(matched - absent, value(tf, docs=others) - unmatched(docs=others), scale)
        require(same, "ignores_length", "what a match adds depends on the document's length")
    return Formula(owner, part, index, weights, "distinct" in read, "query_length" in read)


def _close(one: np.ndarray, other: np.ndarray, scale: Any) -> bool:
    """Values that are not finite pass here: they are an error of their own wherever a search meets them."""
    with np.errstate(all="ignore"):
        return not (np.abs(one - other) > 1e-9 * (np.abs(one) + np.abs(other) + scale)).any()
