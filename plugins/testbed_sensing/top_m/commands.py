"""`testbed sense watch` and `testbed sense budget`."""

from pathlib import Path
from typing import Annotated

import typer

from testbed.cli import options

Top = Annotated[int | None, typer.Option("--m", "-m", metavar="N", min=1, help="How many users to find.")]
Batch = Annotated[int | None, typer.Option(metavar="N", min=1, help="How many users can be watched in one slot.")]
Slot = Annotated[str | None, typer.Option(metavar="LENGTH", help="The length of a slot, such as 30m, 6h or 1d.")]


def watch(
    state: Annotated[Path, typer.Argument(metavar="STATE", help="The file that keeps the watch between slots.")],
    users: Annotated[Path | None, typer.Option(metavar="FILE", help="Start a watch of these users.")] = None,
    activity: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start a watch, and play it on this log of author and time.")
    ] = None,
    m: Top = None,
    batch: Batch = None,
    slots: Annotated[int | None, typer.Option(metavar="N", min=1, help="The budget, in slots.")] = None,
    sensor: Annotated[str | None, typer.Option(metavar="METHOD", help="The sensor.  [default: bayes]")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The seed of the users' order.  [default: 0]")] = None,
    seen: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Close the current slot: these watched users posted.")
    ] = None,
    number: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The slot that --seen is for, so a retry counts once.")
    ] = None,
    best: Annotated[bool, typer.Option("--best", help="Print the most active users so far, as CSV.")] = False,
    slot: Slot = None,
    timezone: options.Timezone = None,
    column: options.Columns = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Say whom to watch in the next slot, one name a line, and take what was seen.

    Start with --users, --m, --batch and --slots. After each slot, give --seen. When the watch is over, the most active
    users are printed. A list of users is a .txt file of one name a line, or a table with a column `author`.
    """
    from testbed import formats
    from testbed_sensing.top_m import watching

    chosen = {"m": m, "batch": batch, "slots": slots, "sensor": sensor and options.method(sensor), "seed": seed}
    given = {name: value for name, value in chosen.items() if value is not None}
    files = watching.Files(users, activity, seen, slot, timezone, formats.column_names(column), encoding)
    watching.show(watching.advance(state, given, files, number), best=best, as_json=as_json)


def budget(
    epsilon: Annotated[float, typer.Option(metavar="E", help="The largest error, as a chance of a post in a slot.")],
    delta: Annotated[float, typer.Option(metavar="D", help="The chance that the error is larger.")] = 0.05,
    users: Annotated[int | None, typer.Option(metavar="N", min=1, help="How many users there are.")] = None,
    m: Top = None,
    batch: Batch = None,
    sensor: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="A sensor to plan for, in place of all. Repeatable.")
    ] = None,
    slot: Slot = None,
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Say how many slots a guarantee needs: for one user's rate or, with --users, --m and --batch, for the top m."""
    from testbed_sensing.top_m import budgets

    sensors = [options.method(text) for text in sensor or []]
    budgets.show(budgets.plan(epsilon, delta, users, m, batch, sensors), slot, as_json=as_json)
