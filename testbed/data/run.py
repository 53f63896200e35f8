"""Rankings, held in arrays."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.data.arrays import frozen, offsets_of, one_piece, positions, ranges, strings, to_arrow, to_numpy
from testbed.data.topic import match_topics

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Run(Mapping[str, dict[str, float]]):
    """A ranking for each topic. `run[topic]` maps document ids to scores, best first.

    Topic `i` has the entries `offsets[i]:offsets[i + 1]` of `docs` and `scores`. `docs` are positions in `ids`, which
    is sorted descending; so the one order, score descending and then id descending, is score descending and then
    position ascending. A topic may have no entries.
    """

    topics: tuple[str, ...]
    """The topics' ids."""
    offsets: np.ndarray
    """Where each topic's entries start, and where the last one's end."""
    docs: np.ndarray
    """For each entry, its document. In a run from a `Request`, that is the corpus's and the index's number."""
    scores: np.ndarray
    """For each entry, its score."""
    ids: pa.LargeStringArray
    """The ids of the documents that `docs` can refer to."""

    def __post_init__(self) -> None:
        for name in ("offsets", "docs", "scores"):  # systems and folds share them
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @classmethod
    def ranked(
        cls, topics: Sequence[str], rows: np.ndarray, docs: np.ndarray, scores: np.ndarray, ids: pa.Array
    ) -> Run:
        """Put entries in order. `rows` are positions in `topics`, and `docs` in `ids`, which is sorted descending."""
        scores = np.asarray(scores, np.float64)
        if not np.isfinite(scores).all():
            bad = int(np.argmin(np.isfinite(scores)))
            place = f"topic {topics[rows[bad]]!r}, document {ids[int(docs[bad])].as_py()!r}"
            raise InputError(f"{place} has the score {scores[bad]}; scores must be finite")
        if (rows[1:] < rows[:-1]).any():
            by_topic = np.argsort(rows, kind="stable")
            docs, scores = docs[by_topic], scores[by_topic]
        offsets = offsets_of(np.bincount(rows, minlength=len(topics)))
        order = _order_within(offsets, docs, scores)
        return cls(tuple(topics), offsets, docs[order].astype(np.int32), scores[order].copy(), ids)

    @classmethod
    def from_columns(cls, topics: Any, docs: Any, scores: np.ndarray) -> Run:
        """Make a run from Arrow columns of topic ids and document ids, in any order, with no pair twice."""
        names, rows = _encoded(topics)
        distinct, codes = _encoded(docs)
        ids, position = _sorted_ids(distinct)
        return cls.ranked(names.to_pylist(), rows, position[codes], scores, ids)

    @classmethod
    def from_dict(cls, rankings: Mapping[Any, Mapping[Any, float]]) -> Run:
        """Make a run from topic to document to score."""
        topics = [str(topic) for topic in rankings]
        rows = np.repeat(np.arange(len(topics), dtype=np.int32), [len(ranking) for ranking in rankings.values()])
        docs = strings([str(doc) for ranking in rankings.values() for doc in ranking])
        scores = np.array([score for ranking in rankings.values() for score in ranking.values()], np.float64)
        return cls.from_columns(pa.DictionaryArray.from_arrays(to_arrow(rows), strings(topics)), docs, scores)

    @classmethod
    def from_table(cls, table: pa.Table) -> Run:
        """Make a run from the columns `unit`, `doc` and `score`."""
        return cls.from_columns(table["unit"], table["doc"], to_numpy(table["score"]))

    def to_table(self) -> pa.Table:
        """Return the columns `unit`, `doc` and `score`."""
        unit = pa.DictionaryArray.from_arrays(to_arrow(self.rows), strings(self.topics), safe=False)
        doc = pa.DictionaryArray.from_arrays(to_arrow(self.docs), self.ids, safe=False)
        return pa.Table.from_arrays([unit, doc, to_arrow(self.scores)], ["unit", "doc", "score"])

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Return the dictionaries that ranx and ir-measures take."""
        return dict(self)

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas frame with PyTerrier's columns, whose ranks start at 0."""
        import pandas as pd

        topics, docs = np.array(self.topics, object)[self.rows], self.ids.take(to_arrow(self.docs)).to_pylist()
        return pd.DataFrame({"qid": topics, "docno": docs, "score": self.scores, "rank": self.ranks - 1})

    @property
    def sizes(self) -> np.ndarray:
        """The number of entries of each topic."""
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> np.ndarray:
        """For each entry, the position of its topic."""
        return np.repeat(np.arange(len(self.topics), dtype=np.int32), self.sizes)

    @property
    def ranks(self) -> np.ndarray:
        """For each entry, its rank, from 1."""
        return np.arange(1, len(self.docs) + 1) - np.repeat(self.offsets[:-1], self.sizes)

    def rescored(self, scores: np.ndarray) -> Run:
        """Return the same entries, ordered by a new score for each. `scores` follows the present order."""
        return Run.ranked(self.topics, self.rows, self.docs, scores, self.ids)

    def entries_in(self, other: Run) -> np.ndarray:
        """Return where each entry stands in another run, so that `other.scores[...]` follows this run's order.

        `other` has the same `topics` and `ids`, and each of these entries, as when `Request.search` scores candidates.
        """
        if other.topics != self.topics or not (other.ids is self.ids or other.ids.equals(self.ids)):
            raise ValueError("the two runs have different topics or ids; formats.align gives them the same")
        found = positions(to_arrow(entry_keys(self)), to_arrow(entry_keys(other)))
        if lacking := int((found < 0).sum()):
            raise ValueError(f"the other run lacks {lacking:,} of this one's {len(found):,} entries")
        return found

    def where(self, keep: np.ndarray) -> Run:
        """Return the entries for which `keep` is true."""
        offsets = offsets_of(keep)[self.offsets]
        return replace(self, offsets=offsets, docs=self.docs[keep], scores=self.scores[keep])

    def cut(self, depth: int | np.ndarray) -> Run:
        """Return the top of each ranking: one depth for all topics, or one for each."""
        sizes = np.minimum(self.sizes, min(depth, len(self.docs)) if isinstance(depth, int) else depth)
        return self if sizes.sum() == len(self.docs) else self._gather(self.topics, self.offsets[:-1], sizes)

    def select(self, topics: Sequence[str]) -> Run:
        """Return these topics, in this order. One that the run lacks has no entries."""
        if tuple(topics) == self.topics:
            return self
        rows = np.array([self._row_of.get(topic, len(self.topics)) for topic in topics], np.int64)
        return self._gather(topics, self.offsets[rows], np.append(self.sizes, 0)[rows])

    def spelled_as(self, reference: Sequence[str]) -> Run:
        """Return the run with its topics spelled as in `reference`, where they are the same TREC topics."""
        names = match_topics(self.topics, reference) if self.topics else {}
        return replace(self, topics=tuple(names.get(topic, topic) for topic in self.topics))

    def scaled_scores(self) -> np.ndarray:
        """Return the scores, scaled to run from 0 to 1 within each topic. Equal scores throughout scale to 1."""
        sizes = self.sizes[filled := self.sizes > 0]
        low, high = self.scores[self.offsets[1:][filled] - 1], self.scores[self.offsets[:-1][filled]]
        scaled = (self.scores - np.repeat(low, sizes)) / np.repeat(np.where(high > low, high - low, 1), sizes)
        scaled[np.repeat(high <= low, sizes)] = 1
        return scaled

    def _gather(self, topics: Sequence[str], starts: np.ndarray, sizes: np.ndarray) -> Run:
        entries = ranges(starts, sizes)
        return Run(tuple(topics), offsets_of(sizes), self.docs[entries], self.scores[entries], self.ids)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {topic: row for row, topic in enumerate(self.topics)}

    def __getitem__(self, topic: str) -> dict[str, float]:
        row = self._row_of[topic]
        entries = slice(self.offsets[row], self.offsets[row + 1])
        docs = self.ids.take(to_arrow(self.docs[entries])).to_pylist()
        return dict(zip(docs, self.scores[entries].tolist(), strict=True))

    def __contains__(self, topic: object) -> bool:
        return topic in self._row_of

    def __iter__(self) -> Iterator[str]:
        return iter(self.topics)

    def __len__(self) -> int:
        return len(self.topics)

    def __repr__(self) -> str:
        return f"<Run of {len(self.topics):,} topics and {len(self.docs):,} results>"


def checked(answer: Run | Mapping[Any, Mapping[Any, float]], topics: Sequence[str]) -> Run:
    """Return a plugin's rankings of some of `topics` as a run. Raise `InputError` if they are no rankings."""
    run = answer if isinstance(answer, Run) else Run.from_dict(answer)
    if strangers := set(run.topics).difference(topics):
        raise InputError(f"it gave results for {min(strangers)!r}, which is not among the topics that were asked")
    if len(run.docs) and not 0 <= run.docs.min() <= run.docs.max() < len(run.ids):
        raise InputError("it gave a document number that is no position in `ids`")
    keys = np.sort(entry_keys(run))
    if len(twice := keys[1:][keys[1:] == keys[:-1]]):
        row, doc = divmod(int(twice[0]), 1 << 32)
        raise InputError(f"it gave topic {run.topics[row]!r} the document {run.ids[doc].as_py()!r} twice")
    return run


def entry_keys(run: Run) -> np.ndarray:
    """Return a number for each entry that stands for its topic and document."""
    return (run.rows.astype(np.int64) << 32) | run.docs


def concatenate(runs: Sequence[Run]) -> Run:
    """Join runs that have the same `ids` and different topics."""
    sizes, docs, scores = map(np.concatenate, zip(*((run.sizes, run.docs, run.scores) for run in runs), strict=True))
    return Run(tuple(topic for run in runs for topic in run.topics), offsets_of(sizes), docs, scores, runs[0].ids)


def spilled(runs: Iterable[Run]) -> Run:
    """Join runs as `concatenate` does, in temporary files that are mapped, so that few are in memory at once."""
    topics, sizes = list[str](), []
    with tempfile.TemporaryFile() as docs, tempfile.TemporaryFile() as scores:
        for run in runs:
            topics += run.topics
            sizes.append(run.sizes)
            run.docs.astype(np.int32).tofile(docs)
            run.scores.tofile(scores)
        arrays = [
            np.memmap(file, kind, "r") if file.tell() else np.zeros(0, kind)
            for file, kind in ((docs, np.int32), (scores, float))
        ]
    return Run(tuple(topics), offsets_of(np.concatenate(sizes)), np.asarray(arrays[0]), np.asarray(arrays[1]), run.ids)


def align(runs: Sequence[Run]) -> list[Run]:
    """Return the runs with the same `topics` and the same `ids`, so that their arrays can be compared."""
    topics = list(dict.fromkeys(topic for run in runs for topic in run.topics))
    if any(run.ids is not runs[0].ids for run in runs):
        ids, position = numbered_ids(pa.concat_arrays([run.ids for run in runs]))
        starts = offsets_of(np.array([len(run.ids) for run in runs]))
        runs = [
            replace(run, docs=position[start:][run.docs], ids=ids) for run, start in zip(runs, starts, strict=False)
        ]
    return [run.select(topics) for run in runs]


def numbered_ids(ids: pa.Array) -> tuple[pa.LargeStringArray, np.ndarray]:
    """Return the distinct ids, descending, and the position of each given id among them.

    Where most ids differ, sorting them all is quicker than hashing, and takes half the memory. A sample tells.
    """
    scattered = np.arange(min(len(ids), 50_000), dtype=np.int64) * 2_654_435_761 % max(len(ids), 1)  # by a large prime
    if len(pc.unique(ids.take(to_arrow(scattered)))) >= 0.7 * len(scattered):
        return _sorted_ids(ids)
    distinct, codes = _encoded(ids)
    ids, position = _sorted_ids(distinct)
    return ids, position[codes]


def _sorted_ids(ids: pa.Array) -> tuple[pa.LargeStringArray, np.ndarray]:
    position = to_numpy(pc.rank(ids, "descending", tiebreaker="dense")).astype(np.int32) - 1
    examples = np.empty(position.max(initial=-1) + 1, np.int32)
    examples[position] = np.arange(len(ids), dtype=np.int32)
    return ids.take(to_arrow(examples)), position


def _encoded(column: Any) -> tuple[pa.LargeStringArray, np.ndarray]:
    """Return the distinct values of a text column, and each row's position among them."""
    column = one_piece(pc.dictionary_encode(column))
    return column.dictionary.cast(pa.large_string()), to_numpy(column.indices)


def _order_within(offsets: np.ndarray, docs: np.ndarray, scores: np.ndarray) -> np.ndarray | slice:
    """Sort each topic that is not in order yet."""
    wrong = (scores[1:] > scores[:-1]) | ((scores[1:] == scores[:-1]) & (docs[1:] < docs[:-1]))
    if np.isin(np.flatnonzero(wrong)[: len(offsets)] + 1, offsets).all():
        return slice(None)
    order = np.arange(len(docs))
    for start, end in itertools.pairwise(offsets.tolist()):
        if end - start > 1 and wrong[start : end - 1].any():
            part = np.argsort(-scores[start:end])
            ordered = scores[start:end][part]
            if (tied := ordered[1:] == ordered[:-1]).any():
                part = part[np.argsort((offsets_of(~tied) << 32) | docs[start:end][part])]
            order[start:end] = start + part
    return order
