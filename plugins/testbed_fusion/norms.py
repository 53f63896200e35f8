"""Normalising scores within each topic (Lee, SIGIR 1997; Montague and Aslam, CIKM 2001)."""

from typing import Literal

import numpy as np

import testbed

Norm = Literal["min-max", "max", "sum", "z-score", "rank", "none"]


def normalised(name: str, run: testbed.Run, norm: Norm) -> np.ndarray:
    """Return the scores of the run called `name`."""
    scores, rows = run.scores, run.rows

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows, values)[rows]

    match norm:
        case "min-max":
            return run.scaled_scores()
        case "max":
            if (scores < 0).any():
                raise testbed.Error(f'{name} has negative scores, so norm = "max" would reverse it. Use "min-max".')
            top = scores[run.offsets[rows]]
            return np.divide(scores, top, out=np.ones(len(scores)), where=top > 0)
        case "sum":
            scaled = run.scaled_scores()
            return scaled / total(scaled)
        case "z-score":
            scaled = run.scaled_scores()
            deviations = scaled - total(scaled) / run.sizes[rows]
            spread = np.sqrt(total(deviations**2) / run.sizes[rows])
            return np.divide(deviations, spread, out=np.zeros(len(scores)), where=spread > 0)
        case "rank":
            return 1 - (run.ranks - 1) / run.sizes[rows]
    return scores
