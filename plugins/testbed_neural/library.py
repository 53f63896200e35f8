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
_EXPORT_ERROR, _INTEGER_ERROR = 1e-4, 0.3  # on the probes, relative to their length; the second is a cosine of 0.955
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


class _ByToken(torch.nn.Module):
    """A linear layer that scales each token by itself. In 8 bits, one large token would otherwise flatten the rest."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        top = tokens.amax(-1, keepdim=True).clamp(min=1)
        product = torch.nn.functional.linear(tokens / top, self.weight) * top
        return product if self.bias is None else product + self.bias


def _export(model: Any, encodings: list[Any], expected: np.ndarray, precision: str, graph: Path) -> bool:
    def error_of(file: Path) -> float:
        session = session_of(file)
        found = np.array([run_graph(session, encoding) for encoding in encodings])
        return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))

    with tempfile.TemporaryDirectory(dir=graph.parent) as scratch:
        plain, small = Path(scratch, "plain", graph.name), Path(scratch, "small", graph.name)
        plain.parent.mkdir()
        small.parent.mkdir()
        try:
            _trace(model, encodings[1], precision, plain)
            if not error_of(plain) <= _EXPORT_ERROR:
                raise ValueError("its export gives other values")
        except Exception as error:
            cause = str(error).partition("\n")[0]
            log.warning("PyTorch runs the model in 32-bit floats, since ONNX Runtime cannot: %.200s", cause)
            return False
        chosen = plain
        if precision == "fast":  # 7 bits of each weight, or processors without VNNI would overflow
            large = len(list(plain.parent.iterdir())) > 1
            quantization.quantize_dynamic(
                plain, small, ["MatMul"], per_channel=True, reduce_range=True, use_external_data_format=large
            )
            if error_of(small) <= _INTEGER_ERROR:
                chosen = small
            else:
                log.warning("the model runs in 32-bit floats, since 8-bit integers change its values too much")
        for file in list(chosen.parent.iterdir()):  # a large model has its weights beside it
            file.rename(graph.with_name(file.name))
    return True


def _trace(model: Any, example: Any, precision: str, file: Path) -> None:
    for part in list(model.modules()):
        if isinstance(part, transformers.PreTrainedModel):
            part.set_attn_implementation("eager")  # the usual one is exported with slow tests for NaN
        for name, layer in list(part.named_children()):
            if precision == "fast" and type(layer) is torch.nn.Linear and layer.in_features > 2 * layer.out_features:
                setattr(part, name, _ByToken(layer))  # the end of a feed-forward block, where the outliers are
    axes = {"ids": {1: "tokens"}, "types": {1: "tokens"}}
    given = torch.tensor([example.ids]), torch.tensor([example.type_ids])
    torch.onnx.export(
        _Graph(model).eval(), given, file, input_names=list(axes), dynamic_axes=axes, opset_version=17, dynamo=False
    )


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
