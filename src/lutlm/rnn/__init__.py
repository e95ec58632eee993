"""Elman networks: exact encodings of automata as such networks, and rounding them to automata."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
