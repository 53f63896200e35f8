"""Time `testbed run` with priors, with a reranking, and with learned weights for 100 runs.

The searches are those of `scale.py`'s short queries on 200,000 passages. The 100 runs are copies of the nine in
`robust03/`, with noise in their scores. What a system takes is in the store before it is timed.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scale import written

from testbed import formats

RUNS = 100


def timed(folder: Path, label: str, *lines: str) -> None:
    (folder / "timed.toml").write_text("\n".join(lines), "utf-8")
    start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "testbed", "run", "timed.toml"], cwd=folder, capture_output=True, check=True)
    seconds, used = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"| {label} | {seconds:.1f} | {used:.1f} |", flush=True)


def searches(folder: Path, passages: Path) -> None:
    files = {"docs": "docs", "topics": "short.tsv", "qrels": "short.qrels"}
    data = "\n".join(f"data.{key} = '{passages / name}'" for key, name in files.items())
    plain = "systems.plain.ranker = 'bm25'"
    timed(folder, "Indexing, and one search", data, "systems.first = { ranker = 'bm25', depth = 5 }")
    timed(folder, "BM25", data, plain)
    timed(folder, "With the prior `length`", data, "systems.prior = { ranker = 'bm25', priors = ['length'] }")
    timed(folder, "With `length` and `links`", data, "systems.two = { ranker = 'bm25', priors = ['length', 'links'] }")
    again = "systems.again = { rerank = 'plain', ranker = 'multinomial', rerank_depth = 100 }"
    timed(folder, "Reranking its top 100", data, plain, again)


def fusions(folder: Path, robust: Path) -> None:
    runs, random = [formats.read_run(file) for file in sorted(robust.glob("runs/*.gz"))], np.random.default_rng(0)
    lines = [f"data.qrels = '{robust / 'qrels.txt.gz'}'"]
    for number in range(RUNS):
        run = runs[number % len(runs)]
        noisy = run.rescored(run.scaled_scores() + random.normal(0, 0.05, len(run.docs)))
        (folder / f"{number}.run").write_bytes(b"".join(formats.write_run(noisy, "noisy")))
        lines.append(f"systems.r{number}.run = '{number}.run'")
    timed(folder, f"Reading and scoring {RUNS} runs", *lines)
    fused = f"systems.fused.of = {[f'r{number}' for number in range(RUNS)]}"
    learned = "systems.fused.fusion = { name = 'combsum', weights = 'learn' }"
    timed(folder, "`combsum` of those, with learned weights", *lines, fused, learned)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "ir-testbed-scale"))
    parser.add_argument("--only", choices=["searches", "fusions"])
    given = parser.parse_args()
    print("| `run` | Seconds | Processor seconds |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        os.environ["TESTBED_CACHE"] = name
        if given.only != "fusions":
            searches(Path(name), written("200k-passages", given.data / "news", given.work).absolute())
        if given.only != "searches":
            fusions(Path(name), given.data.absolute() / "robust03")


if __name__ == "__main__":
    main()
