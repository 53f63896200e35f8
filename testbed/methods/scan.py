"""Read source text for what it depends on: the modules that it imports and the data files that it names."""

from __future__ import annotations

import ast
import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path

_IMPORT = re.compile(
    rb"(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|from[ \t]+\.[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+)"
    rb"""|(?:import_module|__import__)\(\s*["'](\w+))"""
)
_PATH_CALLS = {"Path", "join", "joinpath", "with_name", "glob", "rglob", "listdir"}


@functools.cache
def imported_names(source: bytes) -> frozenset[str]:
    """Return the top-level modules that a source imports, inside functions too. Parsing would take ten times longer."""
    names = set()
    for line in source.splitlines():
        if b"import" in line and not line.lstrip().startswith(b"#"):
            for single, several, dynamic in _IMPORT.findall(line):
                parts = (part.replace(b".", b" ").split() for part in (single or dynamic or several).split(b","))
                names |= {words[0].decode() for words in parts if words}
    return frozenset(names)


def named_files(source: bytes, path: Path) -> dict[str, Path]:
    """Return the files and folders that a source names, beside it or in the working folder, by their own names."""
    found = {}
    for text, may_be_folder in _path_texts(ast.parse(source), path.stem):
        for folder in (Path.cwd(), path.parent):
            with contextlib.suppress(OSError, ValueError, NotImplementedError):
                for match in folder.glob(text) if "*" in text else [folder / text]:
                    inside = match.is_dir() and not path.is_relative_to(match.resolve())
                    if match.is_file() or (may_be_folder and inside):
                        found["/".join(match.parts[-len(Path(text).parts) :][-2:])] = match
    return found


def _path_texts(node: ast.AST, stem: str) -> Iterator[tuple[str, bool]]:
    """Yield each text that could be a path, and whether it is surely used as one."""
    if parts := _path_parts(node):
        yield "/".join(parts), True
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and "*" not in node.value:
        yield (stem + node.value if re.fullmatch(r"\.\w+", node.value) else node.value), False
    if isinstance(node, ast.JoinedStr) and re.search(r"\.[A-Za-z]\w*$", pattern := _text(node)):
        yield pattern, False
    for child in ast.iter_child_nodes(node):
        yield from ((text, sure and not parts) for text, sure in _path_texts(child, stem))


def _path_parts(node: ast.AST) -> list[str]:
    """Return the literal parts of `folder / "a" / "b"` or `join(folder, "a", "b")`."""
    operands: list[ast.expr] = []
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        operands = [node.left, node.right]
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) in _PATH_CALLS:
        operands = [*([node.func.value] if isinstance(node.func, ast.Attribute) else []), *node.args]
    return [part for operand in operands for part in _path_parts(operand) or [_text(operand)] if part.strip("*/ ")]


def _text(node: ast.AST) -> str:
    if isinstance(node, ast.JoinedStr):
        return re.sub(r"\*+", "*", "".join(_text(value) or "*" for value in node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
