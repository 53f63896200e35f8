"""How many slots a guarantee needs."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import testbed
from testbed import report
from testbed_sensing.top_m.populations import MOST_USERS, duration_text, slot_seconds
from testbed_sensing.top_m.sensors.rounds import Elimination
from testbed_sensing.top_m.watcher import Problem, Watcher, slots_for

_SCHEDULED = ("uniform", "quantiling", "halving", "median-elimination", "enhanced-halving")


@dataclass(frozen=True)
class Plan:
    """A guarantee in words, and the slots and pulls that each way to it takes."""

    goal: str
    costs: Sequence[tuple[str, int, int]]


def plan(epsilon: float, delta: float, users: int | None, m: int | None, batch: int | None, sensors: list[Any]) -> Plan:
    """Return the cost of estimating one rate by Hoeffding's bound or, given a population, of finding its top m."""
    guarantee, sure = {"epsilon": epsilon, "delta": delta}, f"except with a chance of {delta:g}"
    Watcher.of({"name": "uniform", **guarantee})  # checks the bounds of both
    if not (users or m or batch or sensors):
        slots = math.ceil(math.log(2 / delta) / (2 * epsilon**2))
        return Plan(f"One user's rate within {epsilon:g}, {sure}", [("hoeffding", slots, slots)])
    if not (users and m and batch):
        raise testbed.Error("a budget for the top m needs all of --users, --m and --batch")
    if users > MOST_USERS:
        raise testbed.Error(f"--users is {users:,}; the limit is {MOST_USERS:,}")
    problem, costs = Problem(users, m, batch, slots=0), []
    for given in sensors or _SCHEDULED:
        sensor: Watcher[Any] = Watcher.of(given)
        if not isinstance(sensor, Elimination):
            raise testbed.Error(f"the {sensor} has no fixed schedule. Choose from: {', '.join(_SCHEDULED)}.")
        if sensor.model_fields_set & guarantee.keys():
            raise testbed.Error("give the guarantee with --epsilon and --delta, not in --sensor")
        rounds = sensor.model_copy(update=guarantee).rounds(problem)
        slots = sum(slots_for(one.users, one.times, batch) for one in rounds)
        label = " ".join([sensor.name, *(f"{key}={value}" for key, value in sensor if key in sensor.model_fields_set)])
        costs.append((label, slots, sum(one.users * one.times for one in rounds)))
    return Plan(f"The top {m:,} of {users:,} users with a strong error of at most {epsilon:g}, {sure}", costs)


def show(planned: Plan, slot: str | None, *, as_json: bool) -> None:
    """Print a plan, with the time that it takes if the length of a slot is given."""
    seconds = slot_seconds(slot)
    if as_json:
        costs = {
            name: {"slots": slots, "pulls": pulls, "seconds": seconds and slots * seconds}
            for name, slots, pulls in planned.costs
        }
        print(json.dumps({"goal": planned.goal, "methods": costs}))
        return
    columns = ["method", "slots", "pulls", *(["time"] if seconds else [])]
    rows = [[*cost, *([duration_text(cost[1] * seconds)] if seconds else [])] for cost in planned.costs]
    report.print_listing(testbed.Listing(title=planned.goal, columns=columns, rows=rows))
