"""What needs no model: the search, and the message when the extra is missing."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.retrieval.engine.contract import Limits
from testbed_neural import search


@given(st.integers(0, 10_000), st.integers(1, 70), st.integers(1, 4))
def test_it_finds_what_plain_products_find(seed, depth, most):
    random = np.random.default_rng(seed)
    offsets = np.cumsum([0, *random.integers(0, most + 1, 60)])
    vectors = random.normal(size=(9, 16)).astype(np.float32)[random.integers(0, 9, offsets[-1])]  # with many ties
    vectors += random.normal(size=vectors.shape).astype(np.float32) * 1e-7 * (seed % 2)
    queries, ticks = random.normal(size=(5, 16)).astype(np.float32), random.integers(0, 9, (2, 60))
    limits = Limits(random.integers(-1, 60, 5), random.integers(-1, 2, 5), random.integers(0, 9, 5), ticks)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_DOCS_AT_ONCE", 7)
        patch.setattr(search, "_QUERIES_AT_ONCE", 3)
        rows, docs, scores = search.nearest(queries, vectors, offsets, limits, depth)
    for row, (query, skip, clock, latest) in enumerate(zip(queries.astype(float), *limits[:3], strict=True)):
        plain = [
            (-max(np.cumsum(query * vector)[-1] for vector in vectors[offsets[doc] : offsets[doc + 1]]), doc)
            for doc in np.flatnonzero(np.diff(offsets))
            if doc != skip and (clock < 0 or ticks[clock, doc] <= latest)
        ]
        assert sorted(zip(-scores[rows == row], docs[rows == row], strict=True))[:depth] == sorted(plain)[:depth]


def test_without_the_extra_it_says_how_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(testbed.Error, match=r'dense needs the extra `neural`.*pip install "\.\[neural\]"'):
        testbed.search({"a": "fox"}, {"1": "fox"}, "dense")
