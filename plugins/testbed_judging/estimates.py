"""The runs' scores while judgments are missing, and how far they may be off.

The model gives a score. A random sample then checks it, by the difference estimator of survey sampling. A document's
*surprise* is how far its grade moves the score from the model's guess, so the model is off by the sum of the
surprises of all open documents. The sample is drawn one document at a time. Each draw, with its chance q, estimates
that sum with no bias (Des Raj, JASA 1956):

    its surprise / q  -  the surprises of itself and of all that was judged after it

The correction is a weighted mean over the draws, and their spread gives its variance. Neither needs the model to be
right.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from testbed_judging.bounds import possible
from testbed_judging.completion import Completed, complete
from testbed_judging.model import GradeModel
from testbed_judging.topics import PooledTopic

LEAST_SAMPLE = 20
Place = tuple[PooledTopic, int]


def influence(topic: PooledTopic, model: GradeModel) -> np.ndarray:
    """Return what each open document's chance of being drawn is proportional to. It is never 0."""
    sizes = model.sizes(topic)
    return (sizes + 0.1 * sizes.sum() / max(topic.open.sum(), 1) + 1e-9) * topic.open


class Estimates:
    """`by_topic` has a row of scores for each topic, corrected if the sample is `checked`.

    `history` lists the judged documents from the first draw on, in the order in which they were drawn or judged, and
    `chances` has those of the draws that count.
    """

    def __init__(
        self,
        topics: Sequence[PooledTopic],
        model: GradeModel,
        history: Sequence[Place],
        chances: Mapping[Place, float],
        top_grade: int,
        seed: int,
    ) -> None:
        self.topics, self.model, self.top_grade = topics, model, top_grade
        self.open, self.draws = sum(int(topic.open.sum()) for topic in topics), len(chances)
        self.checked = self.draws >= LEAST_SAMPLE and self.open > 0
        expected = [model.expected(topic) for topic in topics]
        position, runs = {place: at for at, place in enumerate(history)}, topics[0].ranks.shape[1]
        random, surprises = np.random.default_rng(seed), np.zeros((2, len(history), runs))
        self.by_topic = np.zeros((len(topics), runs))
        self._modelled, self._expected = np.zeros((runs, runs)), np.zeros((runs, runs))
        influences = 0.0
        for at, (topic, guesses) in enumerate(zip(topics, complete(topics, expected, random), strict=True)):
            completed = Completed(topic, model.metric, guesses)
            self.by_topic[at] = completed.scores
            if self.checked:
                for row in (row for row in topic.judged if (topic, row) in position):
                    surprises[:, position[topic, row]] = completed.surprise(row)
                sizes, spreads = influence(topic, model), completed.spreads()
                influences += sizes.sum()
                self._expected += spreads.T @ (spreads / np.where(topic.open, sizes, 1)[:, None])
                self._modelled += np.cov(completed.completions.T)
        if self.checked:
            self._expected *= influences / self.draws
            self._correct(history, np.array([chances.get(place, np.inf) for place in history]), *surprises)

    def _correct(
        self, history: Sequence[Place], chances: np.ndarray, surprises: np.ndarray, through_divisor: np.ndarray
    ) -> None:
        """Later draws weigh more, as they come from fewer documents and so vary less."""
        left = self.open + np.arange(len(history), 0, -1)
        weights = np.isfinite(chances) / (left * (left - 1.0))
        weights /= weights.sum()
        row_of = {topic: row for row, topic in enumerate(self.topics)}
        factors = weights / chances - np.cumsum(weights)
        self._modelled += np.outer(factors @ through_divisor, factors @ through_divisor)
        np.add.at(self.by_topic, [row_of[topic] for topic, _ in history], surprises * factors[:, None])
        each = surprises / chances[:, None] - np.cumsum(surprises[::-1], axis=0)[::-1]
        deviations = (each - weights @ each) * weights[:, None]
        self._observed = deviations.T @ deviations / (1 - weights @ weights)

    @cached_property
    def possible(self) -> np.ndarray:
        """The ends, as `bounds.possible` gives them, of the means over the topics."""
        ends = (np.array(possible(topic, self.model.metric, self.top_grade)) for topic in self.topics)
        return sum(ends, np.zeros(1)) / len(self.topics)

    @cached_property
    def scores(self) -> np.ndarray:
        """Each run's mean over the topics."""
        means = self.by_topic.mean(axis=0)
        return means.clip(*self.possible[:, :-1, -1]) if self.checked else means

    def margin(self, run: int, other: int = -1) -> float:
        """Return half the width of the 95% interval of a score, or of its difference from another.

        A small sample can miss the few documents that matter, so the variance is at least what the model expects of
        it. What the open documents do together, through the ideal ranking, is beyond a sum of surprises, so two
        things are added: the variance among the completions, and the square of the correction through the divisor,
        which is right only to the first order.
        """
        sides = np.zeros(len(self._observed) + 1)
        np.add.at(sides, [run, other], [1, -1])
        observed, expected, modelled = (
            float(sides[:-1] @ covariance @ sides[:-1])
            for covariance in (self._observed, self._expected, self._modelled)
        )
        variance = max(max(observed, expected) + modelled, 0)
        return float(stdtrit(self.draws - 1, 0.975) * np.sqrt(variance)) / len(self.topics)

    def for_tests(self, baseline: int) -> np.ndarray:
        """Return each topic's scores, for the usual tests of each run against a baseline.

        The sample's noise is part of the variance among topics, but an error that all topics share is not. So the
        topics are spread further apart wherever their t-interval would be narrower than `margin`.
        """
        deviations, topics = self.by_topic - self.by_topic.mean(axis=0), len(self.topics)
        if not self.checked or topics < 2:
            return self.scores + deviations

        def widened(column: np.ndarray, margin: float) -> np.ndarray:
            own = stdtrit(topics - 1, 0.975) * column.std(ddof=1) / np.sqrt(topics)
            return column * max(margin / own, 1) if own > 1e-12 else column

        base, leads = deviations[:, baseline], deviations - deviations[:, [baseline]]
        columns = [widened(lead, self.margin(run, baseline)) for run, lead in enumerate(leads.T)]
        return self.scores + widened(base, self.margin(baseline))[:, None] + np.column_stack(columns)

    def interval(self, run: int, other: int = -1) -> tuple[float, float]:
        """Return the 95% interval or, with no check, the range of what is possible."""
        ends = self.possible[:, run, other]
        if self.checked:
            scores = np.append(self.scores, 0)
            ends = (scores[run] - scores[other] + np.array([-1, 1]) * self.margin(run, other)).clip(*ends)
        return float(ends[0]) + 0.0, float(ends[1]) + 0.0
