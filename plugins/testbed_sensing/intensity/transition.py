"""The transition matrix P, from source bins to detector bins (Xu, Bhargava, Nowak and Zhu, ECML PKDD 2012).

Source bins are an array of regions by local hours. Detector bins are an array with a column for each hour: a row for
each region by coordinates, then a row for each region by profile, then one row for placeless posts, by UTC hour.
P is never built. It is two diagonals and a term of rank 24, which goes through the UTC hour.
On a map by day or week, read those periods for hours.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from testbed_sensing.intensity.clocks import Links

_USUAL_ERROR_RATE = 0.1  # counts as two posts' evidence
_NEAR = 0.2  # of the map's root-mean-square radius: about 270 km for the states
_lgamma = np.vectorize(math.lgamma)


def kinds(detectors: np.ndarray) -> list[np.ndarray]:
    """Split detector bins into those by coordinates, those by profile and the placeless row."""
    regions = len(detectors) // 2
    return [detectors[:regions], detectors[regions : 2 * regions], detectors[2 * regions :]]


@dataclass(frozen=True)
class ProfileErrors:
    """With chance `rate`, a profile names a region drawn from `named`, wherever its post is from."""

    rate: float
    named: np.ndarray
    pairs: int = 0

    @classmethod
    def learn(
        cls, actual: np.ndarray, declared: np.ndarray, weights: np.ndarray, profiles: np.ndarray, centres: np.ndarray
    ) -> ProfileErrors:
        """Learn from the regions of posts that have both places. `profiles` counts all profiles in each region.

        Only far errors count, against the chance that a random region is far. A commuter's profile is wrong, but on a
        smooth map it does no harm, and to undo it as if it were random would overstate every contrast.
        """
        near = _NEAR**2 * centres.var(axis=0).sum()

        def far(here: np.ndarray, there: np.ndarray) -> np.ndarray:
            return np.sum((here - there) ** 2, axis=-1) > near

        astray = far(centres[actual], centres[declared])
        wrong = np.bincount(declared[astray], weights[astray], len(profiles))
        named = _shrink(wrong, (profiles + 1) / (profiles + 1).sum())
        homes, home_of = np.unique(actual, return_inverse=True)
        visible = np.bincount(home_of, weights) @ [named @ far(centres[home], centres) for home in homes]
        return cls(min((wrong.sum() + 2 * _USUAL_ERROR_RATE) / (visible + 2), 0.99), named, len(actual))


def _shrink(counts: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return the posterior mean of shares, under Dirichlet priors that centre between `usual` and equal shares."""
    priors = [
        strength * (even / len(usual) + (1 - even) * usual)
        for even, strength in itertools.product((0, 0.25, 0.5, 0.75, 1), (30, 300, 3e3, 3e4))
    ]
    evidence = np.array(
        [
            np.sum(_lgamma(prior + counts) - _lgamma(prior))
            + _lgamma(prior.sum())
            - _lgamma(prior.sum() + counts.sum())
            for prior in priors
        ]
    )
    means = [(prior + counts) / (prior + counts).sum() for prior in priors]
    return np.average(means, axis=0, weights=np.exp(evidence - evidence.max()))


@dataclass(frozen=True)
class Transition:
    """P. `rates` are the shares of the three kinds of post; `to_utc` is as `Clocks.to_utc` gives it."""

    rates: np.ndarray
    errors: ProfileErrors
    to_utc: Links

    def __call__(self, sources: np.ndarray) -> np.ndarray:
        """Return P times the source bins: the expected counts in the detector bins."""
        utc = self.to_utc.gather(sources)
        profiles = (1 - self.errors.rate) * sources + self._strays()[:, None] * self.to_utc.scatter(utc)
        return np.vstack([self.rates[0] * sources, self.rates[1] * profiles, self.rates[2] * utc])

    def transposed(self, detectors: np.ndarray) -> np.ndarray:
        """Return Pᵀ times the detector bins."""
        coordinates, profiles, placeless = (
            rate * part for rate, part in zip(self.rates, kinds(detectors), strict=True)
        )
        utc = placeless[0] + self.to_utc.gather(self._strays()[:, None] * profiles)
        return coordinates + (1 - self.errors.rate) * profiles + self.to_utc.scatter(utc)

    def activity(self, posts: np.ndarray) -> np.ndarray:
        """Return the g for which P·g best explains the posts, as each region's size times a daily rhythm, by EM."""
        coordinates, profiles, _ = kinds(posts)
        sizes, rhythm = (coordinates + profiles).sum(axis=1) + 0.5, np.full(posts.shape[1], 1 / posts.shape[1])
        for _step in range(50):
            sources = np.outer(sizes, rhythm)
            sources *= self.transposed(posts / np.maximum(self(sources), 1e-300))
            sizes, rhythm = sources.sum(axis=1) + 0.5, sources.sum(axis=0) + 0.5
            rhythm /= rhythm.sum()
        return np.outer(sizes, rhythm)

    def mixture(self, activity: np.ndarray) -> Mixture:
        """Return where each detector bin's posts came from, given the activity of the source bins."""
        utc, strays = self.to_utc.gather(activity), self._strays()[:, None]
        own = (1 - self.errors.rate) * activity
        total = own + strays * self.to_utc.scatter(utc)
        return Mixture(own / total, self.to_utc.scaled(strays / total, utc), self.to_utc.scaled(activity, 1 / utc))

    def _strays(self) -> np.ndarray:
        return self.errors.rate * self.errors.named


@dataclass(frozen=True)
class Mixture:
    """The map from f to P(f·g) / P(g): each detector bin's mean of f over the sources of its posts.

    `by_utc` weighs the source bins into a mean for each UTC hour. A profile bin takes the share
    `own` from its own source bin, and the shares `strays` from those means.
    """

    own: np.ndarray
    strays: Links
    by_utc: Links

    def __call__(self, values: np.ndarray) -> np.ndarray:
        utc = self.by_utc.gather(values)
        return np.concatenate([values, self.own * values + self.strays.scatter(utc), utc[None]])

    def transposed(self, detectors: np.ndarray) -> np.ndarray:
        coordinates, profiles, placeless = kinds(detectors)
        return coordinates + self.own * profiles + self.by_utc.scatter(placeless[0] + self.strays.gather(profiles))
