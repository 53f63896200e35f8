"""The data of a retrieval experiment, each part read when it is first needed."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from testbed.core.runtime import in_threads
from testbed.core.task import Output, Sources
from testbed.core.watch import Memo
from testbed.data.run import Run, align
from testbed.data.topic import Topic
from testbed.retrieval.shelf import Shelf
from testbed.retrieval.system import RetrievalSystem

if TYPE_CHECKING:
    from testbed.retrieval.corpus import Corpus
    from testbed.retrieval.evaluation.judgments import Judgments
    from testbed.retrieval.index.index import Index


class Collection:
    """Documents, topics and judgments, and the work on them that systems share. `docs` may be an index or a corpus."""

    def __init__(
        self, sources: Sources, only_judged: bool = False, shelf: Shelf | None = None, skip_duplicates: bool = False
    ) -> None:
        self.skip_duplicates = skip_duplicates
        self.sources, self.only_judged, self.shelf = sources, only_judged, shelf or Shelf()
        self.analyzed: dict[Any, Any] = {}
        self._with_positions: set[Hashable] = set()
        self._kept, self._aligned = Memo(), Memo(size=1)

    def corpus(self, fields: tuple[str, ...] | None = None) -> "Corpus":
        return self._kept.get(("corpus", fields), lambda: self._read_corpus(fields))

    def expect(self, system: RetrievalSystem) -> Hashable:
        """Note what a system will need of its index, which an earlier one may build. Return that index's key."""
        key = "index", system.tokenizer.key(), system.doc_fields
        if system.uses_positions:
            self._with_positions.add(key)
        return key

    def index(self, system: RetrievalSystem) -> "Index":
        def build() -> "Index":
            from testbed.retrieval.index.build import Index, build_index

            if isinstance(docs := self.sources.need("docs"), Index):
                return docs
            return build_index(self.corpus(system.doc_fields), system.tokenizer, positions=key in self._with_positions)

        return self._kept.get(key := self.expect(system), build)

    def aligned(self, outputs: list[Output]) -> list[Run]:
        """Return outputs as runs with the same topics and ids. The latest are kept, since each fold asks for them."""

        def read() -> tuple[list[Output], list[Run]]:  # holding the outputs keeps their identities from being reused
            return outputs, align(list(in_threads(Run.from_table, [output.table for output in outputs])))

        return self._aligned.get(tuple(map(id, outputs)), read)[1]

    def topics(self, fields: tuple[str, ...] | None = ()) -> list[Topic]:
        """Return the topics with the text of a system's `topic_fields`; by default for their ids and times alone."""
        from testbed.formats.topics import with_text

        source = self.sources.need("topics")
        if isinstance(source, list) and source and isinstance(source[0], Topic):  # their text is as it was given
            fields = fields or ()
        return self._kept.get(("topics", fields), lambda: with_text(self._asked(), fields, source))

    @property
    def topic_ids(self) -> list[str] | None:
        """The topics that are asked, or None if there is no topic file."""
        return self._kept.get(
            "ids", lambda: [topic.id for topic in self._asked()] if "topics" in self.sources else None
        )

    @property
    def timed(self) -> bool:
        """Whether any topic may see only earlier documents."""
        topics = self._asked() if "topics" in self.sources else []
        return any(topic.time is not None or topic.last_id is not None for topic in topics)

    @property
    def judgments(self) -> "Judgments":
        from testbed.formats.trec.qrels import read_qrels
        from testbed.retrieval.evaluation.judgments import Judgments

        def read() -> Judgments:
            asked = [topic.id for topic in self._all_topics()] if "topics" in self.sources else None
            judgments = Judgments(read_qrels(self.sources.need("qrels"), encoding=self.sources.encoding), asked)
            judgments.unjudged = [] if self.only_judged and asked else judgments.unjudged
            return judgments

        return self._kept.get("judgments", read)

    def _asked(self) -> list[Topic]:
        judged = self.judgments.qrels if self.only_judged else None
        return self._all_topics() if judged is None else [topic for topic in self._all_topics() if topic.id in judged]

    def _all_topics(self) -> list[Topic]:
        from testbed.formats.topics import read_topics

        return self._kept.get(
            "all", lambda: read_topics(self.sources.need("topics"), (), encoding=self.sources.encoding)
        )

    def _read_corpus(self, fields: tuple[str, ...] | None) -> "Corpus":
        from testbed.retrieval.corpus import Corpus, read_corpus, with_fields

        if fields is not None:
            return with_fields(self.corpus(), fields, self.sources["docs"])
        docs = self.sources.need("docs")
        given = getattr(docs, "corpus", docs)
        if isinstance(given, Corpus):
            return given
        return read_corpus(docs, encoding=self.sources.encoding, skip_duplicates=self.skip_duplicates)
