"""A testbed for information retrieval and social-media mining.

Each name is imported when it is first used, so that a command loads only what it needs. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
