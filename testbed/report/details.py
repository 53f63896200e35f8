"""The tables after the scores: answers for a reviewer, cost, and what differs among collections."""

from collections.abc import Sequence

import numpy as np

from testbed.analysis.folds import weights_of
from testbed.analysis.result import Contrast, Result
from testbed.analysis.sizes import units_needed
from testbed.core.exhibits import Listing, Value
from testbed.report import overview, tables


def listings(result: Result) -> list[Listing]:
    """Return all the tables of a result."""
    if not result.units:
        runs = [[name, system.run or ""] for name, system in result.systems.items()]
        return [Listing(title="", columns=["system", "run"], rows=runs)]
    makers = (tables.measure_listing, tables.pairs_listing)
    found = [make(result, measure) for measure in result.measures for make in makers]
    found += [tables.chosen_listing(result), tables.effects_listing(result)]
    return [listing for listing in found if listing.rows] + answers(result)


def answers(result: Result) -> list[Listing]:
    """Return the tables that say how far the tests can be trusted, and what the systems cost."""
    makers = (power_listing, corrections_listing, disagreement_listing, borrowed_listing, systems_listing)
    return [listing for make in makers if (listing := make(result)).rows]


def score_listings(table: overview.Table) -> list[Listing]:
    """Return each block of the table of scores as plain text."""
    return [
        Listing(
            title="",
            columns=[block or "system", *(column.title for column in table.columns)],
            rows=[[name, *(f"{s.text} {s.marks:1}" for s in scores)] for name, scores in table.rows(block).items()],
        )
        for block in table.blocks
    ]


def _without_empty(title: str, records: Sequence[dict[str, Value]], note: str) -> Listing:
    columns = [key for key in (records[0] if records else ()) if any(record[key] for record in records)]
    return Listing(title=title, columns=columns, rows=[[row[key] for key in columns] for row in records], note=note)


def _pair(result: Result, contrast: Contrast) -> dict[str, Value]:
    several = any(other.baseline not in result.baselines[:1] for other in result.contrasts)
    measure = contrast.measure if len(result.measures) > 1 else ""
    return {"system": contrast.system, "against": contrast.baseline * several, "measure": measure}


def power_listing(result: Result) -> Listing:
    """Return what each test on the first measure could have found and, with a margin, whether the two are alike."""
    records, units, wanted = [], tables.plural(result.unit), result.wanted or result.margin
    for contrast in result.contrasts:
        if contrast.p_equivalent is None and not (contrast.detectable and contrast.measure == result.measures[0]):
            continue
        needed = units_needed(contrast, result.units, wanted or contrast.difference or 0)
        alike = contrast.p_equivalent
        cells: dict[str, Value] = {
            "detectable": tables.number(contrast.detectable, tables.places_of(result, contrast.measure)),
            f"{units} for {f'{wanted:g}' if wanted else 'its Δ'}": f"{needed:,}" if needed else "–",
            "p equivalent": "" if alike is None else f"{tables.ALIKE * (alike < 0.05)} {tables.p_value(alike)}".strip(),
        }
        records.append(_pair(result, contrast) | cells | ({} if result.margin else {"measure": ""}))
    note = f"A true Δ of the detectable size is found four times in five; so is another Δ, with that many {units}."
    note += f"\n{tables.ALIKE} equivalent within {result.margin:g} at p < 0.05." if result.margin else ""
    return _without_empty(f"What the tests{f' on {result.measures[0]}' * (not result.margin)} can show", records, note)


def corrections_listing(result: Result) -> Listing:
    """Return each test that allows for tuning, beside the plain one."""
    within = any(contrast.tuning_factor for part in result.collections.values() for contrast in part.contrasts)
    records = [
        {"collection": name}
        | _pair(part, contrast)
        | {"factor": tables.number(contrast.tuning_factor, 2), "plain p": tables.p_value(contrast.p_plain)}
        | {"p": tables.p_value(contrast.p)}
        for name, part in [(overview.MEAN * within, result), *result.collections.items()]
        for contrast in part.contrasts
        if contrast.tuning_factor
    ]
    note = "The factor multiplies the variance of Δ. The plain p has neither it nor Holm's correction."
    return _without_empty("Corrections for tuning", records, note)


def disagreement_listing(result: Result) -> Listing:
    """Return the random-effects summary of each difference on the first measure."""
    places, several = tables.places_of(result, result.measures[0]), len(result.baselines) != 1
    effects = [effect for effect in result.random_effects if effect.measure == result.measures[0]]
    several = several or any(effect.baseline not in result.baselines for effect in effects)
    records: list[dict[str, Value]] = [
        {
            "system": effect.system,
            "against": effect.baseline * several,
            "Δ": tables.number(effect.difference, places, "+"),
            "95% CI": tables.span(effect.interval, places, "+"),
            "p": tables.p_value(effect.p),
            "τ": tables.number(effect.tau, places),
            "I²": f"{effect.i_squared:.0%}",
            "a new collection": effect.prediction and tables.span(effect.prediction, places, "+"),
        }
        for effect in effects
    ]
    note = "τ is the spread of the true Δ among collections, and I² its share of their variation. p is not corrected."
    return _without_empty(f"{result.measures[0]} on collections like these (random effects)", records, note)


def borrowed_listing(result: Result) -> Listing:
    """Return each collection's score with its own parameters, with the others', and with the defaults."""
    places, records = tables.places_of(result, result.deciding), list[dict[str, Value]]()
    weights = weights_of({name: part.part_of for name, part in result.collections.items()})
    for name in result.systems:
        rows = [row for row in result.borrowed if row.system == name]
        lines = [(row.collection, [row.own, row.others, row.defaults], row.params) for row in rows]
        if len(rows) > 1:
            mean = np.dot([weights[row.collection] for row in rows], np.array([line[1] for line in lines], float))
            lines.append((overview.MEAN, mean.tolist(), {}))
        for collection, scores, params in lines:
            texts = zip(("own", "others", "defaults"), (tables.number(score, places) for score in scores), strict=True)
            chose = tables.settings({key.rpartition(".")[2]: value for key, value in params.items()})
            records.append({"system": name, "collection": collection, **dict(texts), "the others chose": chose})
    note = "Own parameters are cross-validated on the collection. The others' are the ones reported."
    return _without_empty(f"{result.deciding} with borrowed parameters", records, note)


def systems_listing(result: Result) -> Listing:
    """Return each system's unjudged share and its cost, where those are known."""
    records = []
    for name, system in result.systems.items():
        cost, unjudged = system.cost, None if system.unjudged is None else f"{system.unjudged:.1%}"
        record: dict[str, Value] = {
            "unjudged in top 10": unjudged,
            "index s": f"{cost.index_seconds:,.2f}" if cost else None,
            f"ms per {result.unit}": f"{1000 * cost.query_seconds:,.2f}" if cost else None,
            "95th percentile": f"{1000 * cost.query_seconds_95:,.2f}" if cost and cost.query_seconds_95 else None,
            "disk MB": f"{cost.disk_bytes / 1e6:,.1f}" if cost else None,
        }
        records += [{"system": name} | record] if cost or unjudged else []
    machines = dict.fromkeys(s.cost.machine for s in result.systems.values() if s.cost and s.cost.machine)
    known = {"unjudged results": "unjudged in top 10", "cost": "index s"}
    title = " and ".join(word for word, column in known.items() if any(row[column] for row in records)).capitalize()
    return _without_empty(title, records, f"Timed on {'; '.join(machines)}." if machines else "")
