"""Language models that train like an RNN, run like a lookup table and check like an automaton."""

import importlib
from types import ModuleType

from lutlm import assembly, automata, formats, ngram, tasks
from lutlm.automata.algorithms.divergence import divergence
from lutlm.core.model import LanguageModel
from lutlm.errors import LutlmError, LutlmWarning
from lutlm.formats.reading import load
from lutlm.rnn.wrapped.functions import from_functions
from lutlm.rnn.wrapped.pytorch import from_torch
from lutlm.support.moved_modules import register_old_names as _register_old_names
from lutlm.tasks.mixing import mix
from lutlm.tasks.personalising import personalise
from lutlm.text.reading.records import Records
from lutlm.training.api import train
from lutlm.training.plan import plan

__all__ = [
    "LanguageModel",
    "LutlmError",
    "LutlmWarning",
    "Records",
    "assembly",
    "automata",
    "divergence",
    "formats",
    "from_functions",
    "from_torch",
    "load",
    "mix",
    "ngram",
    "personalise",
    "plan",
    "tasks",
    "train",
]
__version__ = "0.1.0"

_register_old_names()


def __getattr__(name: str) -> ModuleType:
    if name == "rnn":  # it imports SciPy, which most uses never need
        return importlib.import_module("lutlm.rnn")
    raise AttributeError(f"module 'lutlm' has no attribute {name!r}")
