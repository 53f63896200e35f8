"""Replay pooling strategies on complete judgments: `python benchmarks/judging.py DATA order|find|cover|speed`.

DATA holds `dl19` and `robust03`, each with `runs/` and its qrels; `cover` takes either alone.
Set OPENBLAS_NUM_THREADS=1.
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

import testbed
from testbed_judging.task import Campaign, usual_scores

RELEVANT = {"dl19": 2, "robust03": 1}
ADAPTIVE = ("move-to-front", "max-mean", "hedge")


def campaign(data: Path, name: str) -> Campaign:
    return Campaign.read(data / name / "runs", next((data / name).glob("qrels.txt*")))


def strategies(name: str) -> dict[str, object]:
    adaptive = {each: {"name": each, "rel": RELEVANT[name]} for each in ADAPTIVE}
    return {"compare": "compare", "find": "find", "depth": "depth", **adaptive}


def order(data: Path, seeds: int) -> None:
    """Kendall's τ with the whole pool's order, after each judgment a topic, as a mean over seeds."""
    dl19 = campaign(data, "dl19")
    truth = list(dl19.truth("nDCG@10").values())
    for name, strategy in strategies("dl19").items():
        taus = np.zeros((2, 30))
        for seed in range(seeds):
            pool = testbed.Pool(dl19.runs, strategy=strategy, seed=seed)
            for step in range(30):
                dl19.judge(pool, pool.next(len(pool.topics)))
                both = list(pool.scores().values()), usual_scores(pool)
                taus[:, step] += [kendalltau(scores, truth).statistic / seeds for scores in both]
        for way, curve in zip(("estimated", "irrelevant"), taus, strict=True):
            needed = np.argmax(curve >= 0.9) + 1 if curve.max() >= 0.9 else "over 30"
            print(f"{name:14} {way:10} τ at 5, 10, 15, 20, 30: {curve[[4, 9, 14, 19, 29]].round(3)}; 0.9 at {needed}")


def find(data: Path, seeds: int) -> None:
    """Relevant documents for a topic, in 40 judgments from the top 50."""
    for name, rel in RELEVANT.items():
        known = campaign(data, name)
        for label, strategy in strategies(name).items():
            found = []
            for seed in range(seeds):
                pool = testbed.Pool(known.runs, strategy=strategy, seed=seed, depth=50)
                grades = [known.judge(pool, pool.next(len(pool.topics))) for _ in range(40)]
                found.append((np.concatenate(grades) >= rel).sum() / len(pool.topics))
            print(f"{name:9} {label:14} {np.mean(found):.2f}")


def stranger(known: Campaign) -> dict[str, dict[str, float]]:
    """Return a run of judged documents that no other has in its top 10, half of them relevant where there are any."""
    pool, random, run = testbed.Pool(known.runs), np.random.default_rng(0), {}
    for topic in pool.topics.values():
        outside = {doc: grade for doc, grade in known.qrels[topic.id].items() if doc not in topic.row_of}
        docs = [doc for good in (True, False) for doc in [d for d in outside if (outside[d] > 0) == good][:5]]
        run[topic.id] = dict(zip(docs, random.random(len(docs)).tolist(), strict=True))
    return run


def cover(data: Path, seeds: int) -> None:
    """How often 95% intervals hold the whole pool's value, after 10 chosen and 10 sampled judgments a topic."""
    for name in (name for name in RELEVANT if (data / name).exists()):
        known = campaign(data, name)
        known.runs["stranger"] = testbed.Run.from_dict(stranger(known))
        lies = {
            topic: {doc: 3 * (grade < 1) for doc, grade in judged.items() if doc[-1] < "5"}
            for topic, judged in known.qrels.items()
        }
        for measure, labels in ("nDCG@10", None), ("nDCG@10", lies), ("P@10", None):
            truth, rows = known.truth(measure), {}
            for seed in range(seeds):
                pool = testbed.Pool(known.runs, measure, seed=seed, labels=labels)
                for _ in range(2):
                    known.judge(pool, pool.next(5 * len(pool.topics)))
                known.judge(pool, pool.sample(10 * len(pool.topics)))
                for a, b in itertools.combinations([*truth, None], 2):
                    low, high = pool.interval(a, b)
                    kind = ("stranger's " if "stranger" in (a, b) else "") + ("differences" if b else "scores")
                    rows.setdefault(kind, []).append(
                        (low - 1e-9 <= truth[a] - truth.get(b, 0) <= high + 1e-9, high - low)
                    )
            cells = (f"{kind} {np.mean(row, 0)[0]:.1%} (±{np.mean(row, 0)[1] / 2:.3f})" for kind, row in rows.items())
            print(name, measure, "false labels" if labels else "", "; ".join(cells), flush=True)


def speed(data: Path, seeds: int) -> None:
    """CPU time from a judgment to the next document, on 100 generated runs of 200 topics."""
    random, merit = np.random.default_rng(0), -np.log(np.arange(1, 2001))

    def top() -> dict[str, float]:
        scores = merit + random.gumbel(size=len(merit))
        return {str(doc): scores[doc] for doc in np.argpartition(-scores, 10)[:10]}

    runs = {f"run{run}": {str(topic): top() for topic in range(200)} for run in range(100)}
    start = time.process_time()
    pool = testbed.Pool(runs)
    pool.next(), pool.sample()
    print(pool, f"starts in {time.process_time() - start:.1f} s")
    for ask in pool.next, pool.sample:
        times = []
        for _ in range(50):
            start = time.process_time()
            pool.record(*ask()[0], int(random.integers(4)))
            times.append(time.process_time() - start)
        print(f"{ask.__name__}: median {np.median(times):.3f} s, longest {max(times):.3f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (order, find, cover, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data, arguments.seeds)
