"""Replay pooling strategies on complete judgments: `python benchmarks/judging.py DATA PART [--seeds N]`.

DATA holds `dl19` and `robust03`, each with `runs/` and its qrels; `cover` takes either alone.
Set OPENBLAS_NUM_THREADS=1.
"""

import argparse
import itertools
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

import testbed
from testbed_judging.desk import Desk
from testbed_judging.rounds import Rounds
from testbed_judging.task import Campaign, usual_scores

RELEVANT = {"dl19": 2, "robust03": 1}
ADAPTIVE = ("move-to-front", "max-mean", "hedge")


def campaign(data: Path, name: str) -> Campaign:
    return Campaign.read(data / name / "runs", next((data / name).glob("qrels.txt*")))


def strategies(name: str) -> dict[str, object]:
    adaptive = {each: {"name": each, "rel": RELEVANT[name]} for each in ADAPTIVE}
    return {"compare": "compare", "find": "find", "depth": "depth", **adaptive}


def replay(known: Campaign, truth: list[float], strategy: object, seed: int, steps: int) -> np.ndarray:
    """Return τ and the error of the runs' differences after each judgment a topic, by estimates and as usual."""
    pool, rows = testbed.Pool(known.runs, strategy=strategy, seed=seed), []
    for _ in range(steps):
        known.judge(pool, pool.next(len(pool.topics)))
        rows.append([closeness(scores, truth) for scores in (list(pool.scores().values()), usual_scores(pool))])
    return np.transpose(rows, (1, 2, 0))


def closeness(scores: list[float], truth: list[float]) -> tuple[float, float]:
    """The error is the root mean square over all pairs of runs."""
    return kendalltau(scores, truth).statistic, np.std(np.subtract(scores, truth), ddof=1) * np.sqrt(2)


def show(label: str, replays: list[np.ndarray]) -> None:
    """A replay that never reaches 0.9 counts as needing one step more than it has."""
    for way, (taus, errors) in zip(("estimated", "irrelevant"), np.transpose(replays, (1, 2, 0, 3)), strict=True):
        enough = np.column_stack([np.vstack([taus, taus.mean(axis=0)]) >= 0.9, np.ones(len(taus) + 1, bool)])
        *each, of_mean = 1 + enough.argmax(axis=1)
        stays = 2 + np.flatnonzero(~enough[-1]).max(initial=-1)
        print(
            f"{label:23} {way:10} τ at 5, 10, …: {taus.mean(axis=0)[4::5].round(3)}; the mean reaches 0.9 at {of_mean},"
            f" stays from {stays}; a replay needs {np.mean(each):.1f}; error at 10: {errors[:, 9].mean():.3f}",
            flush=True,
        )


def order(data: Path, seeds: int) -> None:
    """Kendall's τ with the whole pool's order of Deep Learning's runs. Seeds only break ties."""
    dl19 = campaign(data, "dl19")
    truth = list(dl19.truth("nDCG@10").values())
    for label, strategy in strategies("dl19").items():
        show(label, [replay(dl19, truth, strategy, seed, 30) for seed in range(seeds)])


def subsets(data: Path, seeds: int) -> None:
    """The same on random parts of both sets, since one set is a single path, on which a strategy can be lucky."""
    for name, (runs, topics) in {"dl19": (30, 36), "robust03": (9, 40)}.items():
        known, parts = campaign(data, name), []
        for random in map(np.random.default_rng, range(1000, 1000 + seeds)):
            asked = random.choice(list(known.qrels), topics, replace=False).tolist()
            names = random.choice(list(known.runs), runs, replace=False)
            part = Campaign({run: known.runs[run].select(asked) for run in names}, known.qrels)
            parts.append((part, list(part.truth("nDCG@10").values())))
        for label, strategy in strategies(name).items():
            show(f"{name} {label}", [replay(*part, strategy, seed, 20) for seed, part in enumerate(parts)])


def stretches(data: Path, seeds: int) -> None:
    """What it costs that the page stays on a topic, with half of the pairs sampled."""
    dl19 = campaign(data, "dl19")
    truth = list(dl19.truth("nDCG@10").values())
    for stretch in 1, 6:
        taus, changes = [], 0
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                desk = Desk(testbed.Pool(dl19.runs, seed=seed), Path(folder, "judged.jsonl"))
                rounds, topic, step = Rounds(desk, stretch), None, 3 * len(desk.pool.topics)
                for done in range(1, 6 * step + 1):
                    pair = rounds.after(topic, ())
                    desk.say("replay", [(pair, dl19.qrels[pair[0]].get(pair[1], 0), "")])
                    topic, changes = pair[0], changes + (pair[0] != topic)
                    if done % step == 0:
                        taus.append(closeness(list(desk.pool.scores().values()), truth)[0])
        curve = np.reshape(taus, (seeds, -1)).mean(axis=0).round(3)
        print(f"stretch {stretch}: {done * seeds / changes:.1f} pairs in a row; τ at 3, 6, …: {curve}")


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


def misleading(known: Campaign, strange: dict[str, dict[str, float]]) -> dict[str, dict[str, dict[str, int]]]:
    """Return labels that are all wrong, on half the documents, and labels that are right but flatter the stranger."""
    top = max(max(judged.values()) for judged in known.qrels.values())
    return {
        "false": {
            topic: {doc: top * (grade < 1) for doc, grade in judged.items() if doc[-1] < "5"}
            for topic, judged in known.qrels.items()
        },
        "flattering": {topic: dict(known.qrels[topic]) | dict.fromkeys(docs, top) for topic, docs in strange.items()},
    }


def cover(data: Path, seeds: int) -> None:
    """How often 95% intervals hold the whole pool's value, after 10 chosen and 10 sampled judgments a topic."""
    for name in (name for name in RELEVANT if (data / name).exists()):
        known = campaign(data, name)
        known.runs["stranger"] = testbed.Run.from_dict(strange := stranger(known))
        labels = misleading(known, strange)
        for measure, lies in ("nDCG@10", ""), ("P@10", ""), ("RBP", ""), *(("nDCG@10", each) for each in labels):
            truth, rows = known.truth(measure), {}
            for seed in range(seeds):
                if seed % 25 == 0:  # the choice hardly depends on the seed, so samples share it
                    chosen = testbed.Pool(known.runs, measure, seed=seed, labels=labels.get(lies))
                    for _ in range(10):
                        known.judge(chosen, chosen.next(len(chosen.topics)))
                    saved = pickle.dumps(chosen)
                pool = pickle.loads(saved)
                pool.seed = seed
                known.judge(pool, pool.sample(10 * len(pool.topics)))
                for a, b in itertools.combinations([*truth, None], 2):
                    low, high = pool.interval(a, b)
                    kind = ("stranger's " if "stranger" in (a, b) else "") + ("differences" if b else "scores")
                    rows.setdefault(kind, []).append(
                        (low - 1e-9 <= truth[a] - truth.get(b, 0) <= high + 1e-9, high - low)
                    )
            cells = (f"{kind} {np.mean(row, 0)[0]:.1%} (±{np.mean(row, 0)[1] / 2:.3f})" for kind, row in rows.items())
            print(name, measure, lies, "; ".join(cells), flush=True)


def speed(data: Path, seeds: int) -> None:
    """The time from a verdict on the page to its next document, on 100 generated runs of 200 topics."""
    random, merit = np.random.default_rng(0), -np.log(np.arange(1, 2001))

    def top() -> dict[str, float]:
        scores = merit + random.gumbel(size=len(merit))
        return {str(doc): scores[doc] for doc in np.argpartition(-scores, 10)[:10]}

    runs = {f"run{run}": {str(topic): top() for topic in range(200)} for run in range(100)}
    with tempfile.TemporaryDirectory() as folder:
        start, times = time.perf_counter(), []
        rounds = Rounds(Desk(testbed.Pool(runs), Path(folder, "judged.jsonl")), 6)
        pair = rounds.after(None, ())
        print(rounds.desk.pool, f"starts in {time.perf_counter() - start:.1f} s")
        for _ in range(1300):  # into the second round
            start = time.perf_counter()
            rounds.desk.say("replay", [(pair, int(random.integers(4)), "")])
            pair = rounds.after(pair[0], ())
            times.append(time.perf_counter() - start)
    print(f"median {np.median(times):.3f} s; the longest:", np.sort(times)[-3:].round(3))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (order, subsets, stretches, find, cover, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data, arguments.seeds)
