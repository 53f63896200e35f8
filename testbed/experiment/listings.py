"""What a result says of its collections and its costs, as plain tables."""

from testbed.analysis.result import Interval, Result
from testbed.core.exhibits import Listing, Value
from testbed.core.text import setting


def listings(result: Result) -> list[Listing]:
    """Return those of the tables that have rows."""
    tables = [_by_collection(result), _random_effects(result), _borrowed(result), _costs(result)]
    return [table for table in tables if table.rows]


def _by_collection(result: Result) -> Listing:
    measure, parts = result.measures[0], [*result.collections.values(), result]
    rows = [[name, *(part.systems[name].scores[measure] for part in parts)] for name in result.systems]
    columns = ["system", *result.collections, "mean"]
    return Listing(title=f"{measure} by collection", columns=columns, rows=rows if result.collections else [])


def _random_effects(result: Result) -> Listing:
    def span(interval: Interval | None) -> str:
        return "[{:+z.4f}, {:+z.4f}]".format(*interval) if interval else "–"

    rows: list[list[Value]] = [
        [r.system, r.baseline, f"{r.difference:+z.4f}", span(r.interval), span(r.prediction), r.tau, f"{r.i_squared:.0%}"]
        for r in result.random_effects
        if r.measure == result.measures[0]
    ]
    return Listing(
        title=f"{result.measures[0]} on collections like these (random effects)",
        columns=["system", "against", "Δ", "95% CI of Δ", "a new collection", "τ", "I²"],
        rows=rows,
        note="τ: the spread of the collections' true differences. I²: its share of their variation.",
    )


def _borrowed(result: Result) -> Listing:
    prices = sorted(result.borrowed, key=lambda price: list(result.systems).index(price.system))
    return Listing(
        title=f"{result.measures[0]} with each collection's own parameters, the others', and the defaults",
        columns=["system", "collection", "own", "others'", "defaults", "the others chose"],
        rows=[[p.system, p.collection, p.own, p.others, p.defaults, setting(p.params)] for p in prices],
        note="The others' are the ones that are reported and tested. Own parameters are cross-validated.",
    )


def _costs(result: Result) -> Listing:
    def milliseconds(seconds: float | None) -> str:
        return "–" if seconds is None else f"{1000 * seconds:,.2f}"

    costs = {name: system.cost for name, system in result.systems.items() if system.cost}
    rows: list[list[Value]] = [
        [name, f"{c.index_seconds:,.2f}", *map(milliseconds, (c.query_seconds, c.query_seconds_95)), f"{c.disk_bytes / 1e6:,.1f}"]
        for name, c in costs.items()
    ]
    return Listing(
        title="Cost, as the mean over collections" if result.collections else "Cost",
        columns=["system", "index, s", f"median {result.unit}, ms", "95th percentile, ms", "disk, MB"],
        rows=rows,
        note=f"Measured on: {'; '.join(dict.fromkeys(cost.machine for cost in costs.values()))}.",
    )
