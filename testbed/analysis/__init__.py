"""Folds, intervals, tests and component effects. Each name is imported when first used; `__init__.pyi` lists them."""

from testbed.core.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
