"""Time reading, fusing and scoring runs beside ranx, and check that each fusion that both have gives ranx's ranking.

`--data` holds `robust03/`, with `qrels.txt.gz` and `runs/`. On its first use, ranx compiles for several minutes.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from environments import python_for

import testbed
from testbed import formats

NORMS = {"min-max": "min-max", "max": "max", "sum": "sum", "z-score": "zmuv", "rank": "rank", "none": None}
TOPICS, DEPTH = 10, 987  # a depth that leaves ProbFuse a short last segment


def ask_ranx(*arguments: str | Path, given: Any = None) -> Any:
    command = [python_for("ranx"), Path(__file__).parent / "drivers" / "drive_ranx.py", *arguments]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"ranx failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def timed(qrels_file: Path, *run_files: Path) -> dict[str, float]:
    start = time.perf_counter()
    qrels, runs = formats.read_qrels(qrels_file), [formats.read_run(file) for file in run_files]
    read = time.perf_counter()
    fused = [testbed.fuse(runs, "rrf"), testbed.fuse(runs, "combsum")]
    merged = time.perf_counter()
    for run in [*runs, *fused]:
        testbed.evaluate(run, qrels, ["AP", "nDCG@10"])
    return {"Read": read - start, "Fuse": merged - read, "Score": time.perf_counter() - merged}


def speed(files: Sequence[Path]) -> None:
    """Both read plain files, fuse by RRF and by CombSUM, and score every run: the better of two goes, once warm."""
    with tempfile.TemporaryDirectory() as work:
        plain = [Path(work, file.stem) for file in files]
        for file, copy in zip(files, plain, strict=True):
            copy.write_bytes(gzip.decompress(file.read_bytes()))
        timed(*plain[:3])
        ours = min((timed(*plain) for _ in range(2)), key=lambda parts: sum(parts.values()))
        theirs = ask_ranx("time", *plain)
    print("| Seconds | testbed | ranx | Ratio |\n|---|--:|--:|--:|")
    rows = [(step, ours[step], theirs[step]) for step in ours] + [("All", sum(ours.values()), sum(theirs.values()))]
    for step, our_time, their_time in rows:
        print(f"| {step} | {our_time:.2f} | {their_time:.2f} | {their_time / our_time:.1f}× |")


def cases(names: Sequence[str]) -> dict[str, tuple[Any, tuple[str, str | None, dict[str, Any]]]]:
    """Return, by label, each fusion as we name it, and ranx's method, normalisation and parameters."""
    weights = {name: float(number) for number, name in enumerate(names, 1)}
    return {
        **{f"combsum, {own}": ({"name": "combsum", "norm": own}, ("sum", norm, {})) for own, norm in NORMS.items()},
        **{f"comb{rule}": (f"comb{rule}", (rule, "min-max", {})) for rule in ("mnz", "anz", "max", "min", "med")},
        "combsum, weighted": (
            {"name": "combsum", "weights": weights},
            ("wsum", "min-max", {"weights": list(weights.values())}),
        ),
        "rrf": ("rrf", ("rrf", None, {})),
        "isr": ("isr", ("isr", None, {})),
        "rbc": ("rbc", ("rbc", None, {"phi": 0.95})),
        "posfuse": ("posfuse", ("posfuse", None, {})),
        "probfuse": ("probfuse", ("probfuse", None, {"n_segments": 25})),
    }


def without_ties(run: testbed.Run) -> testbed.Run:
    """Keep the order, with scores that are positive and all different."""
    return run.rescored(2 + run.scaled_scores() - 1e-6 * run.ranks)


def agreement(qrels_file: Path, *run_files: Path) -> None:
    judged = formats.read_qrels(qrels_file)
    qrels = {topic: dict(judged[topic]) for topic in sorted(judged)[:TOPICS]}
    aligned = formats.align([without_ties(formats.read_run(file).select(list(qrels)).cut(DEPTH)) for file in run_files])
    runs = {file.stem: run for file, run in zip(run_files, aligned, strict=True)}
    asked = cases(list(runs))
    given = {"qrels": qrels, "runs": [run.to_dict() for run in aligned], "cases": [case for _, case in asked.values()]}

    def grades(run: testbed.Run) -> np.ndarray:
        return np.array([qrels[topic].get(doc, 0) for topic in run for doc in run[topic]])

    training = testbed.Training(testbed.Lists(runs), grades, lambda run: np.zeros(len(run)))
    print("| Fusion | Results | Largest relative difference in score | Same ranking |\n|---|--:|--:|---|")
    for (label, (fusion, _)), answer in zip(asked.items(), ask_ranx("fuse", given=given), strict=True):
        run = testbed.fuse(runs, testbed.Fusion.of(fusion).fit(training), depth=DEPTH * len(runs))
        theirs = np.array([answer[topic][doc] for topic in run for doc in run[topic]])
        difference = np.max(np.abs(theirs - run.scores) / np.maximum(np.abs(theirs), 1e-300))
        rises = (np.diff(theirs) > 1e-9 * np.abs(theirs[1:])) & (np.diff(run.rows) == 0)
        same = len(theirs) == sum(map(len, answer.values())) and not rises.any()
        print(f"| {label} | {len(theirs):,} | {difference:.0e} | {'yes' if same else 'NO'} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--only", choices=["speed", "agreement"])
    given = parser.parse_args()
    files = [given.data / "robust03" / "qrels.txt.gz", *sorted(given.data.glob("robust03/runs/*.gz"))]
    if given.only != "agreement":
        speed(files)
        print()
    if given.only != "speed":
        agreement(*files)


if __name__ == "__main__":
    main()
