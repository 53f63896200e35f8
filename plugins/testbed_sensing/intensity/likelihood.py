"""The likelihood of θ, the log of hits per other post in each source bin.

Hits and other posts are Poisson counts with means P(f·g) and P(g). Given their sum in a detector bin, the hits are
binomial with odds P(f·g) / P(g). That leaves g only the job of weighing the sources of a bin, and carries the noise of
a small population sample into the fit. With many other posts it is the Poisson likelihood of the hits.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from testbed_sensing.intensity.bins import Bins
from testbed_sensing.intensity.clocks import Links
from testbed_sensing.intensity.transition import Mixture, kinds

_BEND = 4.0
_FAR_OUT = 5.0


@dataclass(frozen=True)
class Information:
    """Fisher information over the source bins: diag(`own`) + L·Rᵀ + R·Lᵀ + R·`among`·Rᵀ, for `left` and `right`."""

    own: np.ndarray
    left: Links
    right: Links
    among: np.ndarray


@dataclass(frozen=True)
class Likelihood:
    """Rates are relative to `level`, the overall odds. `odds` are those of each row's kind of post.

    Counts are divided by their `dispersion`. Effects multiply, as θ is the log of the rate. If `additive`, θ is the
    rate less 1, but for a bend that keeps the rate positive.
    """

    mixture: Mixture
    hits: np.ndarray
    posts: np.ndarray
    level: float
    odds: np.ndarray
    dispersion: np.ndarray
    additive: bool = False

    @classmethod
    def of(cls, bins: Bins) -> Likelihood:
        """Hits may have a place more or less often than other posts do, so each kind of post has odds of its own."""
        dispersion = _dispersion(bins)
        hits, others = bins.hits.sum(axis=0) / dispersion, bins.others.sum(axis=0) / dispersion
        level = (hits.sum() + 0.5) / (others.sum() + 0.5)
        odds = [
            np.full((len(found), 1), (found.sum() + 1) / (rest.sum() + 1 / level))
            for found, rest in zip(kinds(hits), kinds(others), strict=True)
        ]
        return cls(bins.mixture, hits, hits + others, level, np.vstack(odds), dispersion)

    def on(self, bins: Bins, parts: Sequence[int]) -> Likelihood:
        """Return the likelihood of some parts of the counts."""
        hits, others = (counts[list(parts)].sum(axis=0) / self.dispersion for counts in (bins.hits, bins.others))
        return replace(self, hits=hits, posts=hits + others)

    def rates(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rates, and their derivatives in θ."""
        if not self.additive:
            rates = np.exp(theta)
            return rates, rates
        sharpened = np.maximum(_BEND * (1 + theta), -100)
        rates = np.logaddexp(0, sharpened)
        return rates / _BEND, np.exp(sharpened - rates)

    def theta(self, rates: np.ndarray) -> np.ndarray:
        """Return the θ that gives these rates."""
        return rates + np.log(-np.expm1(-_BEND * rates)) / _BEND - 1 if self.additive else np.log(rates)

    def loss(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log-likelihood and its gradient."""
        rates, slopes = self.rates(theta)
        mixed = self.mixture(rates)
        odds = self.odds * mixed
        value = np.sum(self.posts * np.log1p(odds) - self.hits * np.log(odds))
        return float(value), slopes * self.mixture.transposed((self.posts * odds / (1 + odds) - self.hits) / mixed)

    def information(self, theta: np.ndarray) -> Information:
        """Return the expected Hessian of the loss."""
        (rates, slopes), mixture = self.rates(theta), self.mixture
        mixed = mixture(rates)
        odds = self.odds * mixed
        coordinates, profiles, placeless = kinds(self.posts * odds / ((1 + odds) * mixed) ** 2)
        return Information(
            slopes**2 * (coordinates + profiles * mixture.own**2),
            mixture.strays.scaled(slopes * profiles * mixture.own),
            mixture.by_utc.scaled(slopes),
            np.diag(placeless[0]) + mixture.strays.gram(profiles),
        )


def _dispersion(bins: Bins) -> np.ndarray:
    """Return, for each detector row, how many hits tell as much as one independent hit: more if authors post in bursts.

    The parts hold different authors, so their shares of hits in a row differ by chance alone. The dispersion is the
    variance between them over the binomial one, pooled over the located rows, or 1 if that is within two standard
    errors of 1. A row that stands far out, as where a bot posts, keeps its own.
    """
    hits = bins.hits.sum(axis=2)
    posts = hits + bins.others.sum(axis=2)
    totals = np.maximum(posts.sum(axis=0), 1)
    share = hits.sum(axis=0) / totals
    seen, due = np.sum((hits - posts * share) ** 2, axis=0), posts * share * (1 - share) * (1 - posts / totals)
    ratios = seen / np.maximum(due.sum(axis=0), 1)
    if not due[:, :-1].any():
        return np.ones((len(ratios), 1))
    usual = np.quantile(ratios[:-1], 0.5, weights=np.sqrt(due.sum(axis=0)[:-1]), method="inverted_cdf")
    stands_out = ratios > _FAR_OUT * max(usual, 1)
    rows = np.flatnonzero(~stands_out[:-1])
    pooled, error = np.array([seen[rows].sum(), np.sqrt(2 * np.sum(due[:, rows] ** 2))]) / due[:, rows].sum()
    return np.where(stands_out, ratios, pooled if pooled > 1 + 2 * error else 1.0)[:, None]
