"""Patterns over regions, from smooth to rough, in which a smoothness penalty is diagonal."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg

from testbed_sensing.intensity.regions import Regions

MAX_PATTERNS = 400
_STRETCH = 4.0


@dataclass(frozen=True, eq=False)
class Patterns:
    """Orthogonal columns over the regions, each with mean square 1, by rising `roughness`. The first is constant."""

    columns: np.ndarray
    roughness: np.ndarray

    @classmethod
    def after_constant(cls, vectors: np.ndarray, roughness: np.ndarray) -> Patterns:
        size = len(vectors)
        return cls(np.column_stack([np.ones(size), np.sqrt(size) * vectors]), np.concatenate([[0], roughness]))


@functools.lru_cache(maxsize=2)
def by_borders(regions: Regions) -> Patterns:
    """Return the eigenvectors of the Laplacian of neighbouring regions. Islands are joined to their nearest land."""
    laplacian = scipy.sparse.csgraph.laplacian(_connected(regions))
    if len(regions) <= 2 * MAX_PATTERNS:
        values, vectors = np.linalg.eigh(laplacian.toarray())
    else:
        start = np.random.default_rng(0).normal(size=len(regions))
        values, vectors = scipy.sparse.linalg.eigsh(laplacian.tocsc(), MAX_PATTERNS, sigma=-1e-3, v0=start)
    order = np.argsort(values)[1:MAX_PATTERNS]
    return Patterns.after_constant(vectors[:, order], values[order])


def _connected(regions: Regions) -> scipy.sparse.csr_array:
    pairs = regions.neighbours
    while True:
        graph = scipy.sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(regions),) * 2)
        pieces, piece = scipy.sparse.csgraph.connected_components(graph, directed=False)
        if pieces == 1:
            return ((graph + graph.T) > 0).astype(float)
        bridges = []
        for island in np.argsort(np.bincount(piece), kind="stable")[:-1]:
            inside, outside = np.flatnonzero(piece == island), np.flatnonzero(piece != island)
            closeness = regions.centres[inside] @ regions.centres[outside].T
            here, there = np.unravel_index(closeness.argmax(), closeness.shape)
            bridges.append((inside[here], outside[there]))
        pairs = np.vstack([pairs, bridges])


@functools.lru_cache(maxsize=2)
def by_distance(regions: Regions) -> list[Patterns]:
    """Return patterns that are smooth in distance: alike in all directions, then in stripes along each of four."""
    places = [regions.centres]
    for angle in np.radians([0, 45, 90, 135]):
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        places.append(regions.plane @ turn / [1, _STRETCH])
    return [_matern_patterns(points) for points in places]


def _matern_patterns(points: np.ndarray) -> Patterns:
    """Return the eigenvectors of a Matérn 3/2 kernel as wide as the map, by Nyström's method on a large map."""
    points = (points - points.mean(axis=0)) / (2 * np.sqrt(points.var(axis=0).sum()) + 1e-12)
    chosen = np.random.default_rng(0).permutation(len(points))[:MAX_PATTERNS]
    distance = np.sqrt(3 * sum((axis[:, None] - axis[chosen]) ** 2 for axis in points.T))
    kernel = (1 + distance) * np.exp(-distance)
    root = np.linalg.cholesky(kernel[chosen] + 1e-10 * np.eye(len(chosen)))
    features = scipy.linalg.solve_triangular(root, kernel.T, lower=True).T
    vectors, sizes, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    kept = np.flatnonzero(sizes > 1e-7)[: len(chosen) - 1]
    return Patterns.after_constant(vectors[:, kept], sizes[kept] ** -0.8)  # in a plane, a squared frequency
