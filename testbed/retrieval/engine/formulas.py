"""Call a ranker's formulas: check what they return, and spot-check what they declare."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.data.queries import Queries
from testbed.retrieval.engine.contract import Stats, Sum, Summed
from testbed.retrieval.index.index import Index

_SPOTS = 48


def call(owner: Summed, function: Callable[..., Any], shape: tuple[int, ...], *arguments: Any) -> np.ndarray:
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

    def __init__(self, ranker: Summed) -> None:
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

    owner: Summed
    sum: Sum
    index: Index
    weights: np.ndarray
    reads_distinct: bool
    reads_query_length: bool

    def __call__(self, stats: Stats, shape: tuple[int, ...]) -> np.ndarray:
        return call(self.owner, self.sum.formula, shape, stats)


def weights_seen(owner: Summed, part: Sum, queries: Queries) -> np.ndarray:
    return queries.weights if part.weights is None else call(owner, part.weights, queries.weights.shape, queries)


def inspect(owner: Summed, part: Sum, index: Index, queries: Queries) -> Formula:
    """Try a formula on a sample of the queries' terms and of the documents. Raise if a declaration fails there."""
    weights = weights_seen(owner, part, queries)
    entries, docs, others, tf = _spots(index, queries, weights)
    terms, seen = queries.terms[entries], weights[entries]
    read: set[str] = set()

    def value(
        tf: Any, terms: np.ndarray = terms, docs: np.ndarray = docs, weight: Any = seen, count: int = _SPOTS
    ) -> np.ndarray:
        def noted(name: str, values: np.ndarray) -> np.ndarray:
            read.add(name)
            return values[:count]

        stats = index.stats(
            terms[:count],
            docs[:count],
            tf=(tf + np.zeros(_SPOTS))[:count],
            query_weight=(weight + np.zeros(_SPOTS))[:count],
            distinct=lambda: noted("distinct", index.distinct[docs]),
            query_length=lambda: noted("query_length", queries.lengths[queries.rows[entries]]),
        )
        values = call(owner, part.formula, (count,), stats)
        return np.where(np.isfinite(values), values, np.nan)

    def unmatched(**changes: Any) -> np.ndarray:
        return np.zeros(_SPOTS) if part.no_match == "zero" else value(0, **changes)

    def require(holds: bool, declaration: str, finding: str) -> None:
        if not holds:
            raise PluginError(f"{culprit(owner)} declares {declaration}, but {finding}. Remove the declaration.")

    matched, absent = value(tf), unmatched()
    scale = np.abs(matched) + np.abs(absent)
    if not _close(value(tf, count=1), matched[:1], np.fmax.reduce(scale)):
        advice = "with no mean or maximum over its arrays; the collection's are in stats.mean_length and the like"
        raise PluginError(f"{culprit(owner)} must treat each element on its own, {advice}")
    if part.linear:
        require("query_length" not in read, "linear", "reads query_length")
        tried = np.where(np.arange(_SPOTS) < _SPOTS // 2, seen, 2.5)
        same = all(_close(value(n, weight=tried), tried * value(n, weight=1), 0) for n in (tf, tf * (absent == 0)))
        require(same, "linear", "is not proportional to query_weight")
    if part.no_match == "zero":
        require(_close(value(0), absent, 0), 'no_match = "zero"', "is not 0 at tf = 0")
    if part.no_match == "split":
        first = np.zeros_like(terms)  # the term from which the engine takes the document part
        here, there = value(0, first), value(0, first, others)
        same = _close(absent - unmatched(docs=others), here - there, scale + np.abs(here))
        require(same, 'no_match = "split"', "its value at tf = 0 is not a document part plus a term part")
    if part.ignores_length:
        same = _close(matched - absent, value(tf, docs=others) - unmatched(docs=others), scale)
        require(same, "ignores_length", "what a match adds depends on the document's length")
    return Formula(owner, part, index, weights, "distinct" in read, "query_length" in read)


def _spots(index: Index, queries: Queries, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return query entries, two documents for each, and a count that both could have. The extremes are among them."""
    random, examples = np.random.default_rng(0), index.classes(by_shape=False).examples
    examples = examples[index.lengths[examples] > 0]
    entries, docs = random.integers(len(weights), size=_SPOTS), examples[random.integers(len(examples), size=_SPOTS)]
    entries[:2], docs[:2] = (weights.argmax(), weights.argmin()), (examples[0], examples[-1])
    others = np.roll(docs, -1)
    room = np.minimum(*(index.lengths[some] - index.distinct[some] + 1 for some in (docs, others)))
    counts = np.concatenate([random.integers(1, 5, _SPOTS - 8), 2 ** np.arange(3, 11)])
    return entries, docs, others, np.minimum(np.minimum(room, index.cf[queries.terms[entries]]), counts)


def _close(one: np.ndarray, other: np.ndarray, scale: Any) -> bool:
    """Values that are not finite pass here: they are an error of their own wherever a search meets them."""
    with np.errstate(all="ignore"):
        return not (np.abs(one - other) > 1e-9 * (np.abs(one) + np.abs(other) + scale)).any()
