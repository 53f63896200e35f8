"""Experiments: from a file, to a plan of runs, to a stored version."""

from testbed.core.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
