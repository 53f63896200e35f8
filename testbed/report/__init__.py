"""Results in the terminal, Markdown, LaTeX, CSV and HTML. Each name is imported when first used."""

from testbed.core.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
