"""The base class of translators."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import testbed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from testbed_hashtags.stream import Stream


@dataclass(frozen=True)
class Grouping:
    """What a translator found. Tags are positions in `Stream.tags`."""

    clusters: np.ndarray
    """A whole number for each tag. Tags with the same number are one topic."""
    translations: csr_array
    """Tags by tags: a score above 0 where the column's tag is offered as a translation of the row's.

    A trending list counts tags as one only if each is offered for all the others.
    """

    @property
    def leaders(self) -> np.ndarray:
        """For each tag, the most used tag of its cluster, which gives the cluster its name."""
        _, first, cluster = np.unique(self.clusters, return_index=True, return_inverse=True)
        return first[cluster]

    def translations_of(self, tag: int) -> list[tuple[int, float]]:
        """Return a tag's translations and their scores, best first."""
        part = slice(*self.translations.indptr[tag : tag + 2])
        found = zip(self.translations.indices[part].tolist(), self.translations.data[part].tolist(), strict=True)
        return sorted(found, key=lambda entry: (-entry[1], entry[0]))


class Translator(testbed.Method):
    """Clusters hashtags into topics, and finds the tags that name the same thing."""

    kind: ClassVar[str] = "translator"

    @abstractmethod
    def group(self, stream: Stream, seed: int) -> Grouping:
        """Return the clusters and translations of `stream.tags`."""

    def checked_group(self, stream: Stream, seed: int = 0) -> Grouping:
        """Call `group`, and name the translator if it raises or returns something unusable."""
        if not stream.tags:
            return Grouping(np.zeros(0, np.int64), stream.tagged[:, :0])
        with testbed.blame(self):
            found, count = self.group(stream, seed), len(stream.tags)
            clusters, translations = np.asarray(found.clusters), found.translations.tocsr()
        if clusters.shape != (count,) or clusters.dtype.kind not in "iu":
            raise testbed.PluginError(f"the {self} must give a whole number as the cluster of each of {count} tags")
        if translations.shape != (count, count) or not np.isfinite(translations.data).all():
            raise testbed.PluginError(f"the {self} must give finite translation scores, {count} tags by {count}")
        return Grouping(np.unique(clusters, return_inverse=True)[1], translations)
