"""Find a model's files, in a folder or on the hub, and the prefixes that those files leave out."""

import functools
import re
from contextlib import suppress
from pathlib import Path

import testbed

_SETTINGS, _WEIGHTS = ["*.json", "*.txt", "*.model", "*.jinja"], ["*.safetensors", "*pytorch_model*.bin"]
_COPIES = ["onnx/*", "openvino/*"]
_SEARCHING = "Represent this sentence for searching relevant passages: "
_PREFIXES = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": ("query: ", "passage: "),
    r"bge-(small|base|large)-en(-v1\.5)?": (_SEARCHING, ""),
}


def usual_prefixes(name: str) -> tuple[str, str]:
    """Return the prefixes of queries and of documents, for a well-known model whose files omit them."""
    known = (prefixes for pattern, prefixes in _PREFIXES.items() if re.fullmatch(pattern, Path(name).name.lower()))
    return next(known, ("", ""))


def model_files(name: str, owner: str) -> dict[str, Path]:
    """Return the files that make a model, by their names within it. A bare name is that of one of `owner`'s."""
    with testbed.unobserved():  # the files count by their content, wherever they lie
        folder = Path(name).expanduser()
        if not folder.is_dir():
            if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
                raise testbed.Error(f"the model {name!r} is no folder, and no name on the Hugging Face hub")
            folder = _snapshot(name if "/" in name else f"{owner}/{name}")
        if not (weights := _weights_in(folder)):
            raise testbed.Error(f"the model {name!r} has no weights: no .safetensors file, and no pytorch_model.bin")
        return dict(sorted((_matching(folder, _SETTINGS) | weights).items()))


def _weights_in(folder: Path) -> dict[str, Path]:
    return _matching(folder, _WEIGHTS[:1]) or _matching(folder, _WEIGHTS[1:])


def _matching(folder: Path, patterns: list[str]) -> dict[str, Path]:
    found = (path.relative_to(folder) for pattern in patterns for path in folder.rglob(pattern))
    own = (path for path in found if not path.parts[0].startswith(".") and not any(map(path.match, _COPIES)))
    return {path.as_posix(): folder.absolute() / path for path in own}


@functools.cache
def _snapshot(name: str) -> Path:
    """The network is used only for a model that is not on this machine yet."""
    from huggingface_hub import snapshot_download

    fetch = functools.partial(snapshot_download, name, ignore_patterns=_COPIES)
    with suppress(OSError):
        if _weights_in(folder := Path(fetch(allow_patterns=_SETTINGS, local_files_only=True))):
            return folder
    try:
        folder = Path(fetch(allow_patterns=_SETTINGS))  # first, so that having the weights means having all
        for weights in _WEIGHTS:
            if not _weights_in(folder):
                fetch(allow_patterns=[weights])
    except Exception as error:  # those of the hub's HTTP client too
        cause = str(error).strip().partition("\n")[0]
        raise testbed.Error(f"the model {name!r} is no folder, and the hub did not give it: {cause}") from None
    return folder
