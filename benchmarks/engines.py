"""Time this project beside Lucene, PISA and bm25s, one after another in one run, and print a table.

`--data` holds `news/`, with `docs/*.jsonl.gz`, and `.tsv` and `.qrels` files of `titles` and `articles`.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from environments import python_for

ENGINES = ["testbed", "lucene", "pisa", "bm25s"]
COUNTS_MAY_DIFFER = 0.05  # the tokenizers differ, and PISA drops likelihoods that it clips to 0

Row = tuple[str, str, str, float | None]
"""A label, our task, the peers' task that it is set against, and the ratio that is the target."""
ROWS: list[Row] = [
    ("Index", "index", "index", 3),
    ("Titles, BM25", "titles/bm25", "titles/bm25", 3),
    ("Articles, BM25", "articles/bm25", "articles/bm25", 3),
    ("Titles, query likelihood", "titles/ql", "titles/ql", 10),
    ("Articles, query likelihood", "articles/ql", "articles/ql", 30),
    ("Titles, a plugin's smoother", "titles/ql-plugin", "titles/ql", None),
    ("Articles, a plugin's smoother", "articles/ql-plugin", "articles/ql", None),
    ("Titles, that smoother with declarations", "titles/ql-declared", "titles/ql", None),
    ("Articles, that smoother with declarations", "articles/ql-declared", "articles/ql", None),
    ("Articles, `dcm`", "articles/dcm", "articles/ql", 25),
    ("Articles, `hypergeometric`", "articles/hypergeometric", "articles/ql", 25),
    ("Articles, `backoff-kl`", "articles/backoff-kl", "articles/ql", 8),
    ("Titles, `sdm`", "titles/sdm", "titles/sdm", 12),
    ("Titles, `bm25f`", "titles/bm25f", "titles/bm25", None),
    ("Titles, BM25 with RM3", "titles/rm3", "titles/rm3", 3),
    ("Titles, 24 values of μ, scored", "titles/sweep", "titles/sweep", 8),
    ("Articles, 24 values of μ, scored", "articles/sweep", "articles/sweep", 18),
]


def measure(engine: str, data: Path, tasks: Sequence[str], keep: Path | None = None) -> dict[str, float]:
    """Run a driver. It opens the index that it left in `keep`, unless indexing is among the tasks."""
    driver = Path(__file__).parent / "drivers" / f"drive_{engine}.py"
    if keep and ("index" in tasks or not (keep / "built").exists()):
        shutil.rmtree(keep, ignore_errors=True)
        keep.mkdir()
    with tempfile.TemporaryDirectory() as work:
        command = [python_for(engine), driver, data, keep or work, *(t for t in dict.fromkeys(tasks) if t != "index")]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{engine} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def compare(data: Path, rows: Sequence[Row], engines: Sequence[str], keep: Path | None = None) -> None:
    """Print the table, and fail if a peer gave other numbers of results. Only the peers' indexes are kept."""
    ours = measure("testbed", data, [row[1] for row in rows])
    peers = {peer: measure(peer, data, [row[2] for row in rows], keep and keep / peer) for peer in engines[1:]}
    print(f"| Seconds | {' | '.join(engines)} | Against the best | Target |\n|---{'|--:' * (len(engines) + 2)}|")
    more = [("Index", "index")] * all(row[1] != "index" for row in rows)
    more += [("Peak memory, MB", "memory"), ("On disk, MB", "disk")]
    for label, our_task, their_task, target in [*rows, *((label, task, task, None) for label, task in more)]:
        theirs = [figures.get(their_task) for figures in peers.values()]
        best = min(filter(None, theirs), default=None) if their_task != "disk" else None
        cells = [f"{value:.{3 if value < 100 else 5}g}" if value else "" for value in (ours[our_task], *theirs)]
        ratio = f"{best / ours[our_task]:.1f}×" if best else ""
        print(f"| {label} | {' | '.join(cells)} | {ratio} | {f'{target}×' if target else ''} |", flush=True)
    for peer, figures in peers.items():
        for key in (key for key in figures.keys() & ours.keys() if key.endswith(" results")):
            if abs(figures[key] - ours[key]) > COUNTS_MAY_DIFFER * ours[key]:
                raise SystemExit(f"the table is void: {peer} gave {figures[key]:,} {key}, and testbed {ours[key]:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--peers", nargs="*", choices=ENGINES[1:], default=ENGINES[1:])
    parser.add_argument("--only", nargs="+", metavar="TASK", help="such as titles/bm25; by default all")
    given = parser.parse_args()
    compare(
        given.data / "news", [row for row in ROWS if not given.only or row[1] in given.only], ["testbed", *given.peers]
    )


if __name__ == "__main__":
    main()
