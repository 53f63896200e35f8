"""A model that is ready to run. Each text goes through it alone, so no value depends on a batch."""

import functools
import hashlib
import importlib.metadata
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnxruntime
from tokenizers import Tokenizer

import testbed
from testbed_neural.hub import model_files, usual_prefixes

Item = tuple[str, str, str]
"""`query` or `document`, the prefix and the text; or `pair`, the query and the text."""


class Settings(msgspec.Struct, frozen=True):
    """What a model's files say."""

    digest: str
    limit: int
    width: int
    cosine: bool
    prefixes: dict[str, str]
    exported: bool


@dataclass(frozen=True)
class Model:
    prepared: testbed.Artifact
    settings: Settings
    source: Path
    device: str
    precision: str

    def values(self, items: Sequence[Item], label: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a row for each item, and whether the item was cut. What was ever computed is not computed again."""
        kept = b"".join(testbed.by_content(self.prepared, self.compute, items, label))
        rows = np.frombuffer(kept, np.float32).reshape(len(items), self.settings.width + 1)
        return np.ascontiguousarray(rows[:, :-1]), rows[:, -1] > 0

    def compute(self, items: Sequence[Item]) -> list[bytes]:
        tokenizer = _tokenizer(self.prepared.folder, self.settings.limit)
        session = _session(self.prepared.folder) if self.settings.exported else None

        def one(item: Item) -> tuple[np.ndarray | None, bool]:
            encoding = tokenizer.encode(*as_input(item))
            return session and run_graph(session, encoding), bool(encoding.overflowing)

        found, cut = zip(*testbed.in_threads(one, items), strict=True)
        if session:
            rows = np.array(found)
        else:
            from testbed_neural import library

            model = library.kept(self.source, items[0][0] == "pair", self.device, self.precision)
            rows = library.run(model, items)
        if not np.isfinite(rows).all():
            raise testbed.Error(f"the model gave numbers that are not finite, at the precision {self.precision}")
        if self.settings.cosine:
            rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        return [row.tobytes() for row in np.column_stack([rows, cut]).astype(np.float32)]

    def passages(self, text: str, beside: str) -> list[str]:
        """Split a text into passages that overlap by half, and fit the model with a prefix or a query `beside` them."""
        tokenizer, limit = _tokenizer(self.prepared.folder, None), self.settings.limit
        room = max(limit - len(tokenizer.encode(beside, "")), limit // 4)
        spans = tokenizer.encode(text, add_special_tokens=False).offsets
        if len(spans) <= room:
            return [text]
        starts = itertools.chain(range(0, len(spans) - room, max(room // 2, 1)), [len(spans) - room])
        return [text[spans[start][0] : spans[start + room - 1][1]] for start in starts]


def load(name: str, pairs: bool, precision: str) -> Model:
    files, device = model_files(name, "cross-encoder" if pairs else "sentence-transformers"), _device()
    prepared = _prepared(files, pairs, usual_prefixes(name), device, precision)
    settings = msgspec.json.decode((prepared.folder / "settings.json").read_bytes(), type=Settings)
    return Model(prepared, settings, _folder_of(files), device, precision)


def as_input(item: Item) -> tuple[str, ...]:
    return item[1:] if item[0] == "pair" else (item[1] + item[2],)


def run_graph(session: onnxruntime.InferenceSession, encoding: Any) -> np.ndarray:
    given = {"ids": encoding.ids, "types": encoding.type_ids}
    return session.run(None, {node.name: np.array([given[node.name]]) for node in session.get_inputs()})[0].ravel()


def session_of(graph: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3  # each thread has a text of its own
    slower = ["SkipLayerNormFusion"]  # than the two steps that it joins
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower)


@testbed.artifact
def _prepared(
    folder: Path, files: dict[str, Path], pairs: bool, prefixes: tuple[str, str], device: str, precision: str
) -> None:
    from testbed_neural import library

    with testbed.unobserved():
        digests = hashlib.sha256()
        for name, path in files.items():
            with path.open("rb") as file:
                digests.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
        model = library.opened(_folder_of(files), pairs, device, precision)
        found = library.prepare(model, prefixes, precision, folder)
    (folder / "settings.json").write_bytes(msgspec.json.encode(Settings(digests.hexdigest()[:24], **found)))
    (folder / "runtime.txt").write_text(f"{device} {precision}", "utf-8")


def _folder_of(files: dict[str, Path]) -> Path:
    name, path = next(iter(files.items()))
    return path.parents[name.count("/")]


@functools.cache
@testbed.unobserved()  # it lists the folders of sys.path, and no vector depends on those
def _device() -> str:
    if importlib.metadata.version("torch").endswith("+cpu"):  # which spares the seconds that importing it takes
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


@functools.lru_cache(2)
def _session(folder: Path) -> onnxruntime.InferenceSession:
    return session_of(folder / "graph.onnx")


@functools.lru_cache(4)
def _tokenizer(folder: Path, limit: int | None) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if limit is None:
        tokenizer.no_truncation()
    return tokenizer
