"""Print the reference of the public names: `python docs/generate_api.py > docs/api.md`.

It reads the source and runs none of it, so a signature stands as it was written, whatever the version of Python.
"""

import ast
import functools
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = ["testbed", *(f"testbed.{name}" for name in ("formats", "analysis", "report", "testing", "cli.options"))]
_OPENING = """# Python reference

Every public name, with its signature. The [worked plugins](examples.md) show them at work, and
[one query](walkthrough.md) shows their arrays. A name that is not here is private, and may change in any release.
`python docs/generate_api.py > docs/api.md` writes this page."""
GETS = {
    "A formula or a smoother gets": ["Stats"],
    "A ranker or a query model gets": ["Request", "Topic", "Queries", "Run", "Index", "Corpus", "Tokens"],
    "A prior gets": ["Candidates"],
    "A fusion gets": ["Lists"],
    "A method that learns gets": ["Training"],
    "A measure gets": ["Hits", "Truth"],
    "A task gets": ["Sources", "Job", "Output"],
    "`explain` returns": ["Explanation"],
}
"""What plugins are handed. Each field of these needs a text."""
_RETURNED = {
    "testbed.retrieval.index.index": ["Vectors", "Classes"],
    "testbed.retrieval.engine.explanation": ["TermPart", "Evidence"],
    "testbed.analysis.result": ["Cost", "RandomEffects", "Borrowed", "Past"],
}
_PREFIXES = {"property": "property", "cached_property": "property", "classmethod": "classmethod"}
_PREFIXES |= {"abstractmethod": "abstract", "staticmethod": "staticmethod", "contextmanager": "with"}


@dataclass
class Entry:
    """A public name. `needs_text` is false for a field, which its type and its class's text may explain."""

    name: str
    signature: str
    text: str
    needs_text: bool = True
    members: list["Entry"] = field(default_factory=list)


def entries(module: str) -> list[Entry]:
    """Return what a package's facade imports, or what a plain module defines."""
    if (path := _path(module)).name != "__init__.py":
        return [_entry(module, name) for name in _definitions(_parsed(path).body) if not name.startswith("_")]
    facade = _parsed(stub if (stub := path.with_suffix(".pyi")).exists() else path)
    homes = _imports(facade, module)
    return [_entry(homes[name], name) for name in sorted(homes, key=str.lower) if homes[name] != module]


def page() -> str:
    """Return the whole page."""
    links = {who: ", ".join(f"[`{name}`](#testbed{name.lower()})" for name in names) for who, names in GETS.items()}
    parts = [_OPENING, "\n".join(f"- {who} {names}." for who, names in links.items())]
    for module in MODULES:
        parts += [f"## `{module}`", ast.get_docstring(_parsed(_path(module))) or ""]
        parts += [part for entry in entries(module) for part in _section(f"{module}.{entry.name}", entry)]
    parts += ["## Parts of other objects", "These are read, and never imported or made."]
    for home, names in _RETURNED.items():
        parts += [part for name in names for part in _section(name, _entry(home, name))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _section(title: str, entry: Entry) -> list[str]:
    lines = (f"- `{m.signature}`" + f": {' '.join(m.text.split())}" * bool(m.text) for m in entry.members)
    return [f"### `{title}`", f"`{entry.signature}`", entry.text, "\n".join(lines)]


def _path(module: str) -> Path:
    stem = ROOT.joinpath(*module.split("."))
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


@functools.cache
def _parsed(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes())


def _imports(tree: ast.Module, package: str) -> dict[str, str]:
    return {
        alias.name: importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }


def _definitions(body: list[ast.stmt]) -> dict[str, tuple[ast.stmt, str]]:
    """Return each name that some statements define, with its docstring. That of a value follows it."""
    found: dict[str, tuple[ast.stmt, str]] = {}
    for node, following in zip(body, [*body[1:], ast.Pass()], strict=True):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            text = ast.get_docstring(ast.Module([following], [])) or _described(node)
            found |= {name.id: (node, text) for name in ast.walk(target) if isinstance(name, ast.Name)}
    return found


def _described(node: ast.stmt) -> str:
    """Return the description of a pydantic field, or the help of an option."""
    keywords = (part for part in ast.walk(node) if isinstance(part, ast.keyword))
    return next((ast.literal_eval(word.value) for word in keywords if word.arg in ("description", "help")), "")


def _find(module: str, name: str) -> tuple[str, ast.stmt, str] | None:
    """Follow a name to its definition in the core."""
    if not module.startswith("testbed"):
        return None
    tree = _parsed(_path(module))
    if found := _definitions(tree.body).get(name):
        return module, *found
    return _find(_imports(tree, module).get(name, ""), name)


@functools.cache
def _public() -> set[str]:
    return set(_imports(_parsed(ROOT / "testbed/__init__.pyi"), "testbed"))


def _entry(module: str, name: str) -> Entry:
    found = _find(module, name)
    assert found, f"{module} does not define {name}"
    module, node, text = found
    if not isinstance(node, ast.ClassDef):
        return Entry(name, _signature(name, node), text)
    members, bases = dict(_members(module, node)), ", ".join(map(ast.unparse, node.bases))
    return Entry(name, f"class {name}" + f"({bases})" * bool(bases), text, members=list(members.values()))


def _members(module: str, cls: ast.ClassDef) -> Iterator[tuple[str, Entry]]:
    """Yield a class's members, after those of its private bases. An override without a text has its base's."""
    inherited: dict[str, Entry] = {}
    for base in (ast.unparse(base).partition("[")[0] for base in cls.bases):
        if (found := _find(module, base)) and isinstance(found[1], ast.ClassDef):
            inherited |= (members := dict(_members(found[0], found[1])))
            yield from () if base in _public() else members.items()
    for name, (node, text) in _definitions(cls.body).items():
        if name == "__init__" and text:
            yield name, Entry(name, _signature(cls.name, node), text)
        elif name == "__add__":
            yield name, Entry(name, "self + other", text)
        elif not name.startswith("_") and name != "model_config":
            text = text or (inherited[name].text if name in inherited else "")
            yield name, Entry(name, _signature(name, node), text, isinstance(node, ast.FunctionDef))


def _signature(name: str, node: ast.stmt) -> str:
    if isinstance(node, ast.FunctionDef):
        marks = (ast.unparse(decorator).rpartition(".")[2] for decorator in node.decorator_list)
        prefix = "".join(f"{_PREFIXES[mark]} " for mark in marks if mark in _PREFIXES)
        arguments = ast.unparse(node.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
        returns = ast.unparse(node.returns).strip("'") if node.returns else "None"
        return f"{prefix}{name}: {returns}" if "property" in prefix else f"{prefix}{name}({arguments}) -> {returns}"
    assert isinstance(node, ast.Assign | ast.AnnAssign)
    value, kind = node.value, f": {ast.unparse(node.annotation)}" if isinstance(node, ast.AnnAssign) else ""
    if isinstance(value, ast.Call) and ast.unparse(value.func) in ("Field", "field"):
        value = next((word.value for word in value.keywords if word.arg == "default"), None)
    elif isinstance(value, ast.Subscript) and ast.unparse(value.value) == "Annotated":
        value, marker = value.slice.elts[:2]
        if marker.args:  # an option's flag
            return f"{name} = {ast.unparse(value)}  # {ast.literal_eval(marker.args[0])}"
    elif isinstance(value, ast.Call) and ast.unparse(value.func) == "re.compile":
        return f"{name}: re.Pattern"
    shown = ast.unparse(value) if value else ""
    return name + kind + f" = {shown}" * (0 < len(shown) < 80)


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
