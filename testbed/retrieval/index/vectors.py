"""The postings by document: an artifact, which is built when a method first asks for a document's terms."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from testbed.core.runtime import compiled, in_threads, progress
from testbed.data import storage
from testbed.data.arrays import offsets_of
from testbed.identity.artifacts import Artifact, artifact
from testbed.retrieval.index.postings import Postings, Segment


@artifact
def by_document(folder: Path, index: Artifact) -> None:
    """Document `d` has the entries `offsets[d]:offsets[d + 1]` of `terms`, which ascend, and of `counts`."""
    postings, offsets = Postings.open(index.folder / "postings"), offsets_of(index.arrays()["distinct"].astype(int))
    coding, terms = (
        postings.by_count,
        np.repeat(np.arange(len(postings.runs) - 1, dtype=np.int32), np.diff(postings.runs)),
    )
    runs_by_segment = np.argsort(postings.run_segments, kind="stable")
    cuts = list(pairwise(offsets_of(np.bincount(postings.run_segments, minlength=len(postings.segments)))))

    def transposed(segment: Segment) -> tuple[np.ndarray, np.ndarray]:
        runs = runs_by_segment[slice(*cuts[segment.number])]
        starts, ends = postings.offsets[runs], postings.offsets[runs + 1]
        places = offsets[segment.start : segment.start + segment.size + 1] - offsets[segment.start]
        spans = terms[runs], starts, ends, coding.bases(terms[runs], starts)
        return _transpose(*spans, postings.docs, coding.codes, coding.counts, places)

    storage.save(folder, offsets=offsets)
    with (
        storage.created(folder, "terms", np.int32, offsets[-1]) as terms_file,
        storage.created(folder, "counts", coding.counts.dtype, offsets[-1]) as counts_file,
    ):
        for some in progress(in_threads(transposed, postings.segments), "Listing each document's terms", len(cuts)):
            terms_file.write(some[0].data)
            counts_file.write(some[1].data)


@compiled
def _transpose(
    terms: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    bases: np.ndarray,
    docs: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
    next_free: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort of some runs by document. `next_free` starts as the documents' offsets."""
    doc_terms, doc_counts = np.empty(next_free[-1], np.int32), np.empty(next_free[-1], counts.dtype)
    for run in range(len(terms)):
        for p in range(starts[run], ends[run]):
            at = next_free[docs[p]]
            next_free[docs[p]] = at + 1
            doc_terms[at], doc_counts[at] = terms[run], counts[bases[run] + codes[p]]
    return doc_terms, doc_counts
