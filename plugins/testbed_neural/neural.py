"""What the neural rankers share: their parameters, and the way to a model."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

import testbed

if TYPE_CHECKING:
    from testbed_neural.model import Model

_LIBRARIES = ("sentence_transformers", "onnx", "onnxruntime")


class Neural(testbed.Parameters):
    """The parameters of a ranker that runs a model."""

    reads_pairs: ClassVar[bool]

    model: str | Path
    precision: Literal["exact", "fast"] = Field(
        default="exact", description="`exact` is 32-bit floats; `fast` is 8-bit integers, or 16-bit floats on a GPU."
    )
    long: Literal["cut", "best-passage"] = Field(
        default="cut", description="Cut a document that is over the model's limit, or score it by its best passage."
    )

    @property
    def tolerance(self) -> float:
        return (1e-5 if self.precision == "exact" else 0.05) * (20 if self.reads_pairs else 1)

    def environment(self) -> Mapping[str, str]:
        settings, name = self.load().settings, Path(self.model)
        return {
            f"model {name.name if name.is_absolute() else self.model}": f"{settings.digest}, {settings.limit} tokens"
        }

    def load(self) -> Model:
        """Return the model, which is fetched and prepared the first time."""
        if not all(map(importlib.util.find_spec, _LIBRARIES)):
            raise testbed.Error(f'the {self} needs the extra `neural`: in the checkout, run pip install ".[neural]"')
        from testbed_neural.model import load

        return load(str(self.model), self.reads_pairs, self.precision)


def note_cut(cut: int, total: int, things: str, limit: int) -> None:
    if cut:
        hint = "" if things == "queries" else '; long = "best-passage" reads all of a document'
        testbed.remark(f"{cut:,} of {total:,} {things} were cut to the model's {limit} tokens{hint}")
