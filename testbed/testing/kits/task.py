"""A task. It gets the store, sweeps, statistics and reports from the core."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

import testbed
from testbed.formats import Table, read_table


class Keyword(testbed.System):
    """What a `[systems.NAME]` table says."""

    word: str = Field(description="A post is flagged if it has this word.")


class Example(testbed.Task[Table, Keyword]):
    """Flag the posts that are questions."""

    system: ClassVar[type[testbed.System]] = Keyword
    data_keys: ClassVar[Mapping[str, str]] = {"posts": "A table of id, text and question (yes or no)."}
    known_measures: ClassVar[tuple[testbed.Measure, ...]] = (testbed.Measure("Accuracy"),)
    unit: ClassVar[str] = "post"

    def load(self, sources: testbed.Sources) -> Table:
        return read_table(sources.need("posts"), need=("id", "text", "question"), encoding=sources.encoding)

    def units(self, data: Table) -> testbed.Units:
        return testbed.Units(data.text("id").to_pylist())

    def run(self, system: Keyword, data: Table, job: testbed.Job) -> testbed.Output:
        flagged = [system.word in (text or "").lower().split() for text in data.text("text").to_pylist()]
        return testbed.Output(pa.table({"unit": data.text("id"), "flagged": flagged}))

    def score(self, output: testbed.Output, data: Table, measures: Sequence[str]) -> testbed.Scores:
        flagged = dict(zip(output.table["unit"].to_pylist(), output.table["flagged"].to_pylist(), strict=True))
        guesses = np.array([flagged[post] for post in self.units(data).ids])
        return testbed.Scores({"Accuracy": (guesses == data.flags("question")).astype(float)})
