"""Argument quadruplet extraction: build a corpus, annotate it, and train on it.

The names in `__all__` are the public API. `__init__.pyi` lists them, and each is imported on first use, so
`import qam` is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
