"""Combine a ranker's scores with a first stage's and with priors, and learn the weights that are left open."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.core.method import Method
from testbed.data.queries import Queries
from testbed.data.run import Run, concatenate
from testbed.retrieval.learning_weights import learn_weights
from testbed.retrieval.methods import Prior
from testbed.retrieval.ranking import scores_in_order_of
from testbed.retrieval.requests import Candidates, Request
from testbed.retrieval.system import RetrievalSystem

_MATCHES_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Evidence:
    """What is known of each entry of a run: the ranker's score, the first stage's, and a row for each prior."""

    run: Run
    ranked: np.ndarray
    first_stage: np.ndarray
    priors: np.ndarray

    def combined(self, system: RetrievalSystem) -> Run:
        share = float(system.first_stage_weight)
        scores = (1 - share) * self.ranked + share * self.first_stage
        for prior, values in zip(system.priors, self.priors, strict=True):
            scores += float(prior.weight) * values
        return self.run.rescored(scores)

    def where(self, keep: np.ndarray) -> Evidence:
        return Evidence(self.run.where(keep), self.ranked[keep], self.first_stage[keep], self.priors[:, keep])


def fits_in_memory(request: Request) -> bool:
    """Say whether `gather` gives all its evidence at once."""
    return request.candidates is not None or len(request.topics) * request.index.documents <= _MATCHES_AT_ONCE


def gather(system: RetrievalSystem, request: Request, queries: Queries) -> Iterator[Evidence]:
    """Yield the evidence on every match, since priors come before the cut; a batch of topics at a time."""
    count, documents = len(request.topics), request.index.documents
    whole = fits_in_memory(request) or any(method.couples_units for method in _scorers(system))
    step = count if whole else max(_MATCHES_AT_ONCE // documents, 1)
    for start in range(0, count, step):
        part, asked = request.only(range(start, min(start + step, count))), queries.part(start, start + step)
        given = part.candidates
        run = given if system.ranker is None and given is not None else part.search(asked, documents)
        mixes = given is not None and system.first_stage_weight != 0
        as_it_is = system.ranker is not None and system.ranker.likelihood and not mixes
        ranked = first_stage = run.scores if as_it_is else run.scaled_scores()
        if mixes and given is not None:
            first_stage = scores_in_order_of(replace(given, scores=given.scaled_scores()), run)
        values = [_log_values(prior, Candidates(part, asked, run)) for prior in system.priors]
        yield Evidence(run, ranked, first_stage, np.array(values).reshape(len(values), len(run.docs)))


def fit_weights(
    system: RetrievalSystem, batches: Iterable[Evidence], topics: Sequence[str], grades: Callable[[Run], np.ndarray]
) -> RetrievalSystem:
    """Fill in each weight that says `learn`, from the top results of the training topics."""
    wanted = set(topics)
    kept = [
        batch.where(
            np.array([topic in wanted for topic in batch.run])[batch.run.rows] & (batch.run.ranks <= system.depth)
        )
        for batch in batches
    ]
    run = concatenate([batch.run for batch in kept])
    ranked, first_stage, priors = (
        np.hstack([getattr(b, name) for b in kept]) for name in ("ranked", "first_stage", "priors")
    )
    free = np.array([prior.weight == "learn" for prior in system.priors], bool)
    fixed = np.einsum("p,pe->e", [0.0 if prior.weight == "learn" else prior.weight for prior in system.priors], priors)
    share = system.first_stage_weight
    bases = [ranked, first_stage] if share == "learn" else [(1 - share) * ranked + share * first_stage]
    features = np.vstack([np.array(bases) + fixed, priors[free]])
    weights = learn_weights(run, features, grades(run), positive=np.arange(len(features)) < len(bases))
    weights = weights / weights[: len(bases)].sum()
    learned = iter(weights[len(bases) :].tolist())
    fitted = [p.model_copy(update={"weight": next(learned)}) if p.weight == "learn" else p for p in system.priors]
    share = float(weights[1]) if share == "learn" else share
    return system.model_copy(update={"priors": tuple(fitted), "first_stage_weight": share})


def _scorers(system: RetrievalSystem) -> list[Method]:
    return [part for method in (*system.priors, system.ranker) if method for part in method.methods()]


def _log_values(prior: Prior, candidates: Candidates) -> np.ndarray:
    run = candidates.run
    with blame(prior):
        values = np.asarray(prior.log_values(candidates), np.float64)
    if values.shape != run.docs.shape:
        raise PluginError(f"{prior} returned shape {values.shape} where numbers of shape {run.docs.shape} were due")
    if not np.isfinite(values).all():
        bad = int(np.argmin(np.isfinite(values)))
        place = f"topic {run.topics[run.rows[bad]]!r}, document {run.ids[int(run.docs[bad])].as_py()!r}"
        raise PluginError(f"{prior} gave {place} the value {values[bad]}; it must be finite")
    return values
