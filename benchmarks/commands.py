"""Time every command, Python entry point and registered method on generated inputs of three sizes.

The usual size is 10,000 posts or documents, runs of 50 topics, 250 films or 20,000 users. Each job is first used on a
small input of its own, so no time includes compiling, and none is of a stored result unless its name says so.
"""

from __future__ import annotations

import argparse
import importlib.util
import logging
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer
from generated import Inputs

import testbed
from testbed import formats, report
from testbed.cli.main import build_app
from testbed_sensing.intensity.bins import IntensitySensor
from testbed_sensing.intensity.survey import Survey

SCALES = {"first": 0.02, "small": 0.02, "usual": 1, "large": 10}
SLOW_START = 1.5
STEEP = 20  # times as long for ten times the input
NOISE = 0.5  # seconds, below which a ratio says little
Call = Callable[[], object]


@dataclass
class Job:
    """`prepare` makes the inputs, untimed, and returns what is timed. It is text for a job that cannot be timed."""

    name: str
    prepare: Callable[[Inputs], Call] | str
    grows: bool = True


def program(*arguments: object, **environment: str) -> Call:
    line = [sys.executable, "-m", "testbed", *map(str, arguments)]

    def call() -> None:
        done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | environment)
        if done.returncode:
            raise testbed.Error(done.stderr.decode().strip().rpartition("\n")[2])

    return call


def command(name: str, arguments: Callable[[Inputs], list[Any]] = lambda _: [], grows: bool = True) -> Job:
    """A job whose name starts with the command's words; a remark may follow a comma."""
    return Job(name, lambda given: program(*name.partition(",")[0].split(), *arguments(given)), grows)


def commands() -> Iterator[Job]:
    jobs = [
        command("--help", grows=False),
        command("search", lambda i: [i.docs, i.topics]),
        command("explain, indexed", lambda i: [i.index and i.docs, "roadkill news", "p1"]),
        command("eval", lambda i: [i.run_qrels, *i.runs]),
        command("fuse", lambda i: i.runs),
        command("run, indexed", lambda i: [i.index and i.experiment, "--runs", i.folder / "new"]),
        command("run, unchanged", lambda i: [i.experiment, "--runs", i.store]),
        command("run, two collections", lambda i: [i.index and i.suite, "--runs", i.folder / "suite"]),
        command("run, with --time", lambda i: [i.experiment, "--time", "--runs", i.folder / "timed"]),
        command("log", lambda i: ["--runs", i.store], grows=False),
        command("show", lambda i: ["timed", "--runs", i.store], grows=False),
        command("diff", lambda i: ["timed:bm25", "timed:lm", "--runs", i.store]),
        command("export", lambda i: ["timed:bm25", "--runs", i.store]),
        command("verify", lambda i: ["--runs", i.store]),
        command("port", lambda i: ["--runs", i.store]),
        command("report", lambda i: ["timed", "--runs", i.store, "-o", i.folder / "report.html"]),
        command(
            "report, a figure",
            lambda i: ["timed", "--runs", i.store, "--figure", "parameters", "-o", i.folder / "f.pdf"],
        ),
        command("pool", lambda i: [*i.runs, "--into", i.folder / "judged.jsonl", "--qrels", i.run_qrels]),
        command("agree", lambda i: [i.run_qrels, i.other_qrels, *i.runs]),
        Job("judge", "it is a server; benchmarks/judging.py times its answers"),
        command("link", lambda i: [i.articles, i.posts]),
        command("link, one long article", lambda i: [i.one_long_doc, i.train]),
        command("republished", lambda i: [i.articles, i.docs]),
        command("republished, one long article", lambda i: [i.one_long_doc, i.one_long_doc]),
        command("kl", lambda i: [i.book, i.other_book]),
        command("language", lambda i: [i.posts]),
        command("language, one long post", lambda i: [i.one_long_doc]),
        command("usage", lambda i: [i.posts]),
        command("hashtags", lambda i: [i.posts]),
        command("ratings", lambda i: [i.items, "--posts", i.comments]),
        command("sense intensity", lambda i: [i.posts, "--keywords", "roadkill"]),
        command(
            "sense watch", lambda i: [i.folder / "watch", "--activity", i.posts, "-m", 2, "--batch", 9, "--slots", 168]
        ),
        command("sense budget", lambda i: ["--epsilon", 0.1, "--users", i.count(20_000), "-m", 10, "--batch", 100]),
        command("plugins list", grows=False),
        command("plugins new", lambda i: ["mine", "--kind", "ranker", "--output", i.folder / "mine"], grows=False),
        command("plugins check", lambda _: ["bm25"], grows=False),
        command("demo", lambda i: ["--runs", i.folder / "demo", "--output", i.folder / "demo.html"], grows=False),
        # With a cache of its own to empty, since the other jobs still need theirs.
        Job("gc", lambda i: program("gc", "--runs", i.store, TESTBED_CACHE=str(i.folder / "cache")), grows=False),
    ]
    yield from jobs
    covered = {job.name.partition(",")[0] for job in jobs}
    for name, found in typer.main.get_command(build_app(testbed.Registry())).commands.items():
        for whole in [f"{name} {member}" for member in getattr(found, "commands", ())] or [name]:
            if whole not in covered:
                yield Job(whole, "this script has no input for it")


def entry_points() -> Iterator[Job]:
    calls: dict[str, Callable[[Inputs], Call]] = {
        "build_index, documents of one word": lambda i: partial(testbed.build_index, i.one_word_docs),
        "build_index, cached": lambda i: partial(testbed.build_index, i.index and i.docs),
        "search": lambda i: partial(testbed.search, i.index, i.topics),
        "explain": lambda i: partial(testbed.explain, i.index, "roadkill news", "p1"),
        "evaluate": lambda i: partial(testbed.evaluate, i.runs[0], i.run_qrels),
        "fuse": lambda i: partial(testbed.fuse, i.runs),
        "search, a function as reranker": lambda i: partial(
            testbed.search, i.index, i.topics, lambda query, text: len(text), rerank=testbed.search(i.index, i.topics)
        ),
        "read_corpus": lambda i: partial(testbed.read_corpus, i.posts),
        "Pool.result": lambda i: partial(pool(i, "compare").result),
        "compare": lambda i: partial(testbed.compare, i.index and i.experiment, runs=i.folder / "compared"),
        "compare, unchanged": lambda i: partial(testbed.compare, i.experiment, runs=i.store),
        "compare, planted intensity": lambda i: experiment(i, "intensity", {"sensor": "counts"}),
        "report.write_report": lambda i: partial(report.write_report, i.result, i.folder / "result.html"),
        "formats.read_documents": lambda i: partial(formats.read_documents, i.docs),
        "formats.read_topics": lambda i: partial(formats.read_topics, i.posts),
        "formats.read_qrels": lambda i: partial(formats.read_qrels, i.run_qrels),
        "formats.read_run": lambda i: partial(formats.read_run, i.runs[0]),
        "formats.write_run": lambda i: partial(list, formats.write_run(i.loaded_runs[0])),
        "formats.read_table": lambda i: partial(formats.read_table, i.items),
        "formats.read_posts": lambda i: partial(formats.read_posts, i.posts),
        "Survey.read": lambda i: partial(Survey(keywords="roadkill").read, i.posts),
    }
    return (Job(name, prepare) for name, prepare in calls.items())


def experiment(given: Inputs, task: str, system: dict[str, Any]) -> Call:
    """Run one system of a task, with its reading, scoring and storing."""
    reads = system.get("predictor") == "tf-idf"
    settings: dict[str, Callable[[], dict[str, Any]]] = {
        "language": lambda: {"data": {"posts": str(given.posts), "train": str(given.train)}},
        "hashtags": lambda: {"data": {"posts": str(given.posts)}},
        "ratings": lambda: {"data": {"items": str(given.items)} | ({"posts": str(given.comments)} if reads else {})},
        "intensity": lambda: {"truths": ["wave"], "repeats": 1, "simulation": {"events": given.count(500, 100)}},
        "top-m": lambda: {"users": given.count(20_000), "m": 10, "batch": given.count(200, 40), "repeats": 1},
    }
    file = {"task": task, **settings[task](), "systems": {"timed": system}}
    return partial(testbed.compare, file, runs=tempfile.mkdtemp(dir=given.folder))


def fusion(given: Inputs, name: str) -> Call:
    """A fusion that learns is cross-validated in an experiment."""
    if not testbed.Fusion.of(name).learns:
        return partial(testbed.fuse, given.loaded_runs, name)
    systems = {path.stem: {"run": str(path), "compare": False} for path in given.runs}
    file = {"data": {"qrels": str(given.run_qrels)}, "systems": systems | {"timed": {"fusion": name, "of": [*systems]}}}
    return partial(testbed.compare, file, runs=given.folder / "fusions")


def pool(given: Inputs, strategy: str) -> Any:
    """Return a pool of which 100 pairs are chosen and judged."""
    made = testbed.Pool({path.stem: path for path in given.runs}, strategy=strategy)
    for number, pair in enumerate(made.next(100)):
        made.record(*pair, number % 3)
    return made


def ranker(given: Inputs, name: str, topics: Path) -> Call:
    if name == "impact":
        return partial(testbed.search, given.weighted_docs, topics, {"name": name, "repeated": True})
    return partial(testbed.search, given.index, topics, name)


def sensor(given: Inputs, name: str) -> Call:
    if issubclass(testbed.Registry().find("sensor", name), IntensitySensor):
        return partial(IntensitySensor.of(name).apply, given.bins)
    return experiment(given, "top-m", {"sensor": name})


KINDS: dict[str, Callable[[Inputs, str], Call]] = {
    "tokenizer": lambda i, name: partial(testbed.build_index, i.docs, name, fields=["text"]),
    "tokenizer, one long document": lambda i, name: partial(testbed.build_index, i.one_long_doc, name),
    "ranker": lambda i, name: ranker(i, name, i.topics),
    "ranker, articles as queries": lambda i, name: ranker(i, name, i.articles),
    "smoother": lambda i, name: partial(testbed.search, i.index, i.topics, {"name": "multinomial", "smoother": name}),
    "query_model": lambda i, name: partial(testbed.search, i.index, i.articles, query_model=name),
    "query_model, one long article": lambda i, name: partial(testbed.search, i.train, i.one_long_doc, query_model=name),
    "prior": lambda i, name: partial(testbed.search, i.index, i.topics, priors=[name]),
    "fusion": fusion,
    "identifier": lambda i, name: experiment(i, "language", {"identifier": name}),
    "language_prior": lambda i, name: experiment(i, "language", {"identifier": "wordfreq", "priors": [name]}),
    "translator": lambda i, name: experiment(i, "hashtags", {"translator": name}),
    "predictor": lambda i, name: experiment(i, "ratings", {"predictor": name}),
    "pooling": lambda i, name: partial(pool, i.runs and i, name),
    "sensor": sensor,
}


def methods() -> Iterator[Job]:
    """Every method in the registry, with its defaults. Tasks are timed through their methods."""
    registry = testbed.Registry()
    lucene = shutil.which("java") and importlib.util.find_spec("pyserini")
    for kind in registry.kinds():
        for name, (offer, *_) in registry.offers(kind).items() if kind != "task" else ():
            label = f"{kind.replace('_', ' ')} {name}"
            if offer.plugin == "testbed_lucene" and not lucene:
                yield Job(label, "it needs Java and Pyserini")
            elif offer.plugin == "testbed_neural" or name == "meaning":
                yield Job(label, "benchmarks/neural.py times the models")
            elif kind not in KINDS:
                yield Job(label, "this script has no input for it")
            else:
                cases = (case for case in KINDS if case.partition(",")[0] == kind)
                yield from (Job(label + case.removeprefix(kind), partial(KINDS[case], name=name)) for case in cases)


def cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def row(job: Job, sizes: dict[str, Inputs], clock: Callable[[], float]) -> tuple[list[str], str]:
    """Return a job's cells, and what is wrong with it, if anything."""
    seconds: dict[str, float] = {}
    if isinstance(job.prepare, str):
        return [f"not timed: {job.prepare}", "", "", ""], ""
    try:
        for size in list(sizes)[: None if job.grows else 2]:
            call, start = job.prepare(sizes[size]), clock()
            call()
            seconds[size] = clock() - start
    except testbed.Error as error:
        return [""] * 4, f"failed on the {size} input: {' '.join(str(error).split())}"
    cells = [f"{seconds[size]:.3f}" if size in seconds else "" for size in ("small", "usual", "large")]
    growth = seconds["large"] / seconds["usual"] if "large" in seconds else 0
    flags = [f"over {SLOW_START} s"] * (seconds["small"] > SLOW_START)
    flags += ["grows too fast"] * (growth > STEEP and seconds["large"] > NOISE)
    return [*cells, f"{growth:.1f}" if growth else ""], ", ".join(flags)


def main() -> None:
    groups = {"command": commands, "python": entry_points, "method": methods}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="START",
        help='the jobs that start so, with or without their group: command, "python search", ranker, "fusion rrf"',
    )
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a machine that is busy")
    parser.add_argument("--small", action="store_true", help="time the small input alone")
    options = parser.parse_args()
    starts, clock = tuple(options.only or [""]), cpu_time if options.cpu else time.perf_counter
    logging.getLogger("testbed").setLevel(logging.ERROR)
    began, flags = clock(), []
    with tempfile.TemporaryDirectory() as name:
        os.environ["TESTBED_CACHE"] = str(Path(name, "cache"))
        scales = list(SCALES.items())[: 2 if options.small else None]
        sizes = {size: Inputs(Path(name, size), scale, seed) for seed, (size, scale) in enumerate(scales)}
        for group, jobs in groups.items():
            chosen = [job for job in jobs() if job.name.startswith(starts) or f"{group} {job.name}".startswith(starts)]
            if chosen:
                print(
                    f"\n| {group.title()} | Small, s | Usual, s | Ten times, s | Growth | Flag |\n" + "|---" * 6 + "|"
                )
            for job in chosen:
                cells, flag = row(job, sizes, clock)
                flags.append(flag)
                print("|", " | ".join([job.name, *cells, flag and f"**{flag}**"]), "|", flush=True)
    if not flags:
        parser.error("no job starts so")
    print(f"\n{len(flags)} jobs, {sum(map(bool, flags))} flagged, in {clock() - began:.0f} s.")


if __name__ == "__main__":
    main()
