"""One call of `sense watch`: open or start the watch, count a slot, and say what comes next."""

from __future__ import annotations

import contextlib
import json
import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa

import testbed
from testbed import formats
from testbed_sensing.top_m import populations
from testbed_sensing.top_m.environments import Activity
from testbed_sensing.top_m.lists import check_printable, read_names
from testbed_sensing.top_m.monitor import Monitor, Settings

_BEST_COLUMNS = ("rank", "author", "posted", "watched")
log = logging.getLogger("testbed")


@dataclass(frozen=True)
class Files:
    """The files of one call, and how to read them."""

    users: Path | None
    activity: Path | None
    seen: Path | None
    slot: str | None
    timezone: str | None
    rename: Mapping[str, str]
    encoding: str

    def __post_init__(self) -> None:
        if self.users and self.activity:
            raise testbed.Error("give --users or --activity, not both")
        if self.slot and not self.activity:
            raise testbed.Error("--slot cuts the log of --activity into slots; the number of slots is --slots")

    def names(self, path: Path) -> pa.Array:
        """Read a list of users."""
        return read_names(path, rename=self.rename, encoding=self.encoding)


def advance(path: Path, given: Mapping[str, Any], files: Files, number: int | None) -> Monitor:
    """Return the watch after this call, saved. `given` has the settings that were typed."""
    if number and not files.seen:
        raise testbed.Error("--number says which slot --seen is for; give both")
    if not path.exists() and (files.seen or not (files.users or files.activity)):
        raise testbed.InputError("there is no watch here yet. Start one with --users, --m, --batch and --slots.", path)
    posters = files.seen and files.names(files.seen)  # before the lock: they may be piped from another call
    writes = files.seen or not path.exists()
    with filelock.FileLock(f"{path}.lock") if writes else contextlib.nullcontext():
        if not path.exists():
            monitor = _start(given, files)
            monitor.save(path)
            return monitor
        monitor = Monitor.load(path)
        _check_same(monitor, given, files, path)
        if files.seen and _is_current(number, monitor.state.slot + 1):
            monitor.see(posters, files.seen)
            monitor.save(path)
        return monitor


def show(monitor: Monitor, *, best: bool, as_json: bool) -> None:
    """Print whom to watch or, if that is asked or the watch is over, the answer."""
    names, done, slots = monitor.named(monitor.pending()).to_pylist(), monitor.state.slot, monitor.settings.slots
    if as_json:
        summary = {"slot": done + 1 if names else None, "done": done, "slots": slots, "finished": not names}
        answer = [dict(zip(_BEST_COLUMNS, row, strict=True)) for row in monitor.best()]
        print(json.dumps({**summary, "watch": names, "best": answer}))
    elif best or not names:
        log.info("%s after slot %s", "the most active users" if names else "the watch is over", f"{done:,}")
        formats.write_csv(_BEST_COLUMNS, monitor.best(), sys.stdout)
    else:
        log.info("watch these in slot %s%s", f"{done + 1:,}", f" of {slots:,}" if slots else "")
        print("\n".join(names))


def _start(given: Mapping[str, Any], files: Files) -> Monitor:
    if missing := [f"--{name}" for name in ("m", "batch") if name not in given]:
        raise testbed.Error(f"a new watch needs {' and '.join(missing)}")
    settings = Settings.parse(given)
    if settings.guaranteed and settings.slots:
        raise testbed.Error("a sensor with `epsilon` runs until its guarantee holds; drop --slots")
    names, activity = _population(settings, files)
    if not settings.guaranteed and not settings.slots:
        if not activity:
            raise testbed.Error("a new watch needs --slots")
        settings = settings.model_copy(update={"slots": activity.slots})
    with testbed.blame(settings.sensor):
        return Monitor.begin(settings, names, activity)


def _population(settings: Settings, files: Files) -> tuple[pa.Array, Activity | None]:
    if files.users:
        names = populations.numbered(files.names(files.users))[0]
        check_printable(names, files.users)
        return names, None
    assert files.activity
    population = populations.read_activity(
        files.activity,
        slot=populations.slot_seconds(files.slot),
        slots=settings.slots,
        rename=files.rename,
        timezone=files.timezone,
        encoding=files.encoding,
    )
    check_printable(population.names, files.activity)
    return population.names, population.activity


def _check_same(monitor: Monitor, given: Mapping[str, Any], files: Files, path: Path) -> None:
    """Let the starting command be repeated, but never replace a watch or ignore a setting."""
    kept, asked = monitor.settings.describe(), Settings.parse({**monitor.settings.describe(), **given}).describe()
    changed = [f"--{name}" for name in given if asked[name] != kept[name]]
    if files.users and not _population(monitor.settings, files)[0].equals(monitor.names):
        changed.append("--users")
    if files.activity:
        changed.append("--activity")
    if changed:
        raise testbed.InputError(f"this watch has begun, so {changed[0]} cannot change it. Name a new file.", path)


def _is_current(number: int | None, current: int) -> bool:
    if number is None or number == current:
        return True
    if number > current:
        raise testbed.Error(f"--number is {number:,}, but the watch is at slot {current:,}")
    log.info("slot %s was counted before, and is not counted again", f"{number:,}")
    return False
