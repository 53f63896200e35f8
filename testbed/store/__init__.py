"""The folder of stored runs: immutable records, and the outputs that they describe."""

from testbed.core.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
