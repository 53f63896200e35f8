"""Peak memory of `search` and `run` for many topics at depth 1000, on generated passages."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EXPERIMENT = 'data = { docs = "docs.tsv", topics = "topics.tsv", qrels = "qrels.txt" }\nsystems.bm25.ranker = "bm25"\n'


def write_texts(path: Path, prefix: str, count: int, words: int, random: np.random.Generator) -> None:
    rows = (random.zipf(1.2, (count, words)) % 30_000).tolist()
    path.write_text("".join(f"{prefix}{n}\t{' '.join(f'w{word}' for word in row)}\n" for n, row in enumerate(rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--topics", type=int, default=100_000)
    count, random = parser.parse_args().topics, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_texts(folder / "docs.tsv", "d", 20_000, 55, random)
        write_texts(folder / "topics.tsv", "q", count, 6, random)
        (folder / "qrels.txt").write_text("".join(f"q{n} 0 d{random.integers(20_000)} 1\n" for n in range(count)))
        (folder / "many.toml").write_text(EXPERIMENT)
        print("| Command | Seconds | Peak MB |\n|---|--:|--:|")
        for command in (["search", "docs.tsv", "topics.tsv"], ["run", "many.toml"]):
            start, variables = time.perf_counter(), os.environ | {"TESTBED_CACHE": name}
            process = subprocess.Popen(
                [sys.executable, "-m", "testbed", *command], cwd=folder, env=variables, stdout=subprocess.DEVNULL
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            assert process.returncode == 0
            print(f"| `{command[0]}` | {time.perf_counter() - start:.0f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
