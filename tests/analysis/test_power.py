"""Equivalence, detectable differences, the plain test beside a corrected one, and unjudged results."""

import numpy as np
import pytest
from scipy import stats

from testbed import Error, Measure, Units
from testbed.analysis import Entry, assign_folds, compare, units_needed


def compared(size=50, gains=(0.004,), **options):
    random = np.random.default_rng(3)
    rows = {"old": {"AP": (old := random.random(size))}}
    rows |= {f"new{at}": {"AP": old + random.normal(gain, 0.03, size)} for at, gain in enumerate(gains)}
    result = compare(Units(list(map(str, range(size)))), [Measure("AP")], rows, baselines="old", **options)
    return result, rows["new0"]["AP"] - old


def power(difference, gaps, size, level=0.05):
    spread = gaps.std(ddof=1) / (stats.chi.mean(len(gaps) - 1) / (len(gaps) - 1) ** 0.5)
    return stats.nct.sf(stats.t.isf(level / 2, size - 1), size - 1, difference / spread * size**0.5)


def test_equivalence_is_the_larger_p_of_two_one_sided_tests():
    result, gaps = compared(margin=0.012)
    sides = (stats.ttest_1samp(gaps, m, alternative=side).pvalue for m, side in [(0.012, "less"), (-0.012, "greater")])
    assert result.summary()["systems"]["new0"]["p_equivalent"] == {"AP": pytest.approx(max(sides))}
    assert "p_equivalent" not in compared()[0].summary()["systems"]["new0"]
    with pytest.raises(Error, match="above 0"):
        compared(margin=0)


@pytest.mark.parametrize(("size", "gains", "level"), [(3, [0], 0.05), (50, [0, 1], 0.05), (50, [0, 0, 1], 0.025)])
def test_the_detectable_difference_is_found_four_times_in_five(size, gains, level):
    result, gaps = compared(size, gains)
    assert power(result.contrast("new0").detectable, gaps, size, level) == pytest.approx(0.8)


@pytest.mark.parametrize("difference", [0.001, 0.05])
def test_the_units_needed_are_the_fewest_that_are_enough(difference):
    result, gaps = compared()
    size = units_needed(result.contrast("new0"), 50, difference)
    assert power(difference, gaps, size - 1) < 0.8 <= power(difference, gaps, size)


def test_five_units_have_too_few_swaps_to_detect_anything():
    assert compared(5, test="permutation")[0].contrast("new0").detectable is None


def test_a_tuned_system_has_its_factor_and_the_plain_p():
    units, (old, new) = Units(list(map(str, range(20)))), np.random.default_rng(0).random((2, 20))
    systems = {"old": {"AP": old}, "new": Entry({"AP": new}, learned=True)}
    contrast = compare(units, [Measure("AP")], systems, baselines="old", folds=assign_folds(units)).contrast("new")
    assert (contrast.tuning_factor, contrast.p_plain) == pytest.approx((2.25, stats.ttest_rel(new, old).pvalue))


def test_a_tuned_system_is_equivalent_only_if_its_whole_interval_is_within_the_margin():
    units, (old, new) = Units(list(map(str, range(20)))), np.random.default_rng(0).random((2, 20))
    systems, gaps = {"old": {"AP": old}, "new": Entry({"AP": new}, learned=True)}, new - old
    reach = abs(gaps.mean()) + stats.t.isf(0.025, 19) * 1.5 * stats.sem(gaps)
    result = compare(units, [Measure("AP")], systems, baselines="old", folds=assign_folds(units), margin=reach)
    assert result.contrast("new").p_equivalent == pytest.approx(0.05)


def test_a_verdict_that_rests_on_unjudged_results_is_flagged(cli, write):
    def run(name, docs):
        lines = (f"{t} Q0 {doc} {at} {-at} x\n" for t in range(12) for at, doc in enumerate(docs.split(), 1))
        write(name, "".join(lines))
        return name

    write("qrels", "".join(f"{t} 0 {doc} {int(doc == 'r')}\n" for t in range(12) for doc in "rabcdefghi"))
    runs = {"base": "r a b c d e f g h i", "new": "x r a b c d e f g h", "bad": "a r b c d e f g h x", "far": "x y a r"}
    command = ["eval", "qrels", *(run(*pair) for pair in runs.items()), "-m", "RR", "-m", "Judged@10"]
    found = cli(*command, "--json").json
    assert [system["unjudged"] for system in found["systems"].values()] == pytest.approx([0, 0.1, 0.1, 0.5])
    flags = [(c["system"], c["measure"], c["rests_on_unjudged"]) for c in found["contrasts"]]
    assert flags == [("new", "RR", True), ("bad", "RR", False), ("far", "RR", True)]
    assert "could change the verdict on RR for new, far" in cli(*command).out
