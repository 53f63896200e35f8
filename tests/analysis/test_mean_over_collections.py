"""The mean over collections, held to SciPy and to figures worked out on paper."""

import numpy as np
import pytest
from scipy import stats

from testbed import Measure, Units
from testbed.analysis import Entry
from testbed.analysis.collections import Collection, compare_collections
from testbed.analysis.heterogeneity import random_effects


def collection(scores, part_of=""):
    systems = {"old": Entry({"AP": np.zeros(len(scores))}), "new": Entry({"AP": np.array(scores, float)})}
    return Collection(Units(list(map(str, range(len(scores))))), systems, part_of=part_of)


def test_parts_count_as_one_collection():
    given = {"X": collection([1], "W"), "Y": collection([0, 0, 0], "W"), "Z": collection([0.7, 0.9])}
    assert compare_collections(given, [Measure("AP")]).systems["new"].scores["AP"] == pytest.approx(0.65)


def test_two_collections_give_welchs_test_and_every_swap_counts():
    x, y = np.array([0.1, 0.3, 0.2, 0.6]), np.array([0.1, 0.4, 0.5])
    given = {"X": collection(x), "Y": collection(y)}
    found = compare_collections(given, [Measure("AP")], baselines=["old"]).contrast("new")
    assert found.p == pytest.approx(stats.ttest_ind(x, -y, equal_var=False).pvalue)
    for measure in Measure("AP"), Measure("AP", function=lambda rows: np.median(rows["AP"]) + rows["AP"].mean()):
        found = compare_collections(given, [measure], baselines=["old"], test="permutation").contrast("new")
        assert found.p == pytest.approx(2 / 2**7)


def test_random_effects_of_equally_precise_collections_are_a_t_test():
    found = random_effects("a", "b", "AP", {"X": (1, 1, 9), "Y": (3, 1, 9), "Z": (5, 1, 9)})
    assert (found.difference, found.tau**2, found.i_squared) == pytest.approx((3, 3, 0.75))
    assert found.p == pytest.approx(stats.ttest_1samp([1, 3, 5], 0).pvalue)
