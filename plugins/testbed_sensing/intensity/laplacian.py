"""Socioscope with the published penalty (Xu, Bhargava, Nowak and Zhu, ECML PKDD 2012)."""

import functools

import numpy as np
from pydantic import Field

from testbed_sensing.intensity import bases
from testbed_sensing.intensity.bands import as_map
from testbed_sensing.intensity.bins import Bins, IntensitySensor, Map
from testbed_sensing.intensity.fit import LEVEL_VARIANCE, Fit, Penalty, fit, held_out_losses, one_thread
from testbed_sensing.intensity.likelihood import Likelihood

_GRID = 3.0 ** np.arange(-2, 8)
_START = 3
_COEFFICIENTS_IN_SEARCH = 400


class Laplacian(IntensitySensor):
    """A Poisson intensity whose log is penalised for its squared differences between neighbouring regions and hours."""

    space: float | None = Field(
        default=None, ge=1e-3, le=1e6, description="Weight across borders. By default cross-validation chooses it."
    )
    time: float | None = Field(
        default=None, ge=1e-3, le=1e6, description="Weight between hours. By default cross-validation chooses it."
    )
    level: float = Field(default=0.95, gt=0, lt=1, description="The chance that a bin's band holds its truth.")

    @one_thread
    def estimate(self, bins: Bins) -> Map:
        likelihood = Likelihood.of(bins)
        patterns, variances = bases.by_borders(bins.regions), _variances(bins, *self._weights(bins, likelihood))
        found = fit(likelihood, Penalty.of(patterns, bins.periods, variances, np.inf))
        return as_map(bins, [found], np.ones(1), self.level)

    def _weights(self, bins: Bins, likelihood: Likelihood) -> tuple[float, float]:
        """Walk the grid of the weights that were not given, down to the least held-out loss."""
        fits: list[Fit] = []

        def weights(cell: tuple[int, int]) -> tuple[float, float]:
            return self.space or _GRID[cell[0]], self.time or _GRID[cell[1]]

        @functools.cache
        def loss(space: float, time: float) -> float:
            variances = _variances(bins, space, time)
            penalty = Penalty.of(
                bases.by_borders(bins.regions), bins.periods, variances, np.inf, _COEFFICIENTS_IN_SEARCH
            )
            fits[:] = [fit(likelihood, penalty, next(iter(fits), None))]
            return held_out_losses(bins, fits[0]).sum()

        here = (_START, _START)
        while not (self.space and self.time):
            near = [(here[0] + across, here[1] + along) for across, along in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))]
            best = min(
                (cell for cell in near if 0 <= min(cell) <= max(cell) < len(_GRID)), key=lambda c: loss(*weights(c))
            )
            if best == here:
                break
            here = best
        return weights(here)


def _variances(bins: Bins, space: float, time: float) -> np.ndarray:
    """Return the variances under which the penalty is ½ θᵀLθ."""
    roughness = space * bases.by_borders(bins.regions).roughness[:, None] + time * bins.periods.roughness
    precisions = len(bins.regions) * len(bins.periods) * roughness
    precisions[0, 0] = 1 / LEVEL_VARIANCE
    return 1 / precisions
