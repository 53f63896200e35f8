"""The part of a collection that a document comes from, going by the letters that start its id (ours)."""

import numpy as np
import pyarrow.compute as pc

import testbed
from testbed.formats import to_numpy

_TOP, _LEAST_SHARE = 100, 0.01


def by_source(run: testbed.Run, values: dict[str, float]) -> np.ndarray:
    """Return the value of each entry's source, or 0."""
    names, sources = _sources_of(run)
    return np.array([values.get(name, 0.0) for name in names])[sources]


def _sources_of(run: testbed.Run) -> tuple[list[str], np.ndarray]:
    """Return the sources' names, and the source of each entry."""
    letters = pc.struct_field(pc.extract_regex(run.ids, r"^(?P<source>[A-Za-z]*)"), "source")
    encoded = pc.dictionary_encode(letters)
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)[run.docs]


def merits_of_sources(run: testbed.Run, relevant: np.ndarray) -> dict[str, float]:
    """Return the log of how much more often each common source is relevant at the top than its ranks would suggest.

    Each topic's relevant documents count 1 together, and both sides of the ratio start from 1.
    """
    names, sources = _sources_of(run)
    top = run.ranks <= _TOP
    gains = (relevant / np.maximum(np.bincount(run.rows, relevant), 1)[run.rows])[top]
    places, sources = run.ranks[top] - 1, sources[top]
    expected = (np.bincount(places, gains) / np.bincount(places))[places]
    merits = np.log((np.bincount(sources, gains) + 1) / (np.bincount(sources, expected) + 1))
    common = np.flatnonzero(np.bincount(sources) >= _LEAST_SHARE * len(sources))
    return {names[source]: round(float(merits[source]), 6) for source in common}
