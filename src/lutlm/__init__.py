"""Language models that train like an RNN, run like a lookup table and check like an automaton."""

import lazy_loader

from lutlm.support import moved_modules as _moved_modules

# Each public package lists its names in `__init__.pyi`, and imports each on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"

_moved_modules.register_old_names()
