"""Stored results over time: find, show, export, compare, verify and port them."""

from testbed.core.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
