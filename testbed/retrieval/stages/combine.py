"""The stage that combines a ranker's scores with the first stage's and with priors, and learns their weights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.data.run import Run, concatenate, entry_keys
from testbed.retrieval.methods import Candidates, Prior
from testbed.retrieval.shelf import Ragged
from testbed.retrieval.stages.stage import Lesson, Results, Stage

if TYPE_CHECKING:
    from testbed.retrieval.evaluation.judgments import Judgments


class Combine(Stage):
    """Its evidence has a column for each entry of the run, and rows for the ranker, the first stage and each prior."""

    def apply(self, results: Results) -> Results:
        (ranked, first_stage, *priors), share = self._evidence(results), float(self.system.first_stage_weight)
        scores = (1 - share) * ranked + share * first_stage
        for prior, values in zip(self.system.priors, priors, strict=True):
            scores += float(prior.weight) * values
        return replace(results, run=results.run.rescored(scores))

    def fit(self, lesson: Lesson) -> Iterator[dict[str, Any]]:
        yield {"priors": (priors := tuple(lesson.fitted(prior) for prior in self.system.priors))}
        if (stage := replace(self, system=self.system.model_copy(update={"priors": priors}))).learns_weights:
            yield stage.weights(*stage.sample(lesson.results(), lesson.judgments))

    @property
    def learns_weights(self) -> bool:
        return "learn" in (self.system.first_stage_weight, *(prior.weight for prior in self.system.priors))

    def sample(self, batches: Iterator[Results], judgments: "Judgments") -> tuple[Run, np.ndarray, np.ndarray]:
        """Return the top results of the judged topics, their evidence, and their grades."""
        runs, columns = [], []
        for results in batches:
            trains = np.array([topic in judgments.qrels for topic in results.run])
            keep = trains[results.run.rows] & (results.run.ranks <= self.system.depth)
            runs.append(results.run.where(keep))
            columns.append([row[keep] for row in self._evidence(results)])
        return (run := concatenate(runs)), np.hstack(columns), judgments.grades(run)

    def weights(self, run: Run, evidence: np.ndarray, grades: np.ndarray) -> dict[str, Any]:
        """Fill in each weight that says `learn`, from a sample."""
        from testbed.retrieval.stages.weights import learn_weights

        priors, share = self.system.priors, self.system.first_stage_weight
        (ranked, first_stage), values = evidence[:2], evidence[2:]
        free = np.array([prior.weight == "learn" for prior in priors], bool)
        fixed = np.einsum("p,pe->e", [0.0 if prior.weight == "learn" else prior.weight for prior in priors], values)
        bases = [ranked, first_stage] if share == "learn" else [(1 - share) * ranked + share * first_stage]
        features = np.vstack([np.array(bases) + fixed, values[free]])
        weights = learn_weights(run, features, grades, np.arange(len(features)) < len(bases))
        weights = weights / weights[: len(bases)].sum()
        learned = iter(weights[len(bases) :].tolist())
        fitted = [p.model_copy(update={"weight": next(learned)}) if p.weight == "learn" else p for p in priors]
        return {"priors": tuple(fitted), "first_stage_weight": float(weights[1]) if share == "learn" else share}

    def _evidence(self, results: Results) -> list[np.ndarray]:
        run, given, ranker = results.run, results.request.candidates, self.system.ranker
        mixes = given is not None and self.system.first_stage_weight != 0
        ranked = first_stage = run.scores if ranker and ranker.likelihood and not mixes else run.scaled_scores()
        if mixes and given is not None:
            first_stage = np.empty(len(ranked))
            first_stage[np.argsort(entry_keys(run))] = given.scaled_scores()[np.argsort(entry_keys(given))]
        return [ranked, first_stage, *(self._values(prior, results) for prior in self.system.priors)]

    def _values(self, prior: Prior, results: Results) -> np.ndarray:
        def compute(rows: Sequence[int]) -> Ragged:
            request = results.request if len(rows) == len(results.run) else results.request.only(rows)
            run = results.run.select(request.ids)
            with blame(prior):
                values = np.array(prior.log_values(Candidates(request, run)), np.float64)
            if values.shape != (due := run.docs.shape):
                raise PluginError(f"{prior} returned shape {values.shape} where numbers of shape {due} were due")
            if not np.isfinite(values).all():
                bad = int(np.argmin(np.isfinite(values)))
                place = f"topic {run.topics[run.rows[bad]]!r}, document {run.ids[int(run.docs[bad])].as_py()!r}"
                raise PluginError(f"{prior} gave {place} the value {values[bad]}; it must be finite")
            return run.sizes, values

        methods = [prior.model_copy(update={"weight": 1.0}), self.system.query_model, self.system.ranker]
        return self.shelved("prior", methods, results.request, compute, results.run)[1]
