"""The retrieval task's own parts of a report."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow.compute as pc

from testbed.core.exhibits import Browser, Curves, Exhibit, Listing, Series, Value
from testbed.core.runtime import in_threads
from testbed.core.task import Output, ScoredSystem
from testbed.data.run import Run
from testbed.formats import strings, to_arrow
from testbed.retrieval.collection import Collection
from testbed.retrieval.corpus import Corpus
from testbed.retrieval.evaluation import measures
from testbed.retrieval.system import RetrievalSystem
from testbed.retrieval.tokenizer import Tokenizer

_TOPICS_SHOWN, _DOCUMENTS_SHOWN, _CHARACTERS_SHOWN = 40, 10, 160
_LOSSES_SHOWN = 5
_LONG_QUERY, _BINS = 50, 5


def exhibits(data: Collection, outcomes: Mapping[str, ScoredSystem], measure: str) -> list[Exhibit]:
    systems = {name: cast(RetrievalSystem, outcome.system) for name, outcome in outcomes.items()}
    loaded = in_threads(lambda outcome: outcome.output(), list(outcomes.values()))
    outputs = {name: output for name, output in zip(outcomes, loaded, strict=True) if output}
    corpus = next(
        (data.corpus(system.doc_fields) for system in systems.values() if system.ranker or system.priors), None
    )
    indexed = next((system for system in systems.values() if system.ranker and system.ranker.uses_terms), None)
    fields = next((system.topic_fields for system in systems.values() if system.ranker), ())
    texts = {topic.id: topic.text for topic in data.topics(fields)} if data.topic_ids else {}
    values = {name: np.asarray(outcome.rows[measure]) for name, outcome in outcomes.items()}
    found: list[Exhibit] = [*_unique_finds(data, systems, outputs), *_features(outcomes, measure)]
    if all(len(column) == len(data.judgments.topics) for column in values.values()):
        if indexed and texts:
            found += _by_length_ratio(data, texts, indexed, values, measure)
        found.append(_top_documents(data, texts, corpus, outputs, values, measure))
        for baseline in (name for name in outputs if outcomes[name].is_baseline):
            if (losses := _Losses(data, texts, corpus, measure).browser(systems, outputs, values, baseline)).pages:
                found.append(losses)
    return found


def _unique_finds(
    data: Collection, systems: Mapping[str, RetrievalSystem], outputs: Mapping[str, Output]
) -> Iterator[Listing]:
    """For the widest fusion, count the relevant documents that each of its systems finds, and finds alone."""
    names = [name for name in max((system.of for system in systems.values()), key=len) if name in outputs]
    if len(names) < 2:
        return
    judged, tops, wholes, columns = data.judgments.without_zeros, [], [], []
    for run in in_threads(Run.from_table, (outputs[name].table for name in names)):
        entries, judgments = judged.judged(run)
        relevant = judged.columns[3][judgments] > 0
        tops.append(judgments[relevant & (run.ranks[entries] <= 100)])
        wholes.append(judgments[relevant])
    for found in tops, wholes:
        finders = np.bincount(np.concatenate(found))
        columns += [[len(own) for own in found], [int(np.sum(finders[own] == 1)) for own in found]]
    yield Listing(
        title="What each fused system finds",
        note="Relevant documents, summed over the topics. Alone means that no other system in this table has them.",
        columns=["System", "In the top 100", "Alone", "At any rank", "Alone"],
        rows=[list(row) for row in zip(names, *columns, strict=True)],
    )


def _features(outcomes: Mapping[str, ScoredSystem], measure: str) -> Iterator[Listing]:
    """List the field `adds` of each fitted fusion that has it."""
    for name, outcome in outcomes.items():
        if hasattr(getattr(outcome.system, "fusion", None), "adds") and (
            adds := outcome.fitted().get("fusion", {}).get("adds")
        ):
            yield Listing(
                title=f"What each feature adds to {name}",
                note="What the final model loses on its own training topics when that system finds nothing.",
                columns=["System", f"Loss in {measure}"],
                rows=[[system, adds[system]] for system in sorted(adds, key=adds.get, reverse=True)],
            )


def _by_length_ratio(
    data: Collection, texts: Mapping[str, str], system: RetrievalSystem, values: Mapping[str, np.ndarray], measure: str
) -> Iterator[Curves]:
    """Where the topics are whole texts, plot each system's score against their length over their documents'."""
    topics = data.judgments.topics
    if len(topics) < 4 * _BINS or np.median([len(texts[topic].split()) for topic in topics[:100]]) < _LONG_QUERY:
        return
    pairs = [
        (row, doc)
        for row, topic in enumerate(topics)
        for doc, grade in data.judgments.qrels[topic].items()
        if grade > 0
    ]
    docs = (index := data.index(system)).find_docs([doc for _, doc in pairs])
    rows = np.array([row for row, _ in pairs], np.int64)[docs >= 0]
    counts, tokens = (
        np.bincount(rows, minlength=len(topics)),
        np.bincount(rows, index.lengths[docs[docs >= 0]], len(topics)),
    )
    lengths = np.diff(index.encode([texts[topic] for topic in topics]).offsets)
    known = np.flatnonzero((tokens > 0) & (lengths > 0))
    if len(known) < 4 * _BINS:
        return
    ratios = lengths[known] * counts[known] / tokens[known]
    bins = np.array_split(np.argsort(ratios, kind="stable"), _BINS)
    x = [float(np.median(ratios[members])) for members in bins]
    yield Curves(
        title=f"{measure} by the ratio of query length to document length",
        note=f"The topics in {_BINS} equal groups, by their tokens over the mean of their relevant documents'.",
        x_label="query length / document length",
        y_label=measure,
        log_x=True,
        series={
            name: Series(x=x, y=[column[known[members]].mean() for members in bins]) for name, column in values.items()
        },
    )


def _top_documents(
    data: Collection,
    titles: Mapping[str, str],
    corpus: Corpus | None,
    outputs: Mapping[str, Output],
    values: Mapping[str, np.ndarray],
    measure: str,
) -> Browser:
    """Show the top of each ranking for the topics on which the systems differ most."""
    judgments = data.judgments
    rows = np.argsort(-np.ptp(list(values.values()), axis=0), kind="stable")[:_TOPICS_SHOWN].tolist()
    topics = [judgments.topics[row] for row in rows]
    tops = dict(zip(outputs, in_threads(lambda output: _top(output, topics), list(outputs.values())), strict=True))
    texts = _openings(corpus, sorted({doc for top in tops.values() for ranking in top.values() for doc in ranking}))
    pages = {}
    for row, topic in zip(rows, topics, strict=True):
        pages[f"{topic}  {_shortened(titles.get(topic, ''), 80)}".strip()] = [
            Listing(
                title=f"{name}: {measure} {values[name][row]:.4f}",
                columns=["Rank", "Document", "Grade", "Score", "Text"],
                rows=[
                    [rank, doc, judgments.qrels[topic].get(doc), score, texts.get(doc, "")]
                    for rank, (doc, score) in enumerate(top.get(topic, {}).items(), 1)
                ],
            )
            for name, top in tops.items()
        ]
    note = f"The {len(topics)} topics on which the systems differ most. A document with no grade is unjudged."
    return Browser(title="Top documents", note=note, pages=pages, quotes_data=True)


@dataclass
class _Losses:
    """The topics on which each system loses most to the baseline, with both rankings."""

    data: Collection
    titles: Mapping[str, str]
    corpus: Corpus | None
    measure: str

    def browser(
        self,
        systems: Mapping[str, RetrievalSystem],
        outputs: Mapping[str, Output],
        values: Mapping[str, np.ndarray],
        baseline: str,
    ) -> Browser:
        judged, measure = self.data.judgments, measures.measure(self.measure)
        others = [name for name in outputs if name != baseline and not measure.descriptive]
        most, lost = min(_LOSSES_SHOWN, -(-_TOPICS_SHOWN // max(1, len(others)))), {}
        for name in others:
            gaps = (values[name] - values[baseline]) * (1 if measure.higher_is_better else -1)
            lost[name] = [judged.topics[row] for row in np.argsort(gaps, kind="stable")[:most] if gaps[row] < 0]
        lost = {name: topics for name, topics in lost.items() if topics}
        lost[baseline] = list(dict.fromkeys(itertools.chain(*lost.values())))
        ranks = {
            name: {
                t: {doc: at for at, doc in enumerate(docs, 1)} for t, docs in _top(outputs[name], topics, 1000).items()
            }
            for name, topics in lost.items()
        }
        tops = (itertools.islice(docs, _DOCUMENTS_SHOWN) for each in ranks.values() for docs in each.values())
        texts, pages = _openings(self.corpus, sorted(set(itertools.chain(*tops)))), {}

        def listing(name: str, other: str, topic: str) -> Listing:
            query, theirs, rows = self.titles.get(topic, ""), ranks[other].get(topic, {}), list[list[Value]]()
            tokenizer = systems[name].tokenizer
            terms = set(tokenizer.tokenize(query))
            for doc in itertools.islice(ranks[name].get(topic, ()), _DOCUMENTS_SHOWN):
                there = (
                    f"rank {theirs[doc]} in {other}" if doc in theirs else f"not in the top {len(theirs):,} of {other}"
                )
                text = texts.get(doc, "")
                rows.append([doc, judged.qrels[topic].get(doc), there, text, _matching(text, terms, tokenizer)])
            title = f"{name}: {self.measure} {values[name][judged.row_of[topic]]:.4f}"
            return Listing(title=title, columns=["Document", "Grade", "In the other", "Text", "Query terms"], rows=rows)

        for name, topic in [(other, topic) for other in others for topic in lost.get(other, ())]:
            title = f"{name}, topic {topic}  {_shortened(self.titles.get(topic, ''), 120)}".strip()
            pages[title] = [listing(name, baseline, topic), listing(baseline, name, topic)]
        note = f"The topics on which each system loses most to {baseline}. Words that match the query are marked."
        return Browser(title="Lost topics", note=note, pages=pages, rankings=True, quotes_data=True)


def _matching(text: str, terms: set[str], tokenizer: Tokenizer) -> str:
    words = dict.fromkeys(re.findall(r"\w+", text))
    return " ".join(word for word in words if not terms.isdisjoint(tokenizer.tokenize(word)))


def _top(output: Output, topics: list[str], depth: int = _DOCUMENTS_SHOWN) -> dict[str, dict[str, float]]:
    tops = (Run.from_table(part).select(topics).cut(depth) for part in output.parts())
    return {topic: ranking for top in tops for topic, ranking in top.items() if ranking}


def _openings(corpus: Corpus | None, ids: list[str]) -> dict[str, str]:
    if corpus is None or not corpus.searched:
        return {}
    docs = corpus.find_docs(ids)
    texts = pc.utf8_slice_codeunits(corpus.texts(docs[docs >= 0]), 0, 2 * _CHARACTERS_SHOWN).to_pylist()
    known = strings(ids).filter(to_arrow(docs >= 0)).to_pylist()
    return {doc: _shortened(text, _CHARACTERS_SHOWN) for doc, text in zip(known, texts, strict=True)}


def _shortened(text: str, length: int) -> str:
    text = " ".join(text[: 2 * length].split())
    return text if len(text) <= length else f"{text[:length].rsplit(' ', 1)[0]} …"
