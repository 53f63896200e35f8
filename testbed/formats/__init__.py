"""Readers and writers. Each name is imported when it is first used; `__init__.pyi` lists them."""

from testbed.core.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
