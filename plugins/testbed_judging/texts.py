"""What an assessor reads: the topic and the document, and nothing of the runs."""

import logging
from typing import Any

import numpy as np

import testbed
from testbed import formats
from testbed_judging.pool import Pool
from testbed_judging.topics import spelled

_GUIDANCE = ("description", "narrative")


class Texts:
    """Open pairs whose topic or document is not in the files cannot be judged, so the pool skips them."""

    def __init__(self, pool: Pool, docs: Any, topics: Any, fields: list[str] | None, encoding: str) -> None:
        self._topics = spelled({topic.id: topic for topic in formats.read_topics(topics, None, encoding)}, pool.topics)
        self._corpus = testbed.read_corpus(docs, fields=fields, encoding=encoding)
        pairs = [(name, topic.docs[row]) for name, topic in pool.topics.items() for row in np.flatnonzero(topic.open)]
        numbers = self._corpus.find_docs([doc for _, doc in pairs])
        lost = [pair for pair, number in zip(pairs, numbers, strict=True) if number < 0 or pair[0] not in self._topics]
        if lost:
            example = "such as document {1!r} for topic {0!r}".format(*lost[0])
            if len(lost) == pool.progress()[1]:
                raise testbed.Error(f"{docs} and {topics} have none of the runs' results, {example}")
            logging.getLogger("testbed").warning("%d pairs have no text and are skipped, %s", len(lost), example)
        for pair in lost:
            pool.skip(*pair)

    def query(self, topic: str) -> str:
        return self._topics[topic].text if topic in self._topics else ""

    def guidance(self, topic: str) -> list[str]:
        """Return what a TREC topic says besides its query."""
        fields = self._topics[topic].fields if topic in self._topics else {}
        return [str(fields[name]) for name in _GUIDANCE if fields.get(name)]

    def document(self, doc: str) -> str:
        numbers = self._corpus.find_docs([doc])
        return "".join(self._corpus.texts(numbers[numbers >= 0]).to_pylist()).strip()
