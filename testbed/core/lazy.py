"""Public packages whose names are imported when they are used, so that a command loads only what it needs."""

import importlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any


def exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Return a package's `__getattr__`, `__dir__` and `__all__`, from the imports in its `__init__.pyi`.

    A name is looked up at every use and never kept, so that each plugin that uses it is seen to. `testbed` also
    has the classes that plugins offer through `testbed_names`.
    """
    imports = re.findall(r"(?m)^from (\S+) import (\w+)", Path(file).with_suffix(".pyi").read_text("utf-8"))
    homes = {name: module for module, name in imports}

    def get(name: str) -> Any:
        if name not in homes:
            if package == "testbed" and name[:1].isupper():
                from testbed.core import registry

                if name in registry.current().offers("name"):
                    return registry.current().find("name", name)
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if homes[name] == ".":
            return importlib.import_module(f".{name}", package)
        return getattr(importlib.import_module(homes[name], package), name)

    return get, lambda: sorted(homes), sorted(homes)
