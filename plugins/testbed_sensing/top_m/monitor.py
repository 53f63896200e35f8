"""A watch in real time: a sensor, its users' names and its state, kept in one file between slots."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

import testbed
from testbed import formats
from testbed_sensing.top_m.environments import Activity, Referee, Replay
from testbed_sensing.top_m.populations import MOST_SLOTS, MOST_USERS, user_keys
from testbed_sensing.top_m.watcher import Guaranteed, Problem, Watcher


class Settings(testbed.Parameters):
    """What is fixed when a watch starts."""

    format: Literal[1] = Field(default=1, description="The version of the state file.")
    m: int = Field(ge=1, le=MOST_USERS, description="How many users to find.")
    batch: int = Field(ge=1, le=MOST_USERS, description="How many users can be watched in one slot.")
    slots: int | None = Field(default=None, ge=1, le=MOST_SLOTS, description="The budget; none under a guarantee.")
    sensor: Watcher = testbed.named("bayes", "How to choose whom to watch.")
    seed: int = Field(default=0, ge=0, description="The seed of the users' order.")

    @property
    def guaranteed(self) -> bool:
        """Whether the sensor decides when to stop."""
        return isinstance(self.sensor, Guaranteed) and self.sensor.epsilon is not None


class Monitor:
    """One watch. `names` are sorted; the sensor knows them in an order drawn from the seed."""

    def __init__(self, settings: Settings, names: pa.Array, order: np.ndarray) -> None:
        self.settings, self.names, self.order = settings, names, order
        self.problem = Problem(len(names), settings.m, settings.batch, settings.slots or np.iinfo(np.int32).max)
        self.referee = Referee(settings.sensor, self.problem)
        self.state = settings.sensor.start(self.problem)

    @classmethod
    def begin(cls, settings: Settings, names: pa.Array, activity: Activity | None = None) -> Self:
        """Start a watch. With a log, take from it what is seen in as many slots as it has."""
        monitor = cls(settings, names, np.random.default_rng(settings.seed).permutation(len(names)))
        if activity:
            replay = Replay(activity, monitor.problem, np.random.default_rng(settings.seed))
            replay.play(monitor.referee, monitor.state, activity.slots)
            monitor.order = replay.order
        return monitor

    def pending(self) -> np.ndarray:
        """Return the users to watch now: none once the watch is over."""
        return self.referee.choice(self.state) if self.state.slot < self.problem.slots else np.empty(0, np.int64)

    def named(self, users: np.ndarray) -> pa.Array:
        """Return the names of the sensor's users."""
        return self.names.take(formats.to_arrow(self.order[users]))

    def see(self, posters: pa.Array, source: Path) -> None:
        """Close the current slot, in which these of the watched users posted."""
        if not len(users := self.pending()):
            raise testbed.Error(f"this watch ended after slot {self.state.slot:,}, and takes no more")
        watched, seen = user_keys(self.named(users)), user_keys(posters)
        if len(strangers := posters.filter(pc.invert(pc.is_in(seen, value_set=watched)))):
            cause = f"{strangers[0].as_py()!r} is not among the users watched in slot {self.state.slot + 1:,}"
            raise testbed.InputError(f"{cause}. Is this another slot's file? Nothing was counted.", source)
        self.referee.tell(self.state, users, formats.to_numpy(pc.is_in(watched, value_set=seen)))

    def best(self) -> Sequence[tuple[int, str, int, int]]:
        """Return the answer so far: each user's rank, name, slots with a post, and slots watched."""
        users = self.referee.answer(self.settings.sensor.answer(self.state))
        counts = self.state.posts[users].tolist(), self.state.pulls[users].tolist()
        return list(zip(range(1, len(users) + 1), self.named(users).to_pylist(), *counts, strict=True))

    def save(self, path: Path) -> None:
        """Replace the file in one step, so a kill leaves the old state or the new one."""
        text, offsets = formats.to_bytes(self.names)
        settings = np.frombuffer(json.dumps(self.settings.describe()).encode(), np.uint8)
        state = {f"state.{name}": value for name, value in vars(self.state).items() if name != "problem"}
        with formats.atomic_write(path) as stream:
            np.savez(
                stream, allow_pickle=False, settings=settings, text=text, offsets=offsets, order=self.order, **state
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        try:
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as saved:
                names = formats.from_bytes(saved["text"], saved["offsets"])
                names.validate(full=True)
                monitor = cls(Settings.parse(json.loads(saved["settings"].tobytes())), names, saved["order"])
                for name in vars(monitor.state).keys() - {"problem"}:
                    value = saved[f"state.{name}"]
                    setattr(monitor.state, name, value if value.ndim else value.item())
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise testbed.InputError(f"this is not the state of a watch, or it is damaged ({error})", path) from None
        return monitor
