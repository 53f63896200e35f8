"""The tables that `show`, `diff`, `verify` and `port` print."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from testbed.core.exhibits import Listing, Value
from testbed.core.text import setting
from testbed.report.tables import decimals, number, p_value, span

if TYPE_CHECKING:
    from testbed.analysis import Result
    from testbed.versions.changes import Change
    from testbed.versions.diff import Diff
    from testbed.versions.movement import Movement
    from testbed.versions.port import Glue
    from testbed.versions.verify import Verdict


def origin_listings(result: Result) -> list[Listing]:
    """Return a result's runs, their parameters, and all that produced them."""
    found = []
    for name, system in result.systems.items():
        rows = [[key, setting(value)] for key, value in system.params.items() if value not in (None, [], {})]
        found.append(
            _listing(f"System {name}{f', run {system.run}' if system.run else ''}", ["parameter", "value"], rows)
        )
        cells = [[cell.run, *cell.scores.values(), setting(cell.params)] for cell in system.cells]
        found.append(_listing(f"Cells of {name}", ["run", *result.measures, "parameters"], cells))
    found += [_listing(title, [title, ""], map(list, part.items())) for title, part in result.provenance.items()]
    return [listing for listing in found if listing.rows]


def verdict_listing(verdicts: Sequence[Verdict]) -> Listing:
    """Return a line for each system."""
    rows = [[v.experiment, v.version, v.system, v.run, v.status, v.reason] for v in verdicts]
    return _listing("status", ["experiment", "version", "system", "run", "status", ""], rows)


def diff_listings(diff: Diff) -> list[Listing]:
    """Return what differs, what it did, each cause's share, and the units that moved most."""
    found = [_changes(f"What differs, {diff.old} → {diff.new}", diff.changes), _scores("Scores", diff.systems)]
    for name, by_measure in diff.shares.items():
        rows = [
            [measure, share.cause, number(share.effect, 4, "+"), "–" if share.share is None else f"{share.share:z.0%}"]
            for measure, shares in by_measure.items()
            for share in shares
        ]
        found.append(_listing(f"{name}: one change at a time", ["measure", "cause", "effect", "share"], rows))
    for name, moved in diff.systems.items():
        places = decimals(score for mover in moved.movers for score in (mover.old, mover.new))
        movers = [
            [
                mover.unit,
                number(mover.old, places),
                number(mover.new, places),
                number(mover.new - mover.old, places, "+"),
            ]
            for mover in moved.movers
        ]
        found.append(_listing(f"{name}: moved most in {moved.by}", ["unit", "old", "new", "Δ"], movers))
    return [listing for listing in found if listing.rows]


def glue_listings(glue: Glue) -> list[Listing]:
    """Return the glue report of one version."""
    name, found = glue.experiment, []
    if glue.new:
        found.append(_scores(f"{name}: {glue.old} → {glue.new}", glue.systems))
    if glue.new or glue.causes:
        found.append(_changes(f"{name}: causes", glue.causes))
    if glue.new:
        order = [[measure, number(tau, 2), _order(tau)] for measure, tau in glue.kendall_tau.items()]
        found.append(_listing(f"{name}: order of the systems", ["measure", "Kendall's τ", ""], order))
        findings = [
            [f.system, f.baseline, f.measure, p_value(f.old_p), p_value(f.new_p), f.fate] for f in glue.findings
        ]
        columns = ["system", "against", "measure", "old p", "new p", "finding"]
        found.append(_listing(f"{name}: significant findings", columns, findings or [["none appeared or vanished"]]))
    found.append(_listing(f"{name}: not rerun", ["system", "why"], map(list, glue.not_rerun.items())))
    estimates: list[list[Value]] = [
        [
            e.system,
            e.measure,
            number(e.old),
            f"≈ {number(e.estimate)}",
            number(e.error),
            f"{e.intercept:z.4f} + {e.slope:.4f} × old",
            e.points,
        ]
        for e in glue.estimates
    ]
    columns = ["system", "measure", "old", "estimate", "error", "mapping", "fitted on"]
    note = "These are estimates, not results. The error is the mapping's leave-one-out RMSE on what was rerun."
    found.append(_listing(f"{name}: estimates", columns, estimates, note))
    return [listing for listing in found if listing.rows]


def _order(tau: float | None) -> str:
    return "" if tau is None else "held" if tau > 1 - 1e-9 else "changed"


def _changes(title: str, changes: Sequence[Change]) -> Listing:
    def short(change: Change, value: object) -> str:
        return str(value)[:12] if change.kind == "code" else setting(value)

    rows = [[c.kind, c.name, short(c, c.old), short(c, c.new)] for c in changes]
    edits = "\n\n".join(change.edit for change in changes if change.edit)
    return _listing(title, ["kind", "what", "old", "new"], rows or [["nothing differs"]], edits)


def _scores(title: str, systems: Mapping[str, Movement]) -> Listing:
    rows = []
    for name, moved in systems.items():
        for measure, move in moved.measures.items():
            places = decimals([move.old, move.new])
            scores = [number(move.old, places), number(move.new, places), number(move.difference, places, "+")]
            tested = [span(move.interval, places, "+"), p_value(move.p)]
            same = moved.identical and move.old == move.new
            rows.append([name, measure, *([*scores[:2], "identical", "", ""] if same else [*scores, *tested])])
    return _listing(title, ["system", "measure", "old", "new", "Δ", "95% CI of Δ", "p"], rows)


def _listing(title: str, columns: list[str], rows: Iterable[Sequence[Value]], note: str = "") -> Listing:
    return Listing(title=title, columns=columns, rows=[list(row) for row in rows], note=note)
