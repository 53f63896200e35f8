"""Reranking by a model that reads the query and the document together (Nogueira and Cho, 2019)."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_neural.neural import Neural, note_cut


class CrossEncoder(Neural, testbed.TextRanker):
    """The logit that a cross-encoder gives each pair of a query and a candidate. It needs the extra `neural`."""

    reads_pairs: ClassVar[bool] = True

    model: str | Path = Field(
        default="cross-encoder/ms-marco-MiniLM-L6-v2", description="A name on the Hugging Face hub, or a folder."
    )

    def score(self, queries: Sequence[str], texts: Sequence[str]) -> np.ndarray:
        model, items, starts = self.load(), list[tuple[str, str, str]](), []
        for query, text in zip(map(str.strip, queries), map(str.strip, texts), strict=True):
            starts.append(len(items))
            items += [("pair", query, part) for part in ([text] if self.long == "cut" else model.passages(text, query))]
        logits, cut = model.values(items, "Scoring pairs")
        if self.long == "cut":
            note_cut(int(cut.sum()), len(cut), "pairs", model.settings.limit)
        return np.maximum.reduceat(logits[:, 0], starts)
