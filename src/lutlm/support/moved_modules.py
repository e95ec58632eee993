"""A pickle names the modules of its classes, so those of released versions must still import."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Any

_MOVED = {
    "lutlm.model": "lutlm.core.model",
    "lutlm.text.lexicon": "lutlm.text.vocabulary",
    "lutlm.text.tokenizers": "lutlm.text.tokenizing.tokenizers",
    "lutlm.automata.approximation": "lutlm.automata.learning.approximation",
    "lutlm.automata.equivalence": "lutlm.automata.algorithms.equivalence",
    "lutlm.automata.properties": "lutlm.automata.algorithms.properties",
    "lutlm.rnn.bounds": "lutlm.rnn.encodings.bounds",
    "lutlm.rnn.encoding": "lutlm.rnn.encodings.encoder",
    "lutlm.tasks.references": "lutlm.tasks.speech.references",
    "lutlm.tasks.rescoring": "lutlm.tasks.speech.rescoring",
}
_RENAMED = {"Lexicon": "Vocabulary"}


def register_old_names() -> None:
    """Each stand-in imports its module only when a name is asked of it."""
    for old, new in _MOVED.items():
        sys.modules[old] = stand_in = ModuleType(old)
        vars(stand_in)["__getattr__"] = functools.partial(_forward, new)


def _forward(module: str, name: str) -> Any:
    if name.startswith("__"):  # tools ask every module for its `__file__`
        raise AttributeError(name)
    return getattr(importlib.import_module(module), _RENAMED.get(name, name))
