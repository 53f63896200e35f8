"""The data of a retrieval experiment, and the work that its systems share."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from testbed import formats
from testbed.core.task import Sources
from testbed.retrieval.system import RetrievalSystem

if TYPE_CHECKING:
    from testbed.data.topic import Topic
    from testbed.retrieval.evaluation.judgments import Judgments
    from testbed.retrieval.index.index import Index

T = TypeVar("T")


class Collection:
    """Documents, topics and judgments, each read when first needed. There is one index for each tokenizer."""

    def __init__(self, sources: Sources, index: Index | None = None) -> None:
        self.sources, self._index = sources, index
        self.analyzed: dict[Any, Any] = {}
        self._kept: dict[Hashable, Any] = {}
        self._latest: tuple[Hashable, Any] = (None, None)

    def index(self, system: RetrievalSystem) -> Index:
        from testbed.retrieval.index.build import build_index

        def build() -> Index:
            docs, encoding = self.sources.need("docs"), self.sources.encoding
            return build_index(docs, system.tokenizer, fields=system.doc_fields, encoding=encoding)

        return self._index or self._keep(("index", system.tokenizer.key(), system.doc_fields), build)

    def topics(self, fields: tuple[str, ...] | None = ()) -> list[Topic]:
        """Return the topics with the text of a system's `topic_fields`; by default for their ids and times alone."""
        source, encoding = self.sources.need("topics"), self.sources.encoding
        return self._keep(("topics", fields), lambda: formats.read_topics(source, fields, encoding=encoding))

    @cached_property
    def topic_ids(self) -> list[str] | None:
        """The topics that are asked, or None if there is no topic file."""
        return [topic.id for topic in self.topics()] if "topics" in self.sources else None

    @property
    def has_docs(self) -> bool:
        return self._index is not None or "docs" in self.sources

    @property
    def timed(self) -> bool:
        """Whether any topic may see only earlier documents."""
        topics = self.topics() if "topics" in self.sources else []
        return any(topic.time is not None or topic.last_id is not None for topic in topics)

    @cached_property
    def judgments(self) -> Judgments:
        from testbed.retrieval.evaluation.judgments import Judgments

        return Judgments(formats.read_qrels(self.sources.need("qrels"), encoding=self.sources.encoding), self.topic_ids)

    def latest(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep one large result, for the folds and cells that ask for it in turn."""
        if self._latest[0] != key:
            self._latest = None, None
            self._latest = key, compute()
        return self._latest[1]

    def _keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]
