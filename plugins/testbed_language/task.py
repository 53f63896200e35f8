"""The `language` task: label posts, and score the labels against their `lang`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

import testbed
from testbed.formats import UNDETERMINED, strings, to_arrow
from testbed_language.labeller import Labeller
from testbed_language.stream import Labelled, read_labelled, read_pages
from testbed_language.world import titled

_LARGEST_MATRIX = 50


@dataclass(frozen=True)
class Data:
    """The posts to label, and the training posts if there are any."""

    test: Labelled
    train: Labelled | None

    @property
    def scored(self) -> np.ndarray:
        """The rows of the posts that have a label. The others only inform the priors."""
        return np.flatnonzero(self.test.labels != "")

    @property
    def classes(self) -> list[str]:
        """The labels in use. A row's `truth` and `answer` are places in this, or one past it for any other answer."""
        return sorted(set(self.test.labels) - {""})


def macro_f1(rows: testbed.Rows) -> float:
    """Return the mean F1 of the languages that the posts are really in."""
    truth, answer = rows["truth"].astype(np.int64), rows["answer"].astype(np.int64)
    real = np.bincount(truth)
    answered = np.bincount(answer, minlength=len(real))[: len(real)]
    right = np.bincount(truth, truth == answer)
    return float(np.mean(2 * right[real > 0] / (real + answered)[real > 0]))


class LanguageTask(testbed.Task[Data, Labeller]):
    """Tell the language of each post, from its text and from what surrounds it."""

    system: ClassVar[type[testbed.System]] = Labeller
    data_keys: ClassVar[Mapping[str, str]] = {
        "train": "Posts with `text` and `lang` to train on. Their languages are the ones to choose from.",
        "posts": "The posts to label, with the truth in `lang`.",
        "pages": "The `url` and `text` of linked pages, for the link prior.",
    }
    known_measures: ClassVar[tuple[testbed.Measure, ...]] = (
        testbed.Measure("Accuracy", bounds=(0, 1)),
        testbed.Measure("MacroF1", function=macro_f1, bounds=(0, 1)),
    )
    unit: ClassVar[str] = "post"

    def load(self, sources: testbed.Sources) -> Data:
        encoding = sources.encoding
        pages = read_pages(sources.get("pages"), encoding)
        train = read_labelled(sources["train"], pages, encoding=encoding) if "train" in sources else None
        return Data(read_labelled(sources.need("posts"), pages, encoding=encoding), train)

    def units(self, data: Data) -> testbed.Units:
        scored = to_arrow(data.scored)
        ids, authors = (column.take(scored).to_pylist() for column in (data.test.stream.ids, data.test.stream.authors))
        if not any(authors):
            return testbed.Units(ids)
        return testbed.Units(ids, [author or f"post {post}" for post, author in zip(ids, authors, strict=True)])

    def run(self, system: Labeller, data: Data, job: testbed.Job) -> testbed.Output:
        result = system.label(data.test.stream, data.train)
        columns = {
            "unit": data.test.stream.ids,
            "lang": strings(result.labels.languages.tolist()),
            "confidence": to_arrow(result.labels.confidence.round(4)),
        }
        for prior, expected in zip(system.priors, result.expected, strict=True):
            columns[f"{prior.name}_prior"] = strings(expected.tolist())
        return testbed.Output(pa.table(columns))

    def score(self, output: testbed.Output, data: Data, measures: Sequence[str]) -> testbed.Scores:
        places = {language: place for place, language in enumerate(data.classes)}
        labels, answers = data.test.labels[data.scored], _aligned(output, "lang", data)
        truth = np.array([places[label] for label in labels], float)
        answer = np.array([places.get(language, len(places)) for language in answers], float)
        labelled = {"truth": truth, "answer": answer} if "MacroF1" in measures else {}  # rows are kept in the record
        return testbed.Scores({"Accuracy": (truth == answer).astype(float), **labelled}, _notes(data))

    def exhibits(self, data: Data, outcomes: Mapping[str, testbed.ScoredSystem], measure: str) -> list[testbed.Exhibit]:
        truth = data.test.labels[data.scored]
        matrices: list[testbed.Exhibit] = []
        records: list[list[str | int | float | None]] = []
        for name, outcome in outcomes.items():
            if (output := outcome.output()) is None:
                continue
            matrices.append(_confusion(name, truth, _aligned(output, "lang", data)))
            for column in (column for column in output.table.column_names if column.endswith("_prior")):
                expected = _aligned(output, column, data)
                voted = int((expected != "").sum())
                accuracy = float((expected == truth).sum() / voted) if voted else None
                records.append([name, column.removesuffix("_prior"), voted, accuracy])
        if not records:
            return matrices
        columns = ["System", "Prior", "Posts with votes", "Accuracy on those"]
        return [*matrices, testbed.Listing(title="Each prior alone", columns=columns, rows=records)]


def _aligned(output: testbed.Output, column: str, data: Data) -> np.ndarray:
    """Return a column of the output for the scored posts, empty for any that it lacks."""
    values = output.by_unit(column)
    ids = data.test.stream.ids.take(to_arrow(data.scored)).to_pylist()
    return np.array([values.get(post) or "" for post in ids], object)


def _notes(data: Data) -> list[str]:
    notes = []
    if unlabelled := len(data.test.labels) - len(data.scored):
        notes.append(f"{unlabelled} posts have no `lang`: they inform the priors and are not scored")
    if data.train and (unseen := sorted(set(data.classes) - {UNDETERMINED, *data.train.languages})):
        notes.append(f"the training posts have none in {', '.join(unseen[:20])}")
    return notes


def _confusion(name: str, truth: np.ndarray, answers: np.ndarray) -> testbed.Matrix:
    pairs = Counter(zip(truth, answers, strict=True))
    rows = sorted(label for label, _ in Counter(truth).most_common(_LARGEST_MATRIX))
    others = Counter(answer for label, answer in zip(truth, answers, strict=True) if answer and answer not in rows)
    columns = rows + [answer for answer, _ in others.most_common(_LARGEST_MATRIX)]
    return testbed.Matrix(
        title=f"Confusion matrix: {name}",
        note=f"Only the {len(rows)} commonest languages are shown." if len(set(truth)) > len(rows) else "",
        row_label="True language",
        column_label="Answer",
        rows=list(map(titled, rows)),
        columns=columns,
        values=[[pairs[row, column] for column in columns] for row in rows],
    )
