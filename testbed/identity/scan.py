"""Digest a module's source without its comments, docstrings and layout, class by class."""

import ast
import functools
import re
import sys
from typing import Any

import msgspec

from testbed.identity import cache
from testbed.identity.digests import bytes_digest, value_digest

_REACH_ANYTHING = {"globals", "vars", "eval", "exec", "modules", "__subclasses__"}
_DATA_FILE = re.compile(r"[\w./-]{1,200}\.(?!(py|log|out|txt|[ct]sv|jsonl?|toml|html|md)$)[A-Za-z]\w{0,11}")
"""What native code may open unseen. Text is opened by Python, and may be a log."""


class Piece(msgspec.Struct):
    """Some statements: their digest, and the names and the data files that they mention."""

    digest: str
    names: list[str]
    files: list[str]


class Scan(msgspec.Struct):
    """A module in pieces. Hooks that only list methods are in none: a trace checks what each name means instead."""

    rest: Piece
    classes: dict[str, Piece] = {}
    imports: list[tuple[str, list[str]]] = []
    """What is imported when the module is: each module, with any leading dots, and the names taken from it."""

    def digest(self, classes: set[str] | None = None) -> str:
        """Return the digest of the whole module or, given `classes`, without the others that nothing mentions."""
        reached, waiting = set[str](), [*self.rest.names, *(self.classes if classes is None else classes)]
        while waiting:
            if (name := waiting.pop()) in _REACH_ANYTHING:
                reached.update(self.classes)
            elif name in self.classes and name not in reached:
                reached.add(name)
                waiting += self.classes[name].names
        return value_digest([self.rest.digest, sorted(self.classes[name].digest for name in reached)])


@functools.cache
def scan(source: bytes) -> Scan:
    """Return the scan of Python source. Anything else is one piece."""
    key = [bytes_digest(source), sys.version, _own_digest()]
    if known := cache.recall("scans", key):
        return msgspec.convert(known, Scan)
    try:
        tree, keeps_docs = ast.parse(source), b"__doc__" in source
        classes = [node for node in tree.body if isinstance(node, ast.ClassDef) and not node.decorator_list]
        rest = [node for node in tree.body if node not in classes and not _only_lists(node)]
        pieces = {cls.name: _piece([same for same in classes if same.name == cls.name], keeps_docs) for cls in classes}
        found = Scan(_piece(rest, keeps_docs), pieces, _imports(tree))
    except (SyntaxError, ValueError, RecursionError):
        return Scan(Piece(bytes_digest(source), [], []))
    cache.remember("scans", key, msgspec.to_builtins(found))
    return found


@functools.cache
def _own_digest() -> str:
    return bytes_digest(__loader__.get_data(__file__))  # type: ignore[name-defined]


def _piece(statements: list[Any], keeps_docs: bool) -> Piece:
    names, files = set[str](), set[str]()

    def plain(node: Any) -> Any:
        """Return a tree without its positions, and without the empty fields in which Python's versions differ."""
        if isinstance(node, list):
            return [plain(item) for item in node if keeps_docs or not _does_nothing(item)]
        if isinstance(node, ast.Constant):
            files.update([node.value] if isinstance(node.value, str) and _DATA_FILE.fullmatch(node.value) else ())
            return repr(node.value)
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.Name | ast.Attribute):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
        fields = ((name, plain(value)) for name in node._fields if name != "ctx" and (value := getattr(node, name)))
        return type(node).__name__, [field for field in fields if field[1]]

    return Piece(bytes_digest(ascii(plain(statements)).encode()), sorted(names), sorted(files))


def _does_nothing(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _only_lists(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.FunctionDef)
        and node.name.startswith("testbed_")
        and all(
            isinstance(statement, ast.Return | ast.ImportFrom)
            for statement in node.body
            if not _does_nothing(statement)
        )
        and not any(isinstance(part, ast.Call | ast.Lambda) for line in node.body for part in ast.walk(line))
    )


def _imports(node: ast.AST) -> list[tuple[str, list[str]]]:
    if isinstance(node, ast.Import):
        return [(alias.name, []) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [("." * node.level + (node.module or ""), [alias.name for alias in node.names])]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
        return []
    typed = isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
    children = node.orelse if isinstance(node, ast.If) and typed else ast.iter_child_nodes(node)
    return [found for child in children for found in _imports(child)]
