"""The `judging` task: replay a strategy on complete judgments, and see how soon it knows what they know."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy.stats import kendalltau

import testbed
from testbed import formats
from testbed_judging.metric import share
from testbed_judging.pool import Pair, Pool
from testbed_judging.strategy import Strategy
from testbed_judging.topics import spelled

_ENOUGH = 0.9


class Replayed(testbed.System):
    """A system of the judging task."""

    strategy: Strategy = testbed.named("compare", "How to choose what to judge.")
    unjudged: Literal["estimated", "irrelevant"] = Field(
        default="estimated", description="How open documents count: by the model, or as in the usual evaluation."
    )


@dataclass(frozen=True)
class Campaign:
    """Runs, and the judgments that answer for the assessor. What those lack is irrelevant."""

    runs: dict[str, testbed.Run]
    qrels: Mapping[str, Mapping[str, int]]

    @classmethod
    def read(cls, runs: object, qrels: object, encoding: str = "utf-8") -> "Campaign":
        """Read runs from files or a mapping, for the judged topics alone."""
        given = formats.read_qrels(qrels, encoding)
        named = runs if isinstance(runs, Mapping) else {str(path): path for path in formats.files_of(runs)}
        read = {name: formats.read_run(run, encoding=encoding) for name, run in named.items()}
        judged = spelled(given, next(iter(read.values())).topics)
        return cls({name: run.spelled_as(list(judged)).select(list(judged)) for name, run in read.items()}, judged)

    def judge(self, pool: Pool, pairs: Sequence[Pair]) -> list[int]:
        """Record the pairs' grades, and return them."""
        grades = [self.qrels[topic].get(doc, 0) for topic, doc in pairs]
        for pair, grade in zip(pairs, grades, strict=True):
            pool.record(*pair, grade)
        return grades

    def truth(self, measure: str, depth: int | None = None) -> dict[str, float]:
        """Return the runs' scores with the whole pool judged."""
        pool = Pool(self.runs, measure, depth=depth)
        self.judge(pool, [(topic.id, doc) for topic in pool.topics.values() for doc in topic.docs])
        return pool.scores()


class Judging(testbed.Task[Campaign, Replayed]):
    """Replay pooling strategies on complete judgments: how few does each need to order the runs?"""

    system = Replayed
    unit = "repeat"
    data_keys: ClassVar[Mapping[str, str]] = {
        "runs": "The run files: a folder, a glob or a list.",
        "qrels": "The complete judgments, which answer for the assessor.",
    }
    known_measures = (
        testbed.Measure("Tau", bounds=(-1, 1)),
        testbed.Measure("Needed", higher_is_better=False, bounds=(0, np.inf)),
        testbed.Measure("Found", bounds=(0, np.inf)),
    )

    scored_by: str = Field(default="nDCG@10", description="The measure that orders the runs.")
    budget: int = Field(default=30, ge=1, le=10_000, description="The judgments for each topic.")
    depth: int | None = Field(default=None, description="How far down each run is pooled; by default, as it is scored.")
    relevant: int = Field(default=1, ge=1, description="The lowest grade that `Found` counts.")
    repeats: int = Field(default=5, ge=1, le=10_000, description="How many seeded repeats to run. Seeds break ties.")

    def load(self, sources: testbed.Sources) -> Campaign:
        campaign = Campaign.read(sources.need("runs"), sources.need("qrels"), sources.encoding)
        if len(campaign.runs) < 2:
            raise testbed.Error("[data] needs two runs or more, to put in order")
        return campaign

    def units(self, data: Campaign) -> testbed.Units:
        return testbed.Units([str(repeat) for repeat in range(1, self.repeats + 1)])

    def run(self, system: Replayed, data: Campaign, job: testbed.Job) -> Iterator[testbed.Output]:
        truth = list(data.truth(self.scored_by, self.depth).values())
        for unit in job.units or self.units(data).ids:
            seed = job.seed * self.repeats + int(unit)
            pool = Pool(data.runs, self.scored_by, strategy=system.strategy, seed=seed, depth=self.depth)
            taus, found = [], []
            for _ in range(self.budget):
                found.append(sum(grade >= self.relevant for grade in data.judge(pool, pool.next(len(pool.topics)))))
                scores = list(pool.scores().values()) if system.unjudged == "estimated" else usual_scores(pool)
                taus.append(np.nan_to_num(kendalltau(np.round(scores, 12), np.round(truth, 12)).statistic))
            columns = {
                "judgments": np.arange(1, self.budget + 1),
                "tau": taus,
                "found": np.cumsum(found) / len(pool.topics),
            }
            yield testbed.Output(pa.table({"unit": [unit] * self.budget, **columns}))

    def score(self, output: testbed.Output, data: Campaign, measures: Sequence[str]) -> testbed.Scores:
        taus = self._curves(output, "tau")
        needed = 1 + np.column_stack([taus >= _ENOUGH, np.ones(len(taus), bool)]).argmax(axis=1)
        rows = {"Tau": taus[:, -1], "Needed": needed.astype(float), "Found": self._curves(output, "found")[:, -1]}
        short = f"Some repeats did not reach τ = {_ENOUGH}, and count as needing {self.budget + 1} judgments a topic."
        return testbed.Scores(rows, [short] * bool(needed.max() > self.budget))

    def exhibits(
        self, data: Campaign, outcomes: Mapping[str, testbed.ScoredSystem], measure: str
    ) -> list[testbed.Exhibit]:
        outputs = {name: output for name, outcome in outcomes.items() if (output := outcome.output())}
        steps = [float(step) for step in range(1, self.budget + 1)]
        plots = {"tau": ("The order of the runs", "Kendall's τ"), "found": ("Relevant documents", "found for a topic")}
        return [
            testbed.Curves(
                title=title,
                x_label="judgments for a topic",
                y_label=label,
                series={
                    name: testbed.Series(x=steps, y=self._curves(output, column).mean(axis=0).tolist())
                    for name, output in outputs.items()
                },
            )
            for column, (title, label) in plots.items()
            if outputs
        ]

    def _curves(self, output: testbed.Output, column: str) -> np.ndarray:
        """Return a row for each repeat, and a column for each number of judgments."""
        units = np.array(output.table["unit"].to_pylist(), int)
        order = np.lexsort([formats.to_numpy(output.table["judgments"]), units])
        return formats.to_numpy(output.table[column])[order].reshape(-1, self.budget)


def usual_scores(pool: Pool) -> list[float]:
    """Return the runs' scores with open documents counted as irrelevant."""
    metric, scores = pool.metric, []
    for topic in pool.topics.values():
        gains = metric.gains(np.nan_to_num(topic.grades))
        scores.append(share(gains @ metric.at(topic.ranks), metric.divisor(gains)))
    return np.mean(scores, axis=0).tolist()
