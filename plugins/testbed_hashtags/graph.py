"""The graph of similar tags: which pairs to compare, and its communities."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from testbed_hashtags.matrices import best_columns, marks, members, renumbered, rows_of, strongest

_FEATURES_OF_A_TAG = 16
_TAGS_OF_A_FEATURE = 16
_CANDIDATES = 16
_ROWS_AT_ONCE = 4096
_ROUNDS = 20


def likely_pairs(profiles: Iterable[csr_array], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of rows that share strong features in any profile, each once, with the lower row first.

    A row names a fixed number of others, so the work grows with the number of rows and not with its square.
    """
    found = csr_array((count, count), dtype=np.float32)
    for profile in profiles:
        asked = strongest(profile, _FEATURES_OF_A_TAG)
        holders = strongest(profile.T.tocsr(), _TAGS_OF_A_FEATURE)
        blocks = (asked[start : start + _ROWS_AT_ONCE] @ holders for start in range(0, count, _ROWS_AT_ONCE))
        found = found + vstack([strongest(block, _CANDIDATES) for block in blocks], format="csr")
    found = (found + found.T).tocsr().sorted_indices()
    first, second = rows_of(found), found.indices
    return first[first < second], second[first < second]


def symmetric(first: np.ndarray, second: np.ndarray, weights: np.ndarray, count: int) -> csr_array:
    """Return the undirected graph of the pairs whose weight is above 0."""
    keep = weights > 0
    half = csr_array((weights[keep].astype(np.float32), (first[keep], second[keep])), (count, count))
    return (half + half.T).tocsr()


def components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    """Return a label for each node, the same for nodes that the pairs connect."""
    return connected_components(marks(first, second, (count, count)), directed=False)[1]


def mutual_best(graph: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of nodes of which each is the other's strongest neighbour, with the lower node first."""
    best = best_columns(graph)[0]
    nodes = np.arange(len(best))
    first = np.flatnonzero((best > nodes) & (best[best] == nodes))
    return first, best[first]


def cliques(graph: csr_array) -> np.ndarray:
    """Return the first node of each node's group. Every two nodes of a group point to each other, so no chain forms."""
    edges = (graph > 0).multiply(graph.T > 0).tocsr().sorted_indices()
    leaders = np.arange(graph.shape[0])
    for node in np.flatnonzero(np.diff(edges.indptr)).tolist():
        if leaders[node] != node:
            continue
        neighbours = _neighbours(edges, node)
        free = {other for other in neighbours if other > node and leaders[other] == other}
        while free:
            leaders[joined := min(free)] = node
            free &= _neighbours(edges, joined) - {joined}
    return leaders


def _neighbours(graph: csr_array, node: int) -> set[int]:
    return set(graph.indices[graph.indptr[node] : graph.indptr[node + 1]].tolist())


def communities(graph: csr_array, neighbours: int, random: np.random.Generator) -> np.ndarray:
    """Propagate labels (Raghavan, Albert and Kumara 2007) along each node's strongest edges.

    Unlike modularity, this has no resolution that moves with the size of the graph. Half of the nodes move in a round,
    so that two neighbours do not swap labels for ever.
    """
    nearest = strongest(graph, neighbours)
    edges = nearest + nearest.T
    labels = np.arange(graph.shape[0])
    for _ in range(_ROUNDS):
        favoured = best_columns((edges @ members(labels).T).tocsr())[0]
        labels = np.where((random.random(len(labels)) < 0.5) & (favoured >= 0), favoured, labels)
    return renumbered(labels)
