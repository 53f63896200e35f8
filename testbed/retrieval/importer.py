"""Importers, which read an index that another engine built."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from testbed.core import registry, watch
from testbed.core.method import Method
from testbed.retrieval.tokenizer import Tokenizer


class Importer(Method):
    """Reads another engine's index. No system names it: it is asked whenever the documents are a folder."""

    kind: ClassVar[str] = "importer"

    @abstractmethod
    def recognises(self, folder: Path) -> bool:
        """Say whether the folder is its kind of index."""

    @abstractmethod
    def documents(self, folder: Path) -> Iterator[dict[str, Any]]:
        """Yield records with `id`, `terms` (term to count) and any stored fields."""

    @abstractmethod
    def tokenizer(self, index: Any, asked: Tokenizer | None) -> Tokenizer:
        """Return what analyses the queries of an `Index`. `asked` is None if the system has the default."""


def importer_of(source: Any) -> Importer | None:
    """Return the importer that recognises a source, if any does."""
    if not (isinstance(source, str | os.PathLike) and Path(source).is_dir()):
        return None
    with watch.unobserved():
        importers = map(Importer.of, registry.current().offers("importer"))
        return next((importer for importer in importers if importer.recognises(Path(source))), None)
