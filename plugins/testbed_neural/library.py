"""Run a model by sentence-transformers, and export it for ONNX Runtime, which is faster on a CPU.

An export is used only if it gives what the library gives on some probes. Otherwise the library runs the model.
"""

import functools
import itertools
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from onnxruntime import quantization
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer

import testbed
from testbed_neural.model import Item, as_input, run_graph, session_of

log = logging.getLogger("testbed")
_PROBES = ["Fox", " The Quick fox's den,\nat 5 o'clock: é 狐 #Red  ", "A long text goes past any limit. " * 1500]
_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}


def opened(source: Path, pairs: bool, device: str, precision: str) -> Any:
    dtype = torch.float16 if device != "cpu" and precision == "fast" else torch.float32
    try:
        with _quiet(), testbed.unobserved():
            kind: Any = CrossEncoder if pairs else SentenceTransformer
            model = kind(str(source), device=device, local_files_only=True, model_kwargs={"dtype": dtype})
    except Exception as error:
        raise testbed.Error(f"sentence-transformers cannot load the model in {source}: {error}") from error
    heads = transformers.PretrainedConfig.get_config_dict(source)[0].get("architectures") or []
    if pairs and (model.num_labels != 1 or not any(head.endswith(("Classification", "CausalLM")) for head in heads)):
        raise testbed.Error(f"the model in {source} is no cross-encoder that gives a pair one score")
    if not pairs and any(head.endswith("ForSequenceClassification") for head in heads):
        raise testbed.Error(f"the model in {source} scores pairs and gives no vectors; use it with cross-encoder")
    if not pairs and model.similarity_fn_name not in ("cosine", "dot"):
        raise testbed.Error(f"the model in {source} compares by {model.similarity_fn_name}, not by cosine or dot")
    return model.eval()


kept = functools.lru_cache(1)(opened)


def run(model: Any, items: Sequence[Item]) -> np.ndarray:
    """Return the library's own row for each item: a vector, or a logit, since a sigmoid would tie the best."""
    options, rows = {"batch_size": 1 if model.device.type == "cpu" else 32, "show_progress_bar": False}, []
    for (role, prefix), group in itertools.groupby(items, lambda item: (item[0], item[1] * (item[0] != "pair"))):
        if role == "pair":
            rows.append(
                model.predict([item[1:] for item in group], activation_fn=torch.nn.Identity(), **options)[:, None]
            )
        else:
            encode = model.encode_query if role == "query" else model.encode_document
            rows.append(encode([item[2] for item in group], prompt=prefix, **options))
    return np.concatenate(rows).astype(np.float32)


def prepare(model: Any, usual: tuple[str, str], precision: str, folder: Path) -> dict[str, Any]:
    """Write the model's tokenizer and, for a CPU, its graph. Return its settings."""
    pairs, prefixes = isinstance(model, CrossEncoder), _prefixes(model, usual)
    tokenizer = Tokenizer.from_str(getattr(model.tokenizer, "backend_tokenizer", model.tokenizer).to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(limit := int(min(model.max_seq_length, 1 << 20)))
    tokenizer.save(str(folder / "tokenizer.json"))
    starts = {"pair": "a red fox"} if pairs else prefixes
    probes = [(role, start, text) for role, start in starts.items() for text in _PROBES]
    with _quiet():
        expected, encodings = run(model, probes), [tokenizer.encode(*as_input(probe)) for probe in probes]
        exported = model.device.type == "cpu" and _export(model, encodings, expected, precision, folder / "graph.onnx")
    cosine = not pairs and model.similarity_fn_name == "cosine"
    return {"limit": limit, "width": expected.shape[1], "cosine": cosine, "prefixes": prefixes, "exported": exported}


def _prefixes(model: Any, usual: tuple[str, str]) -> dict[str, str]:
    prompts = {name: prompt for name, prompt in model.prompts.items() if prompt}
    stated = {
        role: next((prompts[name] for name in (*names, model.default_prompt_name) if name in prompts), "")
        for role, names in _PROMPT_NAMES.items()
    }
    return stated if any(stated.values()) else dict(zip(stated, usual, strict=True))


class _Graph(torch.nn.Module):
    """All of a model's modules, pooling and norm included, from the tokens of one text."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if "token_type_ids" in self.model.tokenizer.model_input_names:
            features["token_type_ids"] = types
        return self.model(features)["scores" if isinstance(self.model, CrossEncoder) else "sentence_embedding"]


def _export(model: Any, encodings: list[Any], expected: np.ndarray, precision: str, graph: Path) -> bool:
    example = torch.tensor([encodings[1].ids]), torch.tensor([encodings[1].type_ids])
    with tempfile.TemporaryDirectory(dir=graph.parent) as scratch:
        plain, axes = Path(scratch, graph.name), {"ids": {1: "tokens"}, "types": {1: "tokens"}}
        try:
            for part in model.modules():
                if isinstance(part, transformers.PreTrainedModel):
                    part.set_attn_implementation("eager")  # the usual one is exported with slow tests for NaN
            torch.onnx.export(
                _Graph(model).eval(),
                example,
                plain,
                input_names=list(axes),
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )
            session = session_of(plain)
            found = np.array([run_graph(session, encoding) for encoding in encodings])
            if not np.abs(found - expected).max() <= 1e-4 * np.abs(expected).max():
                raise ValueError("its export gives other values")
        except Exception as error:
            cause = str(error).partition("\n")[0]
            log.warning("PyTorch runs the model in 32-bit floats, since ONNX Runtime cannot: %.200s", cause)
            return False
        if precision == "fast":  # 7 bits of each weight, or processors without VNNI would overflow
            quantization.quantize_dynamic(plain, graph, ["MatMul"], per_channel=True, reduce_range=True)
        else:
            for file in list(plain.parent.iterdir()):  # a large model has its weights beside it
                file.rename(graph.with_name(file.name))
    return True


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep the libraries' bars and their advice on exporting from the terminal."""
    shown, root, mute = transformers.logging.is_progress_bar_enabled(), logging.getLogger(), logging.NullHandler()
    transformers.logging.disable_progress_bar()
    root.addHandler(mute)  # or the quantiser would set up logging for the whole program
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.removeHandler(mute)
        if shown:
            transformers.logging.enable_progress_bar()
