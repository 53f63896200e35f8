"""A testbed for information retrieval and social-media mining.

Each name is imported when it is first used, so that a command loads only what it needs. `__init__.pyi` lists them.
"""

from testbed.core.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
