"""Named checks for every kind of method. A check raises `AssertionError` with what to change."""

import functools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.core.errors import Error
from testbed.core.method import Method
from testbed.retrieval.api import search
from testbed.retrieval.index.build import build_index
from testbed.retrieval.index.encoding import check_fast_path
from testbed.retrieval.index.index import Index
from testbed.retrieval.methods import Smoother, SumRanker
from testbed.retrieval.ranking import Ranker
from testbed.retrieval.tokenizer import Tokenizer
from testbed.retrieval.virtual import VirtualRanker
from testbed.testing.trial import Trial, kit_experiment

_TEXTS = ["The quick fox's den, at 5 o'clock!", "", " \t\n", "#RedFox @hen https://example.org/a?b=1 :-)", "é ß 狐 x"]


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check. `problem` says what to change, or is None if the check passed."""

    check: str
    problem: str | None = None


def check(method: Method | type[Method], experiment: str | Path | None = None) -> list[CheckResult]:
    """Run every check that applies to a method, or to a class with its defaults.

    A task needs a small `experiment` with no sweeps, whose last system is tried. Other kinds have a kit's by default.
    """
    method = method.of({}) if isinstance(method, type) else method
    file = Path(experiment) if experiment else kit_experiment(method)
    if file is None:
        raise Error(f"no kit has an experiment for the {method}; give a small one with --experiment")
    return [CheckResult(name, _problem_of(run)) for name, run in _checks(method, file)]


def assert_passes(method: Method | type[Method], experiment: str | Path | None = None) -> None:
    """Raise `AssertionError` if any check fails. This is for a plugin's own tests."""
    problems = [f"{found.check}: {found.problem}" for found in check(method, experiment) if found.problem]
    require(not problems, "\n".join(problems))


def require(holds: bool, advice: str) -> None:
    if not holds:
        raise AssertionError(advice)


def _checks(method: Method, file: Path) -> Iterator[tuple[str, Callable[[], None]]]:
    yield "parameters-round-trip", lambda: parameters_round_trip(method)
    trial = functools.cache(lambda _copy: Trial.of(file, method))
    yield "finite-scores", lambda: finite_scores(trial(1))
    yield "inputs-unchanged", lambda: inputs_unchanged(trial(2))
    yield "repeatable", lambda: repeatable(trial(1), trial(2))
    yield "empty-input", lambda: empty_input(trial(1))
    if isinstance(method, Tokenizer):
        yield "fast-path-agrees", lambda: check_fast_path(method, _TEXTS)
    if isinstance(method, Smoother):
        yield "probabilities-sum-to-one", lambda: probabilities_sum_to_one(method)
        yield "fast-path-agrees", lambda: scores_agree(Ranker.of({"name": "multinomial", "smoother": method}))
    if isinstance(method, SumRanker | VirtualRanker) and method.uses_terms:
        yield "fast-path-agrees", lambda: scores_agree(method)


def _problem_of(run: Callable[[], None]) -> str | None:
    try:
        run()
    except AssertionError as failure:
        return str(failure)
    except Exception as error:
        if "read-only" in str(error):
            return f"{error}. It writes into an array that it was given: write `a = a + b`, not `a += b`."
        return str(error) if isinstance(error, Error) else f"it raised {type(error).__name__}: {error}"
    return None


def parameters_round_trip(method: Method) -> None:
    described = json.loads(json.dumps(method.describe(), allow_nan=False))
    again = type(method).parse({key: value for key, value in described.items() if key != "name"})
    require(
        again.describe() == described,
        "its parameters change when they are stored and read back. Use JSON values, and validators that accept their "
        "own result.",
    )


def finite_scores(trial: Trial) -> None:
    output, units = trial.output(), trial.task.units(trial.data).ids
    require("unit" in output.table.column_names, "the output has no column `unit`. Give each row its unit's id.")
    rows = trial.task.score(output, trial.data, trial.measures).rows
    for name, column in rows.items():
        require(len(column) == len(units), f"score() gave {len(column)} values of {name}. Give one for each unit.")
    for name in trial.measures:
        require(bool(np.isfinite(trial.task.measure(name)(rows))), f"{name} is not finite. Guard divisions and logs.")


def repeatable(trial: Trial, again: Trial) -> None:
    require(
        trial.output().table.equals(again.output().table),
        "two runs gave different outputs. Seed any randomness from the job or a parameter, and keep no state.",
    )


def inputs_unchanged(trial: Trial) -> None:
    first = next(iter(trial.systems))
    before, parameters = trial.output(first).table, [system.key() for system in trial.systems.values()]
    trial.output()
    require(
        before.equals(trial.output(first).table) and parameters == [system.key() for system in trial.systems.values()],
        "it changed its parameters, or data that other systems use. Work on a copy.",
    )


def empty_input(trial: Trial) -> None:
    """The kits' data also has an empty text, and a topic that finds nothing."""
    trial.output()
    require("unit" in trial.output(units=[]).table.column_names, "asked for no units, it must still give a table")


def probabilities_sum_to_one(smoother: Smoother) -> None:
    index = _planted_index()
    docs, terms = np.arange(index.documents), np.arange(index.vocabulary)
    stats = index.stats(terms[None], docs[:, None], tf=index.counts(docs, terms))
    with np.errstate(all="ignore"):
        probabilities = np.broadcast_to(smoother.prepare(index).probability(stats), stats.tf.shape)
    totals = probabilities.sum(axis=1)
    worst = int(np.argmax(np.nan_to_num(np.abs(totals - 1), nan=np.inf)))
    require(
        abs(totals[worst] - 1) < 1e-9,
        f"in a document of {index.lengths[worst]:.0f} tokens they sum to {totals[worst]:.6g} over the vocabulary. "
        "What is given to some terms must be taken from others; an empty document can get `background`.",
    )
    require(bool((probabilities > 0).all()), "some term has no probability. Every term needs some, also at tf = 0.")


def scores_agree(ranker: Ranker) -> None:
    index, topics = _planted_index(), _planted_texts(12, seed=1)
    fast = search(index, topics, ranker)
    plain = search(index, topics, ranker, rerank=fast.where(fast.ranks % 3 == 1))
    for topic, ranking in fast.items():
        for doc, score in plain[topic].items():
            require(
                bool(np.isclose(ranking[doc], score, rtol=1e-9, atol=1e-12)),
                f"a search scores {ranking[doc]!r} where the plain sum is {score!r}. A formula must treat each element "
                "on its own, with no mean or maximum over its arrays, and its declarations must hold.",
            )


def _planted_index() -> Index:
    return build_index(_planted_texts(60, seed=0) | {"empty": ""}, "whitespace")


def _planted_texts(count: int, seed: int) -> dict[str, str]:
    random = np.random.default_rng(seed)
    return {
        str(n): " ".join(f"w{word % 90}" for word in random.zipf(1.3, random.integers(1, 40))) for n in range(count)
    }
