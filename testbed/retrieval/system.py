"""What a system of the retrieval task says."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from testbed.core.method import named
from testbed.core.task import System
from testbed.retrieval.methods import Fusion, Prior
from testbed.retrieval.ranking import QueryModel, Ranker
from testbed.retrieval.readers import ranker_of
from testbed.retrieval.tokenizer import Tokenizer


class RetrievalSystem(System):
    """A search, an imported run, a reranking or a fusion."""

    input_keys: ClassVar[tuple[str, ...]] = ("rerank",)

    ranker: Ranker | None = Field(default=None, description="Scores the documents.")
    query_model: QueryModel = named("text", "Turns each topic into weighted terms.")
    priors: tuple[Prior, ...] = Field(default=(), description="Evidence that is added to the scores.")
    tokenizer: Tokenizer = named("english", "Turns documents and topics into terms.")
    depth: int = Field(default=1000, ge=1, description="The most results that a topic gets.")
    doc_fields: tuple[str, ...] | None = Field(
        default=None, min_length=1, description="The fields that are searched; by default title and text."
    )
    topic_fields: tuple[str, ...] | None = Field(
        default=None, min_length=1, description="The fields that make a topic's text; for TREC topics, the title."
    )
    drop_self: bool = Field(default=False, description="Leave out the document that has the topic's id.")
    run: Path | None = Field(default=None, description="A TREC run that was made elsewhere.")
    rerank: str | None = Field(default=None, description="The system whose results are scored again.")
    rerank_depth: int | None = Field(default=None, ge=1, description="Score only so many; the rest keep their order.")
    first_stage_weight: Annotated[float, Field(ge=0, le=1)] | Literal["learn"] = Field(
        default=0.0, description="The share of the reranked system's score in the new one, both scaled in the topic."
    )
    fusion: Fusion | None = Field(default=None, description="Merges the systems named in `of`.")
    of: tuple[str, ...] = Field(default=(), description="The systems to fuse.")

    @property
    def upstream(self) -> tuple[str, ...]:
        return self.of if self.rerank is None else (self.rerank,)

    @property
    def learns(self) -> bool:
        return self.first_stage_weight == "learn" or super().learns

    @property
    def searches(self) -> bool:
        """Whether it searches the whole collection, and does not start from given results."""
        return self.run is None and self.rerank is None and self.fusion is None

    @property
    def uses_positions(self) -> bool:
        return any(getattr(method, "uses_positions", False) for method in self.methods())

    @field_validator("ranker", mode="before")
    @classmethod
    def _takes_a_function(cls, given: Any) -> Any:
        return ranker_of(given) if callable(given) and not isinstance(given, type | Ranker) else given

    @property
    def text_fields(self) -> tuple[str, ...] | None:
        """The fields that make the topics' text: None for the usual ones, and none if no method reads it."""
        reads_text = self.priors or (self.ranker and (self.ranker.uses_text or self.topic_fields))
        return self.topic_fields if reads_text else ()

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        starts = [key for key in ("run", "rerank", "fusion") if getattr(self, key) is not None]
        faults = {
            f"it has both {' and '.join(starts)}; give each a system of its own": len(starts) > 1,
            "it needs a ranker, a run, rerank or a fusion": not starts and self.ranker is None,
            "fusion and of go together": (self.fusion is None) != (not self.of),
            "of names a system twice": len(set(self.of)) < len(self.of),
            "to rank a run or a fusion again, name it under rerank in another system": (
                self.ranker is not None and not self.searches and self.rerank is None
            ),
            "its ranker only reranks: name the system whose results it scores under rerank": (
                self.ranker is not None and self.ranker.reranks_only and self.searches
            ),
            "its query_model would change nothing: give it a ranker to score the new query with": (
                self.rerank is not None and not (self.ranker or self.priors) and self.query_model.name != "text"
            ),
            "rerank_depth needs results to rerank": self.rerank_depth is not None and self.searches,
            "first_stage_weight needs rerank and a ranker": (
                self.first_stage_weight != 0 and (self.rerank is None or self.ranker is None)
            ),
        }
        for message, found in faults.items():
            if found:
                raise ValueError(message)
        return self
