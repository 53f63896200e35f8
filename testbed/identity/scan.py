"""Read source text for what it depends on: the modules that it imports and the data files that it names."""

from __future__ import annotations

import ast
import contextlib
import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_IMPORT = re.compile(
    rb"(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|from[ \t]+\.[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+)"
    rb"""|(?:import_module|__import__)\(\s*["'](\w+))"""
)
_STATEMENT = re.compile(r"^[ \t]*(?:from +\S+ +)?import +(?:\([^)]*\)|[^#\n]*)|import_module\(.*", re.MULTILINE)
_SHOWS = re.compile(r"\b(?:typer|matplotlib|testbed\.cli|testbed\.report)\b")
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


def only_shown(files: Mapping[str, Path], package: str) -> set[str]:
    """Return a package's kits, commands and pages, and the modules that they alone import."""
    paths = {name: Path(package, name) for name in files}
    texts = {name: file.read_text("utf-8", "replace") for name, file in files.items() if file.suffix == ".py"}
    imports = {name: _STATEMENT.findall(texts.get(name, "")) for name in files}
    called = {name: "kits" if "kits" in path.parts[1:] else path.stem for name, path in paths.items()}
    modules = {Path(part).stem for path in paths.values() for part in path.parts}
    inits = {name for name in texts if called[name] == "__init__"}

    def imported_by(names: set[str]) -> set[str]:
        statements = [statement for name in names - inits for statement in imports[name]]
        for name in sorted(names & inits, key=len):
            if not _only_offers(texts[name]) or any(_reads(s, paths[name].parent.name, modules) for s in statements):
                statements += imports[name]
        words = set(re.findall(r"\w+", " ".join(statements)))
        return {name for name in files if called[name] in words and (name in texts or called[name] == "kits")}

    offered = set(re.findall(r"\.(\w+):\w", " ".join(texts[name] for name in inits)))
    shown = {name for name in files if called[name] == "kits" or _SHOWS.search(" ".join(imports[name]))} - inits
    shown |= {name for name in imported_by(shown) - inits if called[name] not in offered}
    while used := shown & imported_by(files.keys() - shown):
        shown -= used
    return shown


def _only_offers(init: str) -> bool:
    """Say whether an `__init__.py` has hooks and no method. It then imports commands only to offer them."""
    return "hookimpl" in init and not re.search(r"class \w+\(", init)


def _reads(statement: str, package: str, modules: set[str]) -> bool:
    """Say whether an import can reach what a package's `__init__.py` holds, and not just its modules."""
    source, _, names = statement.partition("import ")
    if not source.strip():
        return bool(re.search(rf"\b{re.escape(package)}\b(?!\.)", names))
    return source.split()[-1].split(".")[-1] in (package, "") and not set(re.findall(r"\w+", names)) <= modules


def named_files(source: bytes, path: Path) -> dict[str, Path]:
    """Return the files and folders that a source names, beside it or in the working folder, by their own names."""
    found: dict[str, Path] = {}
    for text, may_be_folder in _texts_read(source, path.stem):
        for folder in (path.parent, Path.cwd()):
            with contextlib.suppress(OSError, ValueError, NotImplementedError):
                for match in sorted(folder.glob(text)) if "*" in text else [folder / text]:
                    wanted = match.is_file() or (may_be_folder and match.is_dir())
                    if wanted and not path.is_relative_to(match.resolve()) and match.resolve() not in found.values():
                        found[f"{match.name} ({len(found)})" if match.name in found else match.name] = match.resolve()
    return found


@functools.cache
def _texts_read(source: bytes, stem: str) -> list[tuple[str, bool]]:
    """Return what could be paths, but for files that the source writes: a log would change its identity on each run."""
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    values = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    targets = [target for node in nodes if isinstance(node, ast.Call) for target in _written_to(node)]
    targets += [
        values[n.id] for target in targets for n in ast.walk(target) if isinstance(n, ast.Name) and n.id in values
    ]
    written = {text for target in targets for text, _ in _path_texts(target, stem)}
    return [found for found in dict.fromkeys(_path_texts(tree, stem)) if found[0] not in written]


def _written_to(call: ast.Call) -> list[ast.expr]:
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    arguments = [*owner, *call.args, *(keyword.value for keyword in call.keywords)]
    if _name_of(call) == "open" and any(re.fullmatch("[wax][bt+]*", _text(mode)) for mode in arguments[1:]):
        return arguments[:1]
    return owner if _name_of(call) in ("write_text", "write_bytes", "touch", "mkdir") else []


def _name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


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
    elif isinstance(node, ast.Call) and _name_of(node) in _PATH_CALLS:
        operands = [*([node.func.value] if isinstance(node.func, ast.Attribute) else []), *node.args]
    return [part for operand in operands for part in _path_parts(operand) or [_text(operand)] if part.strip("*/ ")]


def _text(node: ast.AST) -> str:
    if isinstance(node, ast.JoinedStr):
        return re.sub(r"\*+", "*", "".join(_text(value) or "*" for value in node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
