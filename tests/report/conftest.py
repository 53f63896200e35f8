"""Planted results that have every part of a report."""

import itertools

import numpy as np
import pytest

from testbed import Browser, Curves, Listing, Matrix, Measure, Series, Units
from testbed.analysis import Entry, assign_folds, choose_cell, compare
from testbed.analysis.result import Past

HOSTILE = [
    "<script>document.title='run'</script>",
    '"><img src=x onerror=alert(1)>',
    r"$\frac{a$ & 5% #1 _x_ ^~ \input{x}",
    "=1+1",
    "[a](b) | *c* `d` --",
    "\x1b[31mred\nline",
    "日本語 é μ ą 🙂",
]


def planted(names=("bm25", "cosine", "dirichlet", "recommended"), ids=None, **options):
    """Return a comparison whose last system is a grid."""
    random = np.random.default_rng(1)
    units = Units(ids or [str(401 + at) for at in range(60)])
    base = random.beta(2, 5, len(units.ids))

    def rows(gain, scatter=0.05):
        scores = np.clip(base + random.normal(gain, scatter, len(base)), 0, 1)
        return {"AP": scores, "P@10": np.round(scores**0.7, 1)}

    cells = [
        Entry(
            rows(0.06 - 0.02 * at - np.log(mu / 500) ** 2 / 150, 0.03),
            run=f"cell{at}{mu}",
            params={"tokenizer": name, "ranker.smoother.mu": mu},
        )
        for (at, name), mu in itertools.product(enumerate(["english", "simple", names[1]]), [50, 200, 500, 1000, 5000])
    ]
    measures, folds = [Measure("AP"), Measure("P@10")], assign_folds(units)
    chosen = [choose_cell([cell.rows for cell in cells], measures[0], folds != fold) for fold in range(5)]
    held_out = {m.name: np.array([cells[chosen[k]].rows[m.name][at] for at, k in enumerate(folds)]) for m in measures}
    gains = itertools.cycle([0, -0.05, 0.008])
    systems = {
        name: Entry(rows(next(gains)), run=f"{at:012x}", params={"ranker": {"name": name, "k1": 1.2}})
        for at, name in enumerate(names[:-1])
    }
    systems[names[-1]] = Entry(held_out, cells, chosen, run="9a1b77c0e3f5")
    result = compare(units, measures, systems, folds=folds, **{"baselines": names[0]} | options)
    result.experiment, result.task, result.unit, result.version = "planted", "retrieval", "topic", "3f9c01d2a7b4"
    result.notes = [f"{names[1]}: 2 topics have no results."]
    result.provenance = {"Data": {"qrels": f"{names[1]}.txt, 51c0"}, "Libraries": {"numpy": "2.0"}}
    scores = {name: system.scores for name, system in result.systems.items()}
    result.history = [
        Past(version="0b1d5c", created="2020-01-01T10:00:00Z", scores={names[0]: {"AP": 0.125}}),
        Past(version=result.version, created="2020-01-02T10:00:00Z", scores=scores, change=f"added {names[1]}"),
    ]
    result.exhibits = _exhibits(names, units.ids)
    return result


def _exhibits(names, ids):
    def top(unit, name):
        rows = [[rank, f"doc-{unit}-{rank}", 9.5 / rank, f"planted text of {name}"] for rank in (1, 2, 3)]
        return Listing(title=name, note=unit, columns=["rank", "id", "score", "text"], rows=rows)

    x = [10, 100, 1000, 10000]
    series = {
        name: Series(
            x=x, y=[at / v**0.5 for v in x], low=[0.7 * at / v**0.5 for v in x], high=[at / v**0.45 for v in x]
        )
        for at, name in enumerate(names, 1)
    }
    counts = [[90 if row == column else (len(row) * len(column)) % 7 for column in names] for row in names]
    return [
        Curves(title="Error by budget", x_label="budget", y_label=names[1], series=series, log_x=True, log_y=True),
        Matrix(title="Confusion", row_label="true", column_label="given", rows=names, columns=names, values=counts),
        Browser(title="Top documents", pages={unit: [top(unit, name) for name in names[:2]] for unit in ids[:7]}),
    ]


@pytest.fixture
def make():
    return planted


@pytest.fixture
def result():
    return planted()


@pytest.fixture
def hostile():
    made = planted(HOSTILE, [f"{text} {at}" for at in range(3) for text in HOSTILE], all_pairs=True)
    made.experiment = HOSTILE[0] + HOSTILE[2]
    return made


@pytest.fixture
def nasty():
    return HOSTILE
