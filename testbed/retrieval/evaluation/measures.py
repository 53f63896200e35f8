"""Find a measure by its name, which is written as in ir-measures or trec_eval, or take one of ir-measures' objects."""

import ast
import contextlib
import functools
import io
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import ir_measures
import numpy as np
import pluggy

from testbed.core import registry
from testbed.core.errors import Error, PluginError
from testbed.core.task import Measure, Rows
from testbed.retrieval.evaluation.contract import RankingMeasure

_NAME = re.compile(r"(\w+)\s*(?:\((.*)\))?\s*(?:@(.+))?", re.DOTALL)
_MORE_OF_TREC_EVAL = {"gm_map": "GMAP", "rbp": "RBP(p=0.9)"}  # than ir-measures knows


@dataclass(frozen=True)
class Named:
    """A measure under its standard name. `formula` is a `RankingMeasure`, or an object that ir-measures computes."""

    name: str
    formula: Any
    hook: Any = None


def parse(given: Any) -> Named:
    """Return the measure that a name, in any letter case, an instance or an object of ir-measures stands for."""
    if isinstance(given, RankingMeasure):
        return _of_instance(given)
    if isinstance(given, ir_measures.Measure):
        return _of_object(given)
    if not isinstance(given, str):
        raise Error(f"a measure is a name, a RankingMeasure or an object of ir-measures, not {given!r:.80}")
    typed = _MORE_OF_TREC_EVAL.get(given.strip(), given.strip())
    offered = {name.lower(): name for name in registry.current().offers("measure")}
    known = {name.lower(): measure for name, measure in ir_measures.measures.registry.items()}
    if typed in offered.values():
        return _offered(typed, {}, None)
    head, params, at = _split(typed)
    if head.lower() in offered:
        return _offered(offered[head.lower()], params, at)
    if (found := known.get(head.lower())) is not None:
        return _of_object(found(**params) if at is None else found(**params) @ at)
    if typed.lower() in _MORE_OF_TREC_EVAL:
        return parse(typed.lower())
    with contextlib.suppress(ValueError), contextlib.redirect_stdout(io.StringIO()):  # it prints what it skips
        (found,) = ir_measures.parse_trec_measure(typed)
        return _of_object(found)
    names = ", ".join(offered.values())
    raise Error(f"there is no measure {given!r:.80}. Examples: AP, nDCG@10, P(rel=2)@5. Choose from: {names}.")


def measure(given: Any) -> Measure:
    """Return a measure as a function of the topics' rows: usually their mean."""
    named = parse(given)
    formula, code = named.formula, (type(named.formula), *filter(None, [named.hook]))
    if isinstance(formula, RankingMeasure):
        is_mean = type(formula).overall is RankingMeasure.overall
        function = None if is_mean else functools.partial(_overall, named)
        return Measure(named.name, formula.higher_is_better, function, formula.bounds, code, formula.descriptive)
    is_mean = type(formula.aggregator()) is ir_measures.MeanAgg
    provider = next(each for each in ir_measures.DefaultPipeline.providers if each.supports(formula))
    code += (type(provider), *filter(callable, vars(formula).values()))
    return Measure(
        named.name, True, None if is_mean else functools.partial(_overall, named), (-math.inf, math.inf), code
    )


def name_of(given: Any) -> str:
    """Return a name for a measure, which holds for as long as the current registry does."""
    named, plugins = parse(given), registry.current()
    if isinstance(given, RankingMeasure):
        if (name := type(given).__name__) not in plugins.offers("measure"):
            plugins.add(_Given({name: type(given)}), f"the measure {name}")
    elif not isinstance(named.formula, RankingMeasure):
        if not (offers := plugins.offers("measure").get(named.name)):
            plugins.add(_Given({named.name: named.formula}), f"the measure {named.name}")
        elif type(offers[0].load()) is not type(named.formula):
            raise Error(f"two measures are called {named.name}; give yours another name")
    return named.name


class _Given:
    def __init__(self, measures: dict[str, Any]) -> None:
        self.measures = measures

    @pluggy.HookimplMarker("testbed")
    def testbed_measures(self) -> dict[str, Any]:
        return self.measures


def _split(typed: str) -> tuple[str, dict[str, Any], Any]:
    """Return the head of a name, its parameters and what follows `@`. The head is empty if it has no such form."""
    if found := _NAME.fullmatch(typed):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            call = ast.parse(f"f({found[2] or ''})", mode="eval").body
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
                params = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
                return found[1], params, found[3] and ast.literal_eval(found[3].strip())
    return "", {}, None


def _offered(name: str, params: dict[str, Any], at: Any) -> Named:
    plugins = registry.current()
    found = plugins.find("measure", name)
    hook = plugins.manager.get_plugin(plugins.offers("measure")[name][0].plugin).testbed_measures  # type: ignore[union-attr]
    if isinstance(found, ir_measures.Measure):
        at_param = {} if at is None else {found.AT_PARAM: at}
        formula = _of_object(found(**params | at_param) if params or at_param else found).formula
        return Named(_spelled(name, params | at_param, found.AT_PARAM), formula, hook)
    if not (isinstance(found, type) and issubclass(found, RankingMeasure)):
        raise PluginError(f"the measure {name!r} is neither a subclass of RankingMeasure nor an object of ir-measures")
    params = params if at is None else params | {found.at: at}
    try:
        formula = found.parse(params)
    except Error as error:
        hint = f". Give one as in {name}@10" if "cutoff: Field required" in str(error) else ""
        raise Error(f"in the measure {_spelled(name, params, found.at):.80}, {error}{hint}") from None
    changed = {key: getattr(formula, key) for key in params if getattr(formula, key) != found.model_fields[key].default}
    as_typed = {key: params[key] for key, value in changed.items() if isinstance(value, Mapping)}
    return Named(_spelled(name, changed | as_typed, found.at), formula, hook)


def _of_instance(given: RankingMeasure) -> Named:
    """An instance is named by its class, and by the parameters that differ from their defaults."""
    kind = type(given)
    for name, offers in registry.current().offers("measure").items():
        if name.lower() == kind.__name__.lower() and offers[0].load() is not kind:
            raise Error(f"two measures are called {name}; give yours another name")
    changed = {key: value for key, value in given if value != kind.model_fields[key].default}
    return Named(_spelled(kind.__name__, changed, kind.at), given)


def _of_object(given: Any) -> Named:
    """Our own formula stands in for each measure that comes with ir-measures."""
    if type(given).__module__.startswith("ir_measures.measures."):
        return _offered(given.NAME, given.params, None)
    if given.NAME is None:
        raise Error("a measure from ir_measures.define needs a name")
    try:
        if ir_measures.DefaultPipeline.supports(given):
            return Named(str(given), given)
    except AssertionError as error:
        raise Error(f"in the measure {given.NAME}: {error}") from None
    raise Error(f"ir-measures cannot compute the measure {given} with the packages that are installed")


def _spelled(name: str, params: Mapping[str, Any], at: str) -> str:
    """Return a name as ir-measures prints it."""

    def text(value: Any) -> str:
        if isinstance(value, Mapping):
            pairs = sorted(value.items(), key=lambda pair: (len(str(pair[0])), str(pair[0])))
            return "{" + ",".join(f"{key}:{item}" for key, item in pairs if key != item) + "}"
        return repr(value)

    inside = ",".join(f"{key}={text(value)}" for key, value in params.items() if key != at)
    return name + (f"({inside})" if inside else "") + (f"@{params[at]}" if at in params else "")


def _overall(named: Named, rows: Rows) -> float:
    values = np.asarray(rows[named.name])
    if isinstance(named.formula, RankingMeasure):
        return named.formula.overall(values)
    aggregator = named.formula.aggregator()
    for value in values.tolist():
        aggregator.add(value)
    return float(aggregator.result())
