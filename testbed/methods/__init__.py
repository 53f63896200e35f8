"""The base classes of methods and tasks."""

from testbed.methods import loaded as loaded  # first: it notes when later modules are imported
from testbed.methods.base import Method, Parameters, named
from testbed.methods.exhibits import Browser, Curves, Exhibit, Listing, Matrix, Series
from testbed.methods.pipeline import Fusion, Prior, QueryModel
from testbed.methods.scoring import Block, NoMatch, Ranker, Smoother, Stats, Sum, SumRanker, TermRanker
from testbed.methods.task import Job, Measure, Outcome, Output, Rows, Scores, Sensor, Sources, System, Task, Units
from testbed.methods.text import DerivedTokenizer, Tokenizer, Tokens

__all__ = [
    "Block",
    "Browser",
    "Curves",
    "DerivedTokenizer",
    "Exhibit",
    "Fusion",
    "Job",
    "Listing",
    "Matrix",
    "Measure",
    "Method",
    "NoMatch",
    "Outcome",
    "Output",
    "Parameters",
    "Prior",
    "QueryModel",
    "Ranker",
    "Rows",
    "Scores",
    "Sensor",
    "Series",
    "Smoother",
    "Sources",
    "Stats",
    "Sum",
    "SumRanker",
    "System",
    "Task",
    "TermRanker",
    "Tokenizer",
    "Tokens",
    "Units",
    "named",
]
