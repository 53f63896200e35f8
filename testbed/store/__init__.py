"""The folder of stored runs: immutable records, and the outputs that they describe."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
