"""Execute an experiment on several collections: an ordinary version for each, and one that refers to them.

The version of the collection `cisi` in the experiment `suite` is called `suite/cisi`. If its parameters are borrowed,
`suite/cisi/own` is what it gives with its own.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from testbed import analysis
from testbed.analysis import collections
from testbed.analysis.result import Borrowed, Result
from testbed.core import watch
from testbed.core.errors import Error, blame
from testbed.experiment import transfer
from testbed.experiment.config.spec import Suite
from testbed.experiment.edges import edge_notes
from testbed.experiment.execute import Bench
from testbed.experiment.origins import commit_of
from testbed.experiment.plan import Plan
from testbed.experiment.results import reported, result_of, stored_folds
from testbed.experiment.version import execute, now, settle_name
from testbed.identity import cache, code
from testbed.identity.traces import Trace, trace_of
from testbed.store.records import Json, Member, Version, new_id
from testbed.store.store import Store


@dataclass
class _Parts:
    """By collection, the versions with its own parameters, and those that are reported."""

    own: dict[str, Version] = field(default_factory=dict)
    shown: dict[str, Version] = field(default_factory=dict)
    picks: dict[str, dict[str, transfer.Pick]] = field(default_factory=dict)
    """Only if the parameters are borrowed, as are the next four."""
    borrowed: list[Borrowed] = field(default_factory=list)
    final: Json = field(default_factory=dict)
    tried: list[str] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)
    cached: dict[str, dict[str, bool]] = field(default_factory=dict)


def execute_suite(suite: Suite, store: Store, force: bool = False) -> tuple[Version, Result]:
    """Return the record of the whole, and its result, which says what came from the store."""
    parts, benches = _Parts(), dict[str, Bench]()
    with watch.unobserved(), cache.distrusted() if force else contextlib.nullcontext():
        for name, experiment in suite.collections.items():
            bench = benches.setdefault(name, Bench(experiment)) if suite.across else None
            named = replace(experiment, name=f"{suite.name}/{name}{'/own' * suite.across}", within=suite.name)
            with transfer.on_collection(name):
                parts.own[name], result = execute(named, store, force, bench)
                if not result.units:
                    raise Error("it has no ground truth, so there can be no mean over collections")
            parts.cached[name] = {key: system.cached for key, system in result.systems.items()}
        if suite.across:
            _borrow(transfer.Transfer(suite, store, force, benches), parts)
        version = _version(suite, parts, store)
    settle_name(version, store)
    result = result_of(version)
    for key, system in result.systems.items():
        system.cached = all(cached[key] for cached in parts.cached.values())
        for name, part in result.collections.items():
            part.systems[key].cached = parts.cached[name][key]
    return version, result


def _borrow(lender: transfer.Transfer, parts: _Parts) -> None:
    suite, measure = lender.suite, lender.first.measures[0].name
    for name in (name for name in suite.collections if name not in suite.train):
        picks = parts.picks[name] = lender.picks(suite.training(name))
        experiment = replace(lender.fixed(name, picks), name=f"{suite.name}/{name}", within=suite.name)
        with transfer.on_collection(name):
            parts.shown[name], result = execute(experiment, lender.store, lender.force, lender.benches[name])
        for key, own in parts.own[name].outline.systems.items():
            parts.cached[name][key] &= result.systems[key].cached
            if own.cells or own.learned:
                price = Borrowed(
                    system=key,
                    collection=name,
                    own=own.scores[measure],
                    others=result.systems[key].scores[measure],
                    defaults=lender.with_defaults(name, key),
                    params=own.cells[picks[key].cell].params if own.cells else {},
                )
                parts.borrowed.append(price)
    picks = lender.picks(suite.training(None))
    plans = [Plan(lender.fixed(name, picks)) for name in suite.collections]
    parts.final = {key: _common([plan.systems[key].about["system"] for plan in plans]) for key in picks}
    parts.trace = lender.trace
    parts.tried = sorted(lender.tried.difference(*(v.runs for v in (*parts.own.values(), *parts.shown.values()))))


def _version(suite: Suite, parts: _Parts, store: Store) -> Version:
    shown = parts.shown or parts.own
    members = {
        name: Member(own.id, shown[name].id if name in shown else "", suite.part_of[name], own.task, own.encoding)
        for name, own in parts.own.items()
    }
    trace = parts.trace | trace_of(watch.Uses(modules={collections.__name__, transfer.__name__}))
    files = {file.label: file.digest for label, digest in trace.code.items() if (file := code.find(label, digest))}
    prices = [price.model_dump() for price in parts.borrowed]
    id = new_id([suite.name, [*msgspec.to_builtins(members).items()], prices, parts.final, files])
    if stored := store.get(Version, id):
        return stored
    result, versions = _result(suite, parts, store), [*parts.own.values(), *parts.shown.values()]
    untuned = {
        key: system for key, system in versions[0].outline.systems.items() if not (system.cells or system.learned)
    }
    fixed = {key: _common([own.outline.systems[key].params for own in parts.own.values()]) for key in untuned}
    across = ({"by": "collection"} if suite.across else {}) | ({"train": list(suite.train)} if suite.train else {})
    version = msgspec.structs.replace(
        versions[0],
        id=id,
        experiment=suite.name,
        within="",
        commit=commit_of(next(iter(suite.collections.values())).home),
        created=result.created,
        tuning=versions[0].tuning | across,
        data={f"{name}.{key}": data for name, own in parts.own.items() for key, data in own.data.items()},
        files=list({file.digest: file for version in versions for file in version.files}.values()),
        code=dict(sorted((_joined(versions, "code") | files).items())),
        libraries=_joined(versions, "libraries"),
        used=_joined(versions, "used"),
        sources=_joined(versions, "sources"),
        unhashable=sorted({label for version in versions for label in version.unhashable}),
        plugins=list({repr(plugin): plugin for version in versions for plugin in version.plugins}.values()),
        units="",
        folds=None,
        runs={},
        exhibits=[],
        collections=members,
        final=parts.final or fixed,
        tried=parts.tried,
        result=result.model_dump(mode="json", exclude_defaults=True),
    )
    return store.put(version)


def _result(suite: Suite, parts: _Parts, store: Store) -> Result:
    first, shown = next(iter(suite.collections.values())), parts.shown or parts.own
    given = {name: _collection(name, suite, parts, store) for name in shown}
    with blame(f"a measure of the {first.task}"):
        result = collections.compare_collections(
            given,
            first.measures,
            baselines=first.baselines,
            test=first.test,
            all_pairs=first.all_pairs,
            seed=first.seed,
            margin=first.margin,
            tuned="train" if suite.train else "others" if suite.across else "within",
        )
    result.experiment, result.task, result.unit, result.created = suite.name, first.task.name, first.task.unit, now()
    result.borrowed, result.tuned_on = parts.borrowed, list(suite.training(None)) if parts.borrowed else []
    for key, system in result.systems.items():
        system.params = _by_collection({name: own.outline.systems[key].params for name, own in parts.own.items()})
    for name, version in shown.items():
        part = result.collections[name] = result_of(version)
        part.part_of, own = suite.part_of[name], result_of(parts.own[name])
        for price in (price for price in parts.borrowed if price.collection == name):
            system, alone = part.systems[price.system], own.systems[price.system]
            system.cells, system.effects, system.learned = alone.cells, alone.effects, alone.learned
            system.chosen, part.tuned_on = [price.params] if alone.cells else [], list(suite.training(name))
        for key, pick in parts.picks.get(name, {}).items():
            part.notes += edge_notes(key, first.systems[key], [pick.cell])
    for note in dict.fromkeys(note for part in result.collections.values() for note in part.notes):
        result.notes.append(f"{', '.join(name for name, p in result.collections.items() if note in p.notes)}: {note}")
    if any(collection.units.groups is None and len(collection.units.ids) == 1 for collection in given.values()):
        result.notes.append(f"A collection with one {first.task.unit} leaves the mean with no interval and no test.")
    return result


def _collection(name: str, suite: Suite, parts: _Parts, store: Store) -> collections.Collection:
    own, version, systems = parts.own[name], (parts.shown or parts.own)[name], {}
    for key, standing in own.outline.systems.items():
        units, rows = reported(version, version.outline.systems[key].run, store)
        cells = [analysis.Entry(reported(own, cell.run, store)[1], params=cell.params) for cell in standing.cells]
        labels = [cell.params for cell in standing.cells]
        chosen = [parts.picks[name][key].cell] if suite.across else map(labels.index, standing.chosen)
        systems[key] = analysis.Entry(rows, cells, list(chosen) if cells else [], standing.learned, standing.compare)
    return collections.Collection(units, systems, stored_folds(version, store), suite.part_of[name])


def _joined(versions: list[Version], table: str) -> dict[str, str]:
    return {key: value for version in versions for key, value in getattr(version, table).items()}


def _common(tables: list[Json]) -> Json:
    """Return the keys of a system that no collection sets otherwise."""
    return {key: value for key, value in tables[0].items() if all(table[key] == value for table in tables)}


def _by_collection(tables: Mapping[str, Json]) -> dict[str, Any]:
    """Return a system's keys, with each collection's value where they differ."""
    common = _common(list(tables.values()))
    keys = next(iter(tables.values()))
    return {key: common[key] if key in common else {name: table[key] for name, table in tables.items()} for key in keys}
