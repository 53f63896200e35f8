"""The two ways to rank a batch of queries: add up every score, or sift by bounds. The bits are equal."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from testbed.core.runtime import in_threads, thread_count
from testbed.retrieval.engine import kernel, sieve
from testbed.retrieval.engine.contract import Best, Blend, Limits
from testbed.retrieval.engine.gains import Gains
from testbed.retrieval.engine.unmatched import Unmatched
from testbed.retrieval.index.postings import Postings, Segment

FEWEST_POSTINGS = 6_000_000  # below it, the sieve saves less than it takes to load
_SUMS_IN_A_JOB = 1 << 22
_POSTINGS_WORTH_A_THREAD = 1 << 18
_JOBS_FOR_A_THREAD = 16
_USUAL_TERMS = 32  # with more, a byte is too coarse a bound


@dataclass(frozen=True)
class Tables:
    """One sum for one batch of queries."""

    postings: Postings
    gains: Gains
    unmatched: Unmatched
    classes: np.ndarray

    def work(self, segment: Segment) -> kernel.Work:
        gains, number = self.gains, segment.number
        spans = {
            "starts": gains.starts[:, number],
            "ends": gains.starts[:, number + 1],
            "bases": gains.bases[:, number],
        }
        classes = self.classes[segment.start : segment.start + segment.size]
        return kernel.Work(**self._shared(), **{name: part.copy() for name, part in spans.items()}, classes=classes)

    def lists(self) -> sieve.Lists | None:
        """Return what the sieve needs, or None if the numbers are so extreme that its bounds might not hold."""
        gains, slots, unmatched = self.gains, self.gains.slots, self.unmatched
        with np.errstate(all="ignore"):
            ends = [
                slots.factors * end.reduceat(gains.values, gains.offsets[:-1])[slots.of_entries]
                for end in (np.minimum, np.maximum)
            ]
            highest, largest = np.maximum(np.maximum(*ends), 0), slots.queries.totals(np.abs(ends).max(axis=0))
            steps = np.maximum(slots.queries.totals(highest), 1e-3 * largest + 1e-200) / (254 - slots.queries.sizes)
            parts = [unmatched.scales * end(unmatched.table, axis=1)[unmatched.rows] for end in (np.min, np.max)]
            if not (largest + np.abs(parts).sum(axis=0) + np.abs(unmatched.constants) < 1e200).all():
                return None
        bounds = {"steps": steps, "ceilings": unmatched.constants + np.maximum(*parts)}
        places = {"segments": self.postings.starts, "starts": gains.starts, "bases": gains.bases}
        return sieve.Lists(**self._shared(), **places, **bounds, gain_offsets=gains.offsets, classes=self.classes)

    def _shared(self) -> dict[str, np.ndarray]:
        gains, slots = self.gains, self.gains.slots
        entries = {"offsets": slots.queries.offsets, "slots": slots.of_entries, "factors": slots.factors}
        return (
            entries | {"docs": self.postings.docs, "codes": gains.codes, "gains": gains.values} | vars(self.unmatched)
        )


def for_sieve(tables: Tables, blend: Blend, depth: int) -> sieve.Lists | None:
    """Return what the sieve needs, if it can rank these queries and is likely to be faster."""
    longest, postings = tables.gains.slots.queries.sizes.max(), len(tables.postings.docs)
    if longest > sieve.MOST_TERMS or depth > sieve.MOST_DEPTH or postings < max(FEWEST_POSTINGS, sieve.WINDOW):
        return None
    lists = tables.lists() if sifting_pays(tables, blend, depth, 0.0) else None
    return lists if lists and sifting_pays(tables, blend, depth, _looseness(lists, blend)) else None


def sifting_pays(tables: Tables, blend: Blend, depth: int, looseness: float) -> bool:
    """Estimate, in nanoseconds for a query, what the sieve saves and what scoring its survivors costs."""
    slots, starts = tables.gains.slots, tables.gains.starts
    terms, postings = slots.queries.sizes.mean(), (starts[:, -1] - starts[:, 0])[slots.of_entries].sum()
    scoring, postings = 28 * terms * (depth + 150), postings / len(slots.queries)
    saved = (1.0 if len(blend.boosts) else 0.4) * len(tables.classes) + 0.6 * postings
    return bool(terms <= _USUAL_TERMS and saved > scoring + min(scoring * looseness / 9, 5 * postings))


def _looseness(lists: sieve.Lists, blend: Blend) -> float:
    """Return by how many steps the highest score with no match, and the highest boost, exceed the usual ones."""
    some = slice(None, None, len(lists.classes) // 256 + 1)
    usual = lists.table[:, lists.classes[some] * (lists.table.shape[1] > 1)].mean(axis=1)
    slack = lists.ceilings - lists.constants - lists.scales * usual[lists.rows]
    slack += blend.spans * (blend.highest - blend.boosts[:, some].mean(axis=1)).sum()
    return float(np.median(slack / lists.steps))


def sift(lists: sieve.Lists, limits: Limits, blend: Blend, best: Best) -> None:
    """Fill `best` through the sieve. Queries with the same frequent terms go in turn, while those are in the cache."""
    slots, firsts = np.append(lists.slots, [0, 0]), lists.offsets[:-1]
    order = np.lexsort([slots[firsts + 1], slots[firsts]])
    spans = _spans(len(order), _JOBS_FOR_A_THREAD * thread_count())
    list(in_threads(lambda span: sieve.rank_queries(lists, limits, blend, best, order[slice(*span)]), spans))
    list(in_threads(lambda span: kernel.order_queries(best, *span), spans))


def scan(sums: Sequence[Tables], job: Callable[[Segment, list[kernel.Work], int, np.ndarray], None]) -> None:
    """Call `job(segment, works, first, room)` on all cores. `room` is (sums, queries from `first`, documents)."""
    count = len(sums[0].gains.slots.queries)
    for segment in sums[0].postings.segments:
        works = [tables.work(segment) for tables in sums]
        cost = int((works[0].ends - works[0].starts)[works[0].slots].sum()) + 2 * count * segment.size
        threads = thread_count() if cost > _POSTINGS_WORTH_A_THREAD else 1
        jobs = threads * math.ceil(len(works) * count * segment.size / _SUMS_IN_A_JOB / threads)

        def run(span: tuple[int, int], segment: Segment = segment, works: list[kernel.Work] = works) -> None:
            job(segment, works, span[0], np.empty((len(works), span[1] - span[0], segment.size)))

        list(in_threads(run, _spans(count, jobs)))


def _spans(count: int, jobs: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(0, count, min(count, jobs) + 1).astype(int).tolist()))
