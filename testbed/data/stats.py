"""The statistics that a formula reads."""

from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.data.arrays import frozen


class Stats:
    """What a formula sees: read-only float64 arrays that broadcast against each other, and the collection's totals.

    Their shapes vary from call to call, so a formula treats each element on its own. An empty document has the `length`
    and `distinct` 0. To try a formula by hand, make one by keywords; a function is called when it is first read.
    """

    tf: np.ndarray
    """How often the term occurs in the document."""
    length: np.ndarray
    """The number of tokens in the document."""
    distinct: np.ndarray
    """The number of different terms in the document."""
    background: np.ndarray
    """The term's share of the collection's tokens."""
    df: np.ndarray
    """The number of documents that have the term."""
    cf: np.ndarray
    """How often the term occurs in the collection."""
    query_weight: np.ndarray
    """The term's weight in the query: its count, for plain text."""
    query_length: np.ndarray
    """The sum of the query's weights."""
    documents: int
    """The number of documents in the collection."""
    tokens: int
    """The sum of their lengths."""
    vocabulary: int
    """The number of different terms in the collection."""
    mean_length: float
    """The number of tokens in the average document."""

    def __init__(self, **values: Any) -> None:
        self._values = values

    def replace(self, **values: Any) -> "Stats":
        """Return a copy in which some values differ."""
        return Stats(**{**self._values, **values})

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or name not in self._values:
                raise AttributeError(f"stats.{name} is not available here", name=name, obj=self)
            value = self._values[name]() if callable(self._values[name]) else self._values[name]
            self._values[name] = frozen(value) if isinstance(value, np.ndarray) else value
            return self._values[name]
