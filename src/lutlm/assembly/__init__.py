"""Finite-state assemblies: as machines on a graph, and as the integer stages that run them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
