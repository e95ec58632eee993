"""Whole jobs: rescoring, judging documents, approximating by n-grams, and counting them on disk."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
