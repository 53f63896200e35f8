"""Time sweeps from a built index, an unchanged experiment, and `log` over 10,000 runs, all through the command line."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from testbed.store.records import RunRecord, Version, new_id
from testbed.store.store import Store

MU = [*range(100, 2001, 100), 2500, 3000, 4000, 5000]
SWEEP = """
measures = ["AP"]
data = {{ docs = "docs", topics = "{topics}.tsv", qrels = "{topics}.qrels" }}
systems.lm.ranker = {{ name = "multinomial", smoother = {{ name = "dirichlet", mu = {mu} }} }}
"""


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "testbed", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def multiply(source: Path, target: Path, runs: int, per_version: int) -> None:
    """Fill a store with copies of a real version and run, under new ids."""
    real, store = Store(source), Store(target)
    version = real.need(Version, real.ids(Version)[0])
    (system,) = version.result["systems"].values()
    run, scored = real.need(RunRecord, system["run"]), version.runs[system["run"]]
    for first in range(0, runs, per_version):
        ids = [store.put(replace(run, key=new_id(number))).id for number in range(first, first + per_version)]
        result = {**version.result, "systems": {f"system {id}": {**system, "run": id} for id in ids}}
        store.put(replace(version, id=new_id(ids), runs=dict.fromkeys(ids, scored), result=result))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", choices=["sweeps", "log"])
    options = parser.parse_args()
    print("| Job | Seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.setdefault("TESTBED_CACHE", str(folder / "cache"))

        def run(topics: str, mu: object, runs: str) -> float:
            (folder / "sweep.toml").write_text(SWEEP.format(topics=topics, mu=mu))
            return seconds("run", folder / "sweep.toml", "--data", options.data / "news", "--runs", folder / runs)

        run("titles", 1000, "warm")
        for topics in ("titles", "articles") if options.only != "log" else ():
            print(f"| 24 values of μ on {topics}, scored and stored | {run(topics, MU, topics):.2f} |")
            print(f"| the same again, from the store | {run(topics, MU, topics):.2f} |")
        for per_version in (5, 1) if options.only != "sweeps" else ():
            multiply(folder / "warm", store := folder / f"many{per_version}", 10_000, per_version)
            took = seconds("log", "--runs", store)
            print(f"| `log` of 10,000 runs in {10_000 // per_version:,} versions | {took:.2f} |")


if __name__ == "__main__":
    main()
