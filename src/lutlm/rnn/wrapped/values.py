"""Copying and comparing the values that a user's functions take for states."""

from __future__ import annotations

import copy
import dataclasses
import sys
from collections import deque
from typing import Any

import numpy as np

# What lies deeper is shared, so that a state which points to the one before it stays cheap.
_DEPTH, _LEVELS_PER_OBJECT = 8, 3  # objects may form a graph, which branches widely
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def copied(value: Any, deep: bool, depth: int = _DEPTH) -> Any:
    """Values are copied. An object that is equal only to itself is shared, unless `deep`."""
    if type(value) in _ATOMS:
        return value
    if is_tensor(value):
        return value.detach().clone()
    if isinstance(value, set | bytearray | np.ndarray):
        return copy.copy(value)
    if depth and isinstance(value, dict):
        result = copy.copy(value)
        for key, part in value.items():
            result[key] = copied(part, deep, depth - 1)
        return result
    if depth and (type(value) in (tuple, list, deque) or hasattr(type(value), "_make")):
        if _ATOMS.issuperset(map(type, value)):
            return copy.copy(value)
        parts = [copied(part, deep, depth - 1) for part in value]
        if isinstance(value, deque):
            return deque(parts, value.maxlen)
        return getattr(type(value), "_make", type(value))(parts)
    if deep:
        return copy.deepcopy(value)
    if depth and _is_record(value):
        result = copy.copy(value)
        for name, part in _fields_of(value).items():
            object.__setattr__(result, name, copied(part, deep, depth - 1))
        return result
    return value


def _is_record(value: object) -> bool:
    return dataclasses.is_dataclass(value) and type(value).__eq__ is not object.__eq__


def _fields_of(value: object) -> dict[str, Any]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    named = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return named | getattr(value, "__dict__", {})


def frozen(value: Any, deep: bool, depth: int = _DEPTH) -> object:
    """A key that two values share only if they are alike. `deep` looks into objects too."""
    kind = type(value)
    if kind in _ATOMS:
        return kind, value
    if is_tensor(value):
        widened = value.double() if value.is_floating_point() else value  # NumPy has no bfloat16
        return value.dtype, value.shape, widened.numpy(force=True).tobytes()
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    if kind in (set, bytearray):
        return kind, tuple(value)
    if isinstance(value, tuple | list | deque | dict):
        if not depth or getattr(value, "__dict__", None):
            return _ByIdentity(value)
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        if _ATOMS.issuperset(map(type, parts)):
            return kind, tuple(parts)
        return kind, tuple(frozen(part, deep, depth - 1) for part in parts)
    return _frozen_object(value, deep, depth)


def _frozen_object(value: Any, deep: bool, depth: int) -> object:
    if depth and _is_record(value):
        return type(value), frozen(_fields_of(value), deep, depth)
    if deep and depth and not callable(value) and (fields := _fields_of(value)):
        return type(value), frozen(fields, deep, max(1, depth - _LEVELS_PER_OBJECT))
    try:
        hash(value)
    except TypeError:
        return _ByIdentity(value)
    return type(value), value


class _ByIdentity:
    """Equal only for the very same object, which it keeps alive."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and self.value is other.value
