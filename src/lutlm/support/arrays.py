"""Small operations on NumPy arrays that several kinds of model need."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = Mapping[str, NDArray[Any]]  # by name, as a file stores them

LN_10 = math.log(10)


def log(values: ArrayLike) -> Floats:
    """The natural logarithm, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values), np.float64)


def sum_by(groups: NDArray[np.integer[Any]], values: ArrayLike, count: int) -> Floats:
    return np.bincount(groups, np.asarray(values), count).astype(np.float64, copy=False)


def log_sum_by(keys: Indices, logs: Floats) -> tuple[Indices, Floats]:
    """The distinct keys in order, and the logarithm of the sum for each."""
    order = keys.argsort(kind="stable")
    firsts = run_starts(keys := keys[order])
    return keys[firsts], np.logaddexp.reduceat(logs[order], firsts)


def first_true(flags: Flags) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def highest(values: Floats, count: int) -> Indices:
    """Where the highest values are, from the highest down. Of equal ones, the first comes first."""
    if not 0 < count < len(values):
        return np.argsort(-values, kind="stable")[:count]
    least = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > least)
    level = np.flatnonzero(values == least)[: count - len(above)]
    return np.append(above[np.argsort(-values[above], kind="stable")], level)


def distinct(keys: Indices) -> Indices:
    """As `np.unique`, which in NumPy 2.3 and later hashes, many times more slowly."""
    keys = np.sort(keys)
    return keys[run_starts(keys)]


def run_starts(*columns: NDArray[Any]) -> Indices:
    """Where each run of equal rows starts."""
    changes = np.zeros(len(columns[0]), bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return changes.nonzero()[0]


def spread(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """Every number in each range, and beside it the range that it is from."""
    sizes = stops - starts
    owners = np.arange(len(sizes)).repeat(sizes)
    return owners, np.arange(len(owners)) + (stops - sizes.cumsum())[owners]


def pack_strings(strings: Iterable[str]) -> NDArray[np.uint8]:
    # No UTF-8 text has the byte 0xFF, so it can separate any strings.
    return np.frombuffer(b"\xff".join(to_utf8(strings)), np.uint8)


def unpack_strings(packed: NDArray[Any]) -> list[str]:
    parts = packed.tobytes().split(b"\xff") if packed.size else []
    return [part.decode("utf-8", "surrogatepass") for part in parts]


def to_utf8(strings: Iterable[str]) -> list[bytes]:
    return [string.encode("utf-8", "surrogatepass") for string in strings]


def arrays_under(folder: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    start = f"{folder}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def put_under(folder: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {f"{folder}/{name}": array for name, array in arrays.items()}
