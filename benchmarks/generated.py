"""Generated inputs for timing: text in eight languages and five scripts, drawn from wordfreq's lists."""

from __future__ import annotations

import csv
import functools
import json
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import wordfreq

import testbed
from testbed import formats
from testbed_sensing.intensity.bins import Bins
from testbed_sensing.intensity.survey import Survey

LANGUAGES = ("en", "nl", "fi", "tr", "ru", "ar", "hi", "ja")
PLACES = ("Madison, WI", "Texas", "NYC", "Los Angeles, California", "London", "somewhere over the rainbow", "")
START, WEEK = 1_420_070_400, 7 * 86_400
TOPICS = 50


@functools.cache
def _vocabulary(language: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a language's words and their cumulative shares."""
    frequencies = wordfreq.get_frequency_dict(language, "small")
    shares = np.cumsum(list(frequencies.values()))
    return np.array(list(frequencies), dtype=object), shares / shares[-1]


class Inputs:
    """The inputs of one size, each made when it is first asked for. At scale 1 there are 10,000 posts."""

    def __init__(self, folder: Path, scale: float, seed: int) -> None:
        folder.mkdir()
        self.folder, self.scale, self.seed = folder, scale, seed
        self.random = np.random.default_rng(seed)

    def count(self, usual: int, least: int = 1) -> int:
        return max(round(usual * self.scale), least)

    def text(self, language: str, length: int) -> str:
        """Return words in sentences, some of them quoted or with a name. Japanese has no spaces."""
        vocabulary, shares = _vocabulary(language)
        words = vocabulary[shares.searchsorted(self.random.random(length))].tolist()
        if language == "ja":
            return "。".join("".join(words[at : at + 12]) for at in range(0, length, 12))
        for at in range(11, length - 8, 12):
            words[at] += "."
            words[at + 1], words[at + 4] = words[at + 1].title(), words[at + 4].title()
            if at % 60 == 11:
                words[at + 1], words[at + 8] = f'"{words[at + 1]}', f'{words[at + 8]}"'
        return " ".join(words)

    @cached_property
    def _posts(self) -> list[dict[str, Any]]:
        total, random = self.count(10_000), self.random
        authors, events = (random.integers(max(total // each, 8), size=total).tolist() for each in (5, 100))
        lengths, counts = random.integers(1, 25, total).tolist(), random.zipf(1.5, (total, 2)).clip(0, 10**8).tolist()
        posts = []
        for number, (author, event, draws) in enumerate(zip(authors, events, random.random((total, 5)), strict=True)):
            language = LANGUAGES[author % len(LANGUAGES)]
            marks = f"#{language}{event}news", f"@user{authors[number // 2]}", f"http://example.org/{event}", "roadkill"
            text = [self.text(language, lengths[number])]
            text += [
                mark for mark, draw, share in zip(marks, draws, (0.5, 0.3, 0.2, 0.1), strict=False) if draw < share
            ]
            posts.append(
                {
                    "id": f"p{number}",
                    "text": " ".join(text),
                    "time": START + WEEK * number // total,
                    "author": f"user{author}",
                    "lang": language,
                    "reply_to": f"p{number // 2}" if number and draws[4] < 0.1 else None,
                    "profile_location": PLACES[author % len(PLACES)],
                    "followers": counts[number][0],
                    "reposts": counts[number][1] - 1,
                    "event": f"event{event}",
                }
            )
        return posts

    @cached_property
    def _docs(self) -> list[dict[str, Any]]:
        """The posts, but that one in 50 is an article and one in 5,000 a book."""
        docs = list(self._posts)
        for number in range(0, len(docs), 50):
            length = 30_000 if number % 5000 == 2500 else 500
            docs[number] = docs[number] | {"text": self.text(docs[number]["lang"], length)}
        return docs

    @cached_property
    def posts(self) -> Path:
        return self._json_lines("posts.jsonl", self._posts)

    @cached_property
    def train(self) -> Path:
        """Labelled posts, as many at every scale."""
        posts = (
            {"id": str(at), "text": self.text(code, 15), "lang": code, "time": START + at}
            for at, code in enumerate(LANGUAGES * 50)
        )
        return self._json_lines("train.jsonl", posts)

    @cached_property
    def docs(self) -> Path:
        return self._json_lines("docs.jsonl", self._docs)

    @cached_property
    def weighted_docs(self) -> Path:
        """The documents, with a weight for each word."""
        records = ({"id": doc["id"], "vector": Counter(doc["text"].split())} for doc in self._docs)
        return self._json_lines("weighted.jsonl", records)

    @cached_property
    def one_word_docs(self) -> Path:
        words = self.text("fi", self.count(20_000)).split()
        return self._json_lines("words.jsonl", ({"id": str(at), "text": word} for at, word in enumerate(words)))

    @cached_property
    def one_long_doc(self) -> Path:
        """20,000 words at scale 1, to serve as a document, an article or a post."""
        text = self.book.read_text("utf-8")
        return self._json_lines("book.jsonl", [{"id": "book", "title": "Book", "text": text, "linked": text}])

    @cached_property
    def book(self) -> Path:
        return self._write("book.txt", [self.text(language, self.count(2500)) for language in LANGUAGES])

    @cached_property
    def other_book(self) -> Path:
        return self._write("other.txt", [self.text(language, self.count(2500)) for language in LANGUAGES])

    @cached_property
    def topics(self) -> Path:
        """Three words each. Their number stays, so a search's job grows as the documents do."""
        queries = (self.text(LANGUAGES[number % 7], 3) for number in range(TOPICS))
        return self._write("topics.tsv", (f"{number}\t{query}" for number, query in enumerate(queries)))

    @cached_property
    def articles(self) -> Path:
        """Ten articles, each with a passage of one of the documents."""
        sources = (self._docs[number * 50 % len(self._docs)] for number in range(10))
        records = (
            {
                "id": str(number),
                "title": self.text(source["lang"], 8),
                "text": f"{self.text(source['lang'], 300)}\n\n{source['text'][:1000]}",
                "url": f"http://example.org/{number}",
                "linked": self.text(source["lang"], 40),
            }
            for number, source in enumerate(sources)
        )
        return self._json_lines("articles.jsonl", records)

    @cached_property
    def index(self) -> testbed.Index:
        return testbed.build_index(self.docs)

    @cached_property
    def bins(self) -> Bins:
        return Survey(keywords="roadkill").read(self.posts).bins

    @cached_property
    def qrels(self) -> Path:
        chosen = (self.random.choice(len(self._posts), 40, replace=False) for _ in range(TOPICS))
        return self._write("qrels.txt", (f"{topic} 0 p{doc} 1" for topic, docs in enumerate(chosen) for doc in docs))

    @cached_property
    def runs(self) -> list[Path]:
        """Three runs that overlap, of 1,000 documents a topic. At scale 1 there are 50 topics."""
        return [self._write(f"{name}.run", self._ranked(name)) for name in "abc"]

    @cached_property
    def loaded_runs(self) -> list[testbed.Run]:
        return [formats.read_run(path) for path in self.runs]

    @cached_property
    def run_qrels(self) -> Path:
        return self._write("runs.qrels", self._graded(3))

    @cached_property
    def other_qrels(self) -> Path:
        """Other grades for the same pairs."""
        return self._write("other.qrels", self._graded(7))

    @cached_property
    def items(self) -> Path:
        """Films, of which one in ten has no rating. At scale 1 there are 250."""
        path = self.folder / "items.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "rating", "views", "likes", "budget", "genre"])
            for number, row in enumerate(self.random.normal(size=(self.count(250, 40), 4))):
                rating = round(6 + row[0] / 2 + row[3] / 2, 1) if number % 10 else None
                writer.writerow([f"film{number}", rating, *np.exp(10 + row[:3]).astype(int), f"genre {number % 9}"])
        return path

    @cached_property
    def comments(self) -> Path:
        films = self.count(250, 40)
        records = ({"item": f"film{number % films}", "text": post["text"]} for number, post in enumerate(self._posts))
        return self._json_lines("comments.jsonl", records)

    @cached_property
    def experiment(self) -> Path:
        data = f'data = {{ docs = "{self.docs.name}", topics = "{self.topics.name}", qrels = "{self.qrels.name}" }}'
        lm = 'systems.lm.ranker = { name = "multinomial", smoother = { name = "dirichlet", mu = [100, 1000] } }'
        return self._write("timed.toml", ['name = "timed"', data, 'systems.bm25.ranker = "bm25"', lm])

    @cached_property
    def suite(self) -> Path:
        """The experiment on two collections, tuned across them."""
        name, data, *systems = self.experiment.read_text("utf-8").splitlines()
        first, second = data.replace("data", "collections.a"), data.replace("data", "collections.b")
        second = second.replace(self.docs.name, self.posts.name)
        return self._write("suite.toml", [name, first, second, 'tuning.by = "collection"', *systems])

    @cached_property
    def store(self) -> Path:
        """A store that holds the experiment."""
        testbed.compare(self.experiment, runs=self.folder / "stored")
        return self.folder / "stored"

    @cached_property
    def result(self) -> Any:
        return testbed.compare(self.experiment, runs=self.store)

    def _ranked(self, name: str) -> Iterable[str]:
        for topic in range(self.count(50, 5)):
            docs, scores = self.random.permutation(3000)[:1000].tolist(), np.sort(self.random.random(1000))[::-1]
            for rank, (doc, score) in enumerate(zip(docs, scores.tolist(), strict=True), 1):
                yield f"{topic} Q0 d{topic}-{doc} {rank} {score:.6f} {name}"

    def _graded(self, period: int) -> Iterable[str]:
        for topic in range(self.count(50, 5)):
            yield from (f"{topic} 0 d{topic}-{doc} {doc % period % 3}" for doc in range(topic % 7, 3000, 20))

    def _json_lines(self, name: str, records: Iterable[dict[str, Any]]) -> Path:
        return self._write(name, (json.dumps(record, ensure_ascii=False) for record in records))

    def _write(self, name: str, lines: Iterable[str]) -> Path:
        (path := self.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path
