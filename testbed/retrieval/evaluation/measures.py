"""The measures of rankings: those of ir-measures, under its names or trec_eval's."""

import functools
import math
from typing import Any

import ir_measures
from ir_measures.measures import SumAgg

from testbed.core.errors import Error
from testbed.core.task import Measure, Rows

_UP_TO_ONE = {
    "AP", "Bpref", "Compat", "ERR", "infAP", "IPrec", "Judged", "nDCG", "P", "R", "RBP", "Rprec", "RR", "SetAP", "SetF",
    "SetP", "SetR", "Success",
}  # fmt: skip


def parse(name: str) -> Any:
    """Return the measure of ir-measures that has this name, in any letter case."""
    typed = name.strip()
    head = typed.replace("(", "@").partition("@")[0]
    spellings = {known.lower(): known for known in ir_measures.measures.registry}
    try:
        if head.lower() in spellings:
            measure = ir_measures.parse_measure(spellings[head.lower()] + typed[len(head) :])
        else:
            (measure,) = ir_measures.parse_trec_measure(typed)
        supported = ir_measures.DefaultPipeline.supports(measure)
    except (ValueError, NameError, KeyError, TypeError, AssertionError, RecursionError, MemoryError):
        raise Error(f"there is no measure {name!r:.80}. Examples: AP, nDCG@10, P@5, RR, R@1000, AP(rel=2).") from None
    if not supported:
        raise Error(f"ir-measures cannot compute {measure} with the packages that are installed")
    if not 0 < measure.params.get("cutoff", 1) < 2**31 or measure.params.get("rel", 1) < 1:
        raise Error(f"in the measure {name!r}, the cutoff and rel must be 1 or more")
    return measure


def measure(name: str) -> Measure:
    """Return a measure as a function of the topics' rows: their mean or, for counts such as NumRet, their sum."""
    parsed = parse(name)
    is_count = isinstance(parsed.aggregator(), SumAgg)
    function = functools.partial(_total, str(parsed)) if is_count else None
    provider = next(
        each for each in ir_measures.DefaultPipeline.providers if each.is_available() and each.supports(parsed)
    )
    code = (type(parsed), type(provider), *filter(callable, vars(parsed).values()))
    return Measure(str(parsed), True, function, (0, 1 if parsed.NAME in _UP_TO_ONE else math.inf), code)


def _total(column: str, rows: Rows) -> float:
    return float(rows[column].sum())
