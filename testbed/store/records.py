"""The kinds of record, as the newest format has them, and how older ones become those."""

from functools import cached_property
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from testbed.identity.digests import value_digest

FORMAT = 2
Json = dict[str, Any]


def new_id(identity: Any) -> str:
    """Return the id of a JSON value, whatever the order of its keys."""
    return value_digest(identity)[:12]


class Record(Struct, kw_only=True, omit_defaults=True, dict=True):
    """A file of the store. `format` is the one that it was written in."""

    folder: ClassVar[str]
    id: str = ""
    format: int = FORMAT


class Result(Record, kw_only=True):
    """What was computed from `key`. It is served again while its `trace`, a shared record, holds."""

    key: str = ""
    trace: str | Json = {}


class Saved(Struct):
    """An output: the digest of its table, of that table's `parts` if it is large, and of each extra table."""

    output: str
    rows: int
    fingerprint: Json
    extras: dict[str, str]
    plain: dict[str, dict[str, str]]
    parts: list[str] = []


class RunRecord(Result, kw_only=True):
    """One system's output. A sweep has `cells` and `chosen` in place of `system`."""

    folder: ClassVar[str] = "runs"
    task: Json
    seed: int
    encoding: str
    system: Json = {}
    inputs: dict[str, str] = {}
    cells: list[str] = []
    couples_units: bool = False
    data: dict[str, str] = {}
    tuning: Json = {}
    chosen: list[int] = []
    model: Json | str | None = None
    """The final fitted system, or the digest of a file that holds it."""
    saved: Saved


class ScoresRecord(Result, kw_only=True):
    """The rows that one output scored. `units` is the id of the shared record that lists them."""

    folder: ClassVar[str] = "scores"
    output: str
    measures: list[str]
    units: str
    notes: list[str]
    types: dict[str, str]
    rows: dict[str, list[Any]]


class Shared(Record, kw_only=True):
    """What many records have in common: units, folds, an exhibit, a trace, or a local plugin's source."""

    folder: ClassVar[str] = "shared"
    units: list[str] = []
    groups: list[str] | None = None
    names: str = ""
    folds: list[int] = []
    exhibit: Json = {}
    trace: Json = {}
    source: str = ""


class Name(Record, kw_only=True):
    """A version was run under an experiment's name. The latest of these says what the name means."""

    folder: ClassVar[str] = "names"
    experiment: str
    version: str
    created: str


class CostRecord(Record, kw_only=True):
    """What the run with this id once cost. Times do not repeat, so they are no part of a run or a version."""

    folder: ClassVar[str] = "costs"
    created: str
    cost: Json


class Reference(Struct):
    """Some data. `paths` lead to it from the store, if it lies near."""

    names: list[str]
    digest: str
    bytes: int | None
    paths: list[str]

    def __str__(self) -> str:
        return ", ".join(self.names) or "data in memory"


class Plugin(Struct, omit_defaults=True):
    """Where some methods came from: a local `file`, from the store if it lies near, or an installed `package`."""

    offers: list[str] = []
    file: str = ""
    package: str = ""


class Stored(Struct, array_like=True):
    """A run as one version had it."""

    output: str
    scores: str
    trace: str = ""


class Standing(Struct):
    """What a version's result says of a system, or of one of its cells."""

    scores: dict[str, float | None]
    run: str = ""
    """A mean over collections has none."""
    params: Json = {}
    compare: bool = True
    learned: bool = False
    cells: list["Standing"] = []
    chosen: list[Json] = []


class Outline(Struct):
    """The part of a version's result that is read without the statistics."""

    units: int
    measures: list[str]
    systems: dict[str, Standing]
    baselines: list[str] = []
    lower_is_better: list[str] = []
    test: str = "t"
    margin: float | None = None


class Member(Struct):
    """One of a version's collections: the version with its `own` parameters, and the one that is `shown`, if any is."""

    own: str
    shown: str
    part_of: str
    task: Json
    encoding: str


class Version(Record, kw_only=True):
    """An experiment's result."""

    folder: ClassVar[str] = "versions"
    experiment: str
    created: str
    partial: bool = False
    commit: str | None = None
    task: Json
    seed: int
    encoding: str
    all_pairs: bool
    tuning: Json
    data: dict[str, Reference]
    files: list[Reference]
    code: dict[str, str]
    libraries: dict[str, str]
    used: dict[str, str] = {}
    """The digest of each other file, and of each variable, that plugins read."""
    unhashable: list[str]
    plugins: list[Plugin] = []
    sources: dict[str, str] = {}
    """For each file of a local plugin, the shared record that has its text."""
    units: str
    folds: str | None
    runs: dict[str, Stored]
    exhibits: list[dict[str, str]]
    within: str = ""
    """The experiment of which it is one collection."""
    collections: dict[str, Member] = {}
    """If there are any, it is the mean over them, and has no units or runs of its own."""
    final: Json = {}
    """With `collections`, the systems that have one set of parameters for a new collection."""
    tried: list[str] = []
    """The runs that tuning across collections needed, and that none of their versions has."""
    result: Json

    @cached_property
    def outline(self) -> Outline:
        return msgspec.convert(self.result, Outline)


def upgraded(kind: type[Record], body: Json) -> Json:
    """Return a record's JSON in the newest format."""
    if body["format"] == 1 and kind is RunRecord:
        body["saved"] = dict(body)
        body["trace"] = {"code": body["code"], "libraries": body["libraries"]}
    if body["format"] == 1 and kind is Version:
        body["plugins"] = [{"file": name} for name in body["code"] if name.endswith(".py") and "/" not in name]
    return body
