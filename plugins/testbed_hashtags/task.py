"""The `hashtags` task: cluster and translate the tags of a stream, and score that against true events or pairs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_hashtags.translator import Translator

if TYPE_CHECKING:
    from testbed_hashtags.stream import Stream

_SHOWN_CLUSTERS, _SHOWN_TAGS = 40, 4


class HashtagSystem(testbed.System):
    """A system of the `hashtags` task."""

    translator: Translator = testbed.named("joint", "Clusters and translates the tags.")


@dataclass(frozen=True)
class Data:
    """The stream, which is all that a translator gets, and the true cluster of each scored tag."""

    stream: Stream
    truth: dict[str, str]


def bcubed_f1(rows: testbed.Rows) -> float:
    """Return the harmonic mean of mean B-cubed precision and recall (Amigó et al. 2009)."""
    precision, recall = np.mean(rows["BCubedP"]), np.mean(rows["BCubedR"])
    return float(2 * precision * recall / (precision + recall))


class Hashtags(testbed.Task[Data, HashtagSystem]):
    """Find which hashtags are one topic, and which name the same thing in different languages."""

    system = HashtagSystem
    data_keys: ClassVar[Mapping[str, str]] = {
        "posts": "Posts with text and, where known, time and lang. Without `truth`, their `event` is the truth.",
        "truth": "Optional: the columns tag and event, tag and translation, or id and event.",
    }
    truth_keys = ("truth",)
    known_measures = (
        testbed.Measure("BCubedF1", function=bcubed_f1, bounds=(0, 1)),
        testbed.Measure("BCubedP", bounds=(0, 1)),
        testbed.Measure("BCubedR", bounds=(0, 1)),
        testbed.Measure("TranslationAccuracy", bounds=(0, 1)),
    )
    unit = "tag"
    units_quote_data = True

    min_uses: int = Field(default=3, ge=1, description="Tags in fewer posts are neither clustered nor scored.")

    def default_measures(self, keys: Sequence[str]) -> list[str]:
        return [name for name in super().default_measures(keys) if "truth" in keys or name.startswith("BCubed")]

    def load(self, sources: testbed.Sources) -> Data:
        from testbed.formats import read_posts
        from testbed_hashtags.stream import Stream
        from testbed_hashtags.truth import read_truth

        posts = read_posts(sources.need("posts"), encoding=sources.encoding).without_repeats()
        stream = Stream.of(posts, self.min_uses)
        if not (truth := read_truth(sources.get("truth"), posts, stream, sources.encoding)):
            raise testbed.Error(f"no hashtag has both a true cluster and min_uses = {self.min_uses} posts")
        return Data(stream, truth)

    def units(self, data: Data) -> testbed.Units:
        return testbed.Units(list(data.truth), list(data.truth.values()))

    def run(self, system: HashtagSystem, data: Data, job: testbed.Job) -> testbed.Output:
        import pyarrow as pa

        from testbed.formats import strings

        found, tags = system.translator.checked_group(data.stream, job.seed), data.stream.tags
        columns = {
            "unit": tags,
            "cluster": [tags[leader] for leader in found.leaders],
            "translations": [
                " ".join(tags[other] for other, _ in found.translations_of(tag)) for tag in range(len(tags))
            ],
        }
        return testbed.Output(pa.Table.from_arrays([strings(column) for column in columns.values()], list(columns)))

    def score(self, output: testbed.Output, data: Data, measures: Sequence[str]) -> testbed.Scores:
        found, truth = output.by_unit("cluster"), data.truth
        pairs = [(found.get(tag, tag), event) for tag, event in truth.items()]
        shared, cluster_sizes, event_sizes = Counter(pairs), Counter(own for own, _ in pairs), Counter(truth.values())
        offered = output.by_unit("translations")

        def translated(tag: str) -> bool:
            """The first translation is in the tag's true cluster or, where the tag is alone there, none is offered."""
            first = offered.get(tag, "").partition(" ")[0]
            return truth.get(first) == truth[tag] if first else event_sizes[truth[tag]] == 1

        rows = {
            "BCubedP": np.array([shared[pair] / cluster_sizes[pair[0]] for pair in pairs]),
            "BCubedR": np.array([shared[pair] / event_sizes[pair[1]] for pair in pairs]),
            "TranslationAccuracy": np.array([translated(tag) for tag in truth], np.float64),
        }
        return testbed.Scores(rows)

    def exhibits(self, data: Data, outcomes: Mapping[str, testbed.ScoredSystem], measure: str) -> list[testbed.Exhibit]:
        outputs = {name: outcome.output() for name, outcome in outcomes.items()}
        pages = {name: [_clusters(output, data.truth)] for name, output in outputs.items() if output is not None}
        return [testbed.Browser(title="Clusters of each system", pages=pages, quotes_data=True)] if pages else []


def _clusters(output: testbed.Output, truth: dict[str, str]) -> testbed.Listing:
    found, clusters = output.by_unit("cluster"), dict[str, list[str]]()
    for tag in truth:
        clusters.setdefault(found.get(tag, tag), []).append(tag)
    rows: list[list[str | int | float | None]] = []
    for tags in sorted(clusters.values(), key=len, reverse=True)[:_SHOWN_CLUSTERS]:
        event, count = Counter(truth[tag] for tag in tags).most_common(1)[0]
        rows.append([len(tags), event, count / len(tags), " ".join(f"#{tag}" for tag in tags[:_SHOWN_TAGS])])
    return testbed.Listing(
        title=f"The largest of {len(clusters):,} clusters",
        columns=["tags", "main true cluster", "its share", "most used tags"],
        rows=rows,
    )
