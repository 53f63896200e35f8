"""How far two sets of judgments agree, and whether they lead to the same findings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import kendalltau

import testbed
from testbed import analysis
from testbed_judging.topics import spelled

Grades = Mapping[str, Mapping[str, int]]
_MOST_GRADES = 101


def agreement(first: Grades, second: Grades, runs: Mapping[str, testbed.Run], measure: str, rel: int) -> dict[str, Any]:
    """Compare on the pairs that both judge, so that what changes is due to the grades and not to holes."""
    second = spelled(second, first)
    both = [(topic, doc) for topic in first if topic in second for doc in first[topic] if doc in second[topic]]
    if not both:
        raise testbed.Error("the two sets of judgments have no topic and document in common")
    grades = np.array([[side[topic][doc] for topic, doc in both] for side in (first, second)])
    levels, codes = np.unique(grades, return_inverse=True)
    if len(levels) > _MOST_GRADES:
        raise testbed.Error(f"there are {len(levels):,} different grades, and at most {_MOST_GRADES} can be compared")
    confusion = np.zeros((len(levels), len(levels)), int)
    np.add.at(confusion, tuple(codes.reshape(2, -1)), 1)
    relevant = levels >= rel
    found = {
        "pairs": len(both),
        "topics": len({topic for topic, _ in both}),
        "agreement": float(confusion.trace() / len(both)),
        "kappa": kappa(confusion, levels[:, None] != levels),
        "kappa_binary": kappa(confusion, relevant[:, None] != relevant),
        "alpha": ordinal_alpha(confusion),
        "grades": levels.tolist(),
        "confusion": confusion.tolist(),
    }
    shared: list[dict[str, dict[str, int]]] = [{}, {}]
    for side, own in zip(shared, grades.tolist(), strict=True):
        for (topic, doc), grade in zip(both, own, strict=True):
            side.setdefault(topic, {})[doc] = grade
    return found | _findings([_compared(runs, side, measure) for side in shared]) if runs else found


def kappa(confusion: np.ndarray, differ: np.ndarray) -> float | None:
    """Return Cohen's κ, where `differ` says which two grades disagree. It is None if chance gives no disagreement."""
    by_chance = confusion.sum(axis=1) @ differ @ confusion.sum(axis=0) / confusion.sum()
    return float(1 - (confusion * differ).sum() / by_chance) if by_chance else None


def ordinal_alpha(confusion: np.ndarray) -> float | None:
    """Return Krippendorff's α, in which two grades are as far apart as their mid-ranks among all judgments."""
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    ranks = np.cumsum(totals) - totals / 2
    distances = (ranks[:, None] - ranks) ** 2
    by_chance = totals @ distances @ totals / (totals.sum() - 1)
    return float(1 - 2 * (confusion * distances).sum() / by_chance) if by_chance else None


def _compared(runs: Mapping[str, testbed.Run], qrels: Grades, name: str) -> analysis.Result:
    measure, rows = testbed.find_method("task", "retrieval").measure(name), {}
    for system, run in runs.items():
        asked = run.spelled_as(list(qrels)).select(list(qrels))
        values = testbed.evaluate(asked, qrels, [name], per_topic=True)[name]
        rows[system] = {measure.name: np.array([values[topic] for topic in qrels])}
    return analysis.compare(testbed.Units(list(qrels)), [measure], rows, baselines=next(iter(runs)), all_pairs=True)


def _findings(results: list[analysis.Result]) -> dict[str, Any]:
    (measure,), changed = results[0].measures, []
    scores = {name: [result.systems[name].scores[measure] for result in results] for name in results[0].systems}
    for contrasts in zip(*(result.contrasts for result in results), strict=True):
        verdicts = [
            ("better" if results[0].improves(each) else "worse") if each.significant else "not significant"
            for each in contrasts
        ]
        if verdicts[0] != verdicts[1]:
            changed.append({"system": contrasts[0].system, "other": contrasts[0].baseline, "findings": verdicts})
    tau = kendalltau(*zip(*scores.values(), strict=True)).statistic if len(scores) > 1 else np.nan
    tests = len(results[0].contrasts)
    tau = None if np.isnan(tau) else float(tau)
    return {"measure": measure, "scores": scores, "tau": tau, "comparisons": tests, "changed": changed}


def listings(found: dict[str, Any], rel: int) -> list[testbed.Listing]:
    """Return what `agreement` found, as tables."""
    names = {"agreement": "Same grade", "kappa": "Cohen's κ", "kappa_binary": f"Cohen's κ, relevant from grade {rel}"}
    names |= {"alpha": "Krippendorff's α, ordinal", "tau": "Kendall's τ of the runs"}
    grades = list(map(str, found["grades"]))
    tables = [
        testbed.Listing(
            title=f"{found['pairs']:,} pairs of {found['topics']:,} topics are in both",
            columns=["Statistic", "Value"],
            rows=[[name, found[key]] for key, name in names.items() if key in found],
        ),
        testbed.Listing(
            title="Grades: the first set down, the second across",
            columns=["Grade", *grades],
            rows=[[grade, *row] for grade, row in zip(grades, found["confusion"], strict=True)],
        ),
    ]
    if "scores" in found:
        rows = [[name, *scores] for name, scores in found["scores"].items()]
        title = f"{found['measure']}, on the pairs in both"
        note = f"{len(found['changed']):,} of {found['comparisons']:,} findings change (paired t, Holm, p < 0.05)."
        tables.append(testbed.Listing(title=title, columns=["Run", "First", "Second"], rows=rows, note=note))
    if found.get("changed"):
        rows = [[change["system"], change["other"], *change["findings"]] for change in found["changed"]]
        columns = ["Run", "Against", "First", "Second"]
        tables.append(testbed.Listing(title="Findings that change", columns=columns, rows=rows))
    return tables
