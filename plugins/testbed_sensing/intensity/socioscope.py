"""Socioscope (Xu, Bhargava, Nowak and Zhu, ECML PKDD 2012), with a penalty whose shape is learnt, which is ours."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from testbed_sensing.intensity import bases, spectrum
from testbed_sensing.intensity.bands import as_map
from testbed_sensing.intensity.bins import Bins, IntensitySensor, Map
from testbed_sensing.intensity.fit import Fit, Penalty, fit, held_out_losses, one_thread
from testbed_sensing.intensity.likelihood import Likelihood

_WEIGHTS = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)


class Socioscope(IntensitySensor):
    """A smooth Poisson intensity, fitted to every post: by coordinates, by profile, or with no place.

    It learns how smooth the map is by borders, by distance and along four directions, with effects that multiply or
    add, and averages the maps by their marginal likelihood.
    """

    weight: float | None = Field(
        default=None, ge=1e-3, le=1e6, description="Weight of the penalty. By default cross-validation chooses it."
    )
    level: float = Field(default=0.95, gt=0, lt=1, description="The chance that a bin's band holds its truth.")

    @one_thread
    def estimate(self, bins: Bins) -> Map:
        likelihood = Likelihood.of(bins)
        likelihoods = [likelihood, replace(likelihood, additive=True)]
        choices = [bases.by_borders(bins.regions), *bases.by_distance(bins.regions)]
        learnt = [spectrum.learn(each, patterns, bins.periods) for patterns in choices for each in likelihoods]
        learnt.sort(key=lambda found: -found.evidence)
        weight = self.weight or _cross_validate(bins, learnt[0].fit)

        chances = np.exp([(found.evidence - learnt[0].evidence) / weight for found in learnt])
        chances = chances[chances > 0.02]
        fits = [_in_full(found.fit, weight) for found in learnt[: len(chances)]]
        return as_map(bins, fits, chances, self.level, weight)


def _cross_validate(bins: Bins, whole: Fit) -> float:
    """Double the weight while held-out authors clearly gain. Bursts of posts pass for detail at weight 1."""
    chosen, losses = 1.0, held_out_losses(bins, whole)
    for weight in _WEIGHTS if len(losses) > 1 else ():
        gains = losses - held_out_losses(bins, whole, weight)
        if gains.mean() <= gains.std(ddof=1) / np.sqrt(len(gains)):
            break
        chosen, losses = weight, losses - gains
    return chosen


def _in_full(rough: Fit, weight: float) -> Fit:
    penalty = Penalty.of(
        rough.penalty.patterns, rough.penalty.periods, rough.penalty.variances, rough.likelihood.hits.sum()
    )
    return fit(rough.likelihood, penalty, rough, weight)
