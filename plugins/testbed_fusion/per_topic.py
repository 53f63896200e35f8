"""Weights that depend on the topic (after Tsagkias, de Rijke and Weerkamp, WSDM 2011; the form is ours).

A run's weight for a topic is its overall weight times 1 + Σ slope·sign, kept above 0. Each sign is standardised by
that run's mean and spread on the training topics, and all runs share the slopes.
"""

from __future__ import annotations

import numpy as np
import pyarrow.compute as pc

import testbed
from testbed.formats import strings, to_numpy
from testbed_fusion.learning import Sample
from testbed_fusion.pool import Pool

SIGNS = ("clarity", "size", "agreement", "peak")
_TOP, _LEAST_FACTOR, _FARTHEST = 20, 0.05, 3.0


class PerTopic(testbed.Parameters):
    """The slope of each sign, and each run's means and spreads of the signs."""

    slopes: dict[str, float]
    means: dict[str, tuple[float, ...]]
    spreads: dict[str, tuple[float, ...]]

    @classmethod
    def learn(cls, lists: testbed.Lists, pool: Pool, sample: Sample, votes: np.ndarray) -> PerTopic:
        """Fit the slopes by the softmax loss, given the sample's votes under the overall weights."""
        raw = signs(lists, pool)
        known = np.ma.masked_invalid(raw)
        means, spreads = known.mean(axis=2).filled(0), known.std(axis=2).filled(0)
        standard, rows = _standardised(raw, means, spreads), sample.run.rows
        features = [votes.sum(axis=0), *((votes * standard[:, sign, rows]).sum(axis=0) for sign in range(len(SIGNS)))]
        first = np.arange(len(features)) == 0
        fitted = testbed.learn_weights(sample.run, np.array(features), sample.grades, first, 0.1, sample.counts)
        return cls(
            slopes=dict(zip(SIGNS, (fitted[1:] / fitted[0]).tolist(), strict=True)),
            means=dict(zip(pool.runs, means.tolist(), strict=True)),
            spreads=dict(zip(pool.runs, spreads.tolist(), strict=True)),
        )

    def factors(self, lists: testbed.Lists, pool: Pool) -> np.ndarray:
        """Return a factor for each run and topic."""
        means, spreads = (np.array([values[name] for name in lists.runs]) for values in (self.means, self.spreads))
        change = np.einsum(
            "s,rst->rt", [self.slopes[sign] for sign in SIGNS], _standardised(signs(lists, pool), means, spreads)
        )
        return np.maximum(1 + change, _LEAST_FACTOR)


def signs(lists: testbed.Lists, pool: Pool) -> np.ndarray:
    """Return each sign of quality, by run, sign and topic; NaN where it is unknown.

    Clarity is the divergence of the query from the collection, and size the log of its number of terms. Agreement is
    how many of the top results the other runs also have at the top; peak, how far the top stands above the rest.
    """
    at_top = pool.table([run.ranks <= _TOP for run in lists.runs.values()], 0)
    support, topics = at_top.sum(axis=0), len(pool.members)
    found = []
    for (name, run), columns in zip(lists.runs.items(), pool.columns, strict=True):
        top, scaled = run.ranks <= _TOP, run.scaled_scores()
        agreement = _means(run.rows[top], support[columns[top]] - 1, topics)
        peak = _means(run.rows[top], scaled[top], topics) - _means(run.rows, scaled, topics)
        found.append([*_of_queries(lists, name), agreement, peak])
    return np.array(found)


def _of_queries(lists: testbed.Lists, name: str) -> np.ndarray:
    topics = lists.runs[name].topics
    found = np.full((2, len(topics)), np.nan)
    if name in lists.queries:
        table = lists.queries[name]
        rows = pc.index_in(table["unit"].cast("large_string"), value_set=strings(topics))
        table, rows = table.filter(rows.is_valid()), to_numpy(rows.drop_null())
        weights, sizes = np.abs(to_numpy(table["weight"])), np.bincount(rows, minlength=len(topics))
        shares = weights / np.bincount(rows, weights)[rows]
        clarity = np.bincount(rows, shares * np.log(shares / to_numpy(table["background"])), len(topics))
        found[:, sizes > 0] = clarity[sizes > 0], np.log(sizes[sizes > 0])
    return found


def _means(rows: np.ndarray, values: np.ndarray, topics: int) -> np.ndarray:
    sizes = np.bincount(rows, minlength=topics)
    return np.divide(np.bincount(rows, values, topics), sizes, out=np.full(topics, np.nan), where=sizes > 0)


def _standardised(raw: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    standard = (raw - means[..., None]) / np.where(spreads > 1e-9, spreads, np.inf)[..., None]
    return np.nan_to_num(standard).clip(-_FARTHEST, _FARTHEST)
