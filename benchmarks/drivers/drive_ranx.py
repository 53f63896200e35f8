"""ranx, in its own environment. `time QRELS RUN...` prints seconds; `fuse` answers the JSON on standard input."""

import json
import sys
import time
from typing import Any

import ranx
from ranx import fusion


def timed(qrels_file: str, *run_files: str) -> dict[str, float]:
    start = time.perf_counter()
    qrels = ranx.Qrels.from_file(qrels_file, kind="trec")
    runs = [ranx.Run.from_file(file, kind="trec") for file in run_files]
    read = time.perf_counter()
    fused = [ranx.fuse(runs, norm=None, method="rrf"), ranx.fuse(runs, norm="min-max", method="sum")]
    merged = time.perf_counter()
    for run in [*runs, *fused]:
        ranx.evaluate(qrels, run, ["map@1000", "ndcg@10"])
    return {"Read": read - start, "Fuse": merged - read, "Score": time.perf_counter() - merged}


def fused(asked: dict[str, Any]) -> list[dict[str, dict[str, float]]]:
    qrels, runs = ranx.Qrels(asked["qrels"]), [ranx.Run(run) for run in asked["runs"]]
    answers = []
    for method, norm, params in asked["cases"]:
        if method in ("posfuse", "probfuse"):
            params = {"probs": getattr(fusion, f"{method}_train")(qrels, runs, **params)}
        answers.append(ranx.fuse(runs, norm, method, params).to_dict())
    return answers


if __name__ == "__main__":
    if sys.argv[1] == "time":
        timed(*sys.argv[2:5])  # to warm up, on two of the runs
        print(json.dumps(min((timed(*sys.argv[2:]) for _ in range(2)), key=lambda parts: sum(parts.values()))))
    else:
        print(json.dumps(fused(json.load(sys.stdin))))
