"""A test collection made from SciPy's installed source.

The documents are its public docstrings. A topic is one of them, and its judgments are the "See Also" links that SciPy's
authors wrote; those sections are taken out of the text.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import scipy

_SEE_ALSO = re.compile(r"^See [Aa]lso\n-+\n(.*?)(?=^\S[^\n]*\n---+$|\Z)", re.MULTILINE | re.DOTALL)
_SHORTEST = 20  # words


def collection() -> tuple[dict[str, str], dict[str, str], dict[str, dict[str, int]]]:
    """Return the documents, the topics and the judgments."""
    docs, links, by_name = {}, {}, dict[str, list[str]]()
    for package, name, text in _docstrings():
        doc = f"{package}.{name}"
        if doc not in docs and len((body := _SEE_ALSO.sub("", text)).split()) >= _SHORTEST:
            docs[doc], links[doc] = body, [link for section in _SEE_ALSO.findall(text) for link in _names_in(section)]
            by_name.setdefault(name, []).append(doc)
    qrels = {}
    for doc, names in links.items():
        targets = {_target(name, doc.partition(".")[0], by_name) for name in names} - {None, doc}
        if targets:
            qrels[doc] = dict.fromkeys(sorted(map(str, targets)), 1)
    return docs, {topic: docs[topic] for topic in qrels}, qrels


def _docstrings() -> Iterator[tuple[str, str, str]]:
    root = Path(scipy.__file__).parent
    for path in sorted(root.glob("[a-z]*/**/*.py")):
        if "tests" not in path.relative_to(root).parts:
            for node in ast.parse(path.read_bytes()).body:
                public = isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_")
                if public and (text := ast.get_docstring(node)):  # type: ignore[arg-type]
                    yield path.relative_to(root).parts[0], node.name, text  # type: ignore[attr-defined]


def _names_in(section: str) -> Iterator[str]:
    """Entries start at the margin and may be followed by a colon and a description."""
    for line in section.splitlines():
        if line[:1].strip():
            yield from re.findall(r"[\w.]+", re.sub(r":\w+:(?=`)", "", line).partition(":")[0])


def _target(link: str, package: str, by_name: dict[str, list[str]]) -> str | None:
    *path, name = link.removeprefix("scipy.").split(".")
    candidates, wanted = by_name.get(name, []), f"{path[0] if path else package}.{name}"
    if wanted in candidates:
        return wanted
    return candidates[0] if len(candidates) == 1 and not path else None
