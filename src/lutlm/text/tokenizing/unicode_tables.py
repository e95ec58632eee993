"""Facts about characters, in the form that a file stores them.

Each Python has its own version of Unicode. A model takes what it needs from the one that makes it.
"""

from __future__ import annotations

import functools
import itertools
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.support.arrays import (
    Arrays,
    pack_strings,
    unpack_strings,
)

Ranges: TypeAlias = NDArray[np.int32]  # (ranges, 2): the first and last code point of each

LAST_BASIC = 0xFFFF
LONGEST_CHANGE = 32  # NFKC makes 18 characters of one
_PLANES_IN_USE = range(0x40000), range(0xE0000, 0xE1000)


@functools.cache
def characters_by_category() -> dict[str, str]:
    """Those that are assigned, but for surrogates and the ones for private use."""
    found: dict[str, list[str]] = {}
    everything = map(chr, itertools.chain(*_PLANES_IN_USE))
    for category, run in itertools.groupby(everything, unicodedata.category):
        if category not in ("Cn", "Co", "Cs"):
            found.setdefault(category, []).extend(run)
    return {category: "".join(characters) for category, characters in found.items()}


def characters_in(*categories: str) -> str:
    """A category may be given by its first letter. With none, they are all meant."""
    found = characters_by_category()
    return "".join(found[name] for name in found if name.startswith(categories or ""))


def changes_by(change: Callable[[str], str]) -> dict[int, str]:
    return {ord(each): changed for each in characters_in() if (changed := change(each)) != each}


def ranges_of(characters: Iterable[str]) -> Ranges:
    points = np.array(sorted(set(map(ord, characters))), np.int32)
    firsts = np.diff(points, prepend=-2) > 1
    return np.stack([points[firsts], points[np.roll(firsts, -1)]], 1)


def character_class(ranges: Ranges, highest: int = sys.maxunicode) -> str:
    """For a pattern. `re` tries the ranges above LAST_BASIC one by one, which is slow."""
    pairs = rows_of(ranges, 2)
    if any(first > last for first, last in pairs):
        raise ValueError("a range of characters runs backwards")
    kept = [f"\\U{first:08x}-\\U{last:08x}" for first, last in pairs if first <= highest]
    return f"[{''.join(kept)}]" if kept else r"[^\s\S]"


def rows_of(table: NDArray[Any], columns: int) -> list[list[int]]:
    """A stored table of code points, checked."""
    if table.dtype != np.int32 or table.shape[1:] != (columns,):
        raise ValueError("a table of characters has the wrong form")
    if ((table < 0) | (table > sys.maxunicode)).any():
        raise ValueError("a table of characters is out of range")
    rows: list[list[int]] = table.tolist()
    return rows


def pack_changes(changes: Mapping[int, str]) -> dict[str, NDArray[Any]]:
    points = sorted(changes)
    return {
        "from": np.array(points, np.int32).reshape(-1, 1),
        "to": pack_strings(changes[point] for point in points),
    }


def unpack_changes(arrays: Arrays) -> dict[int, str]:
    points = (point for (point,) in rows_of(arrays["from"], 1))
    results = unpack_strings(arrays["to"])
    if any(len(result) > LONGEST_CHANGE for result in results):
        raise ValueError("a character becomes too many")
    return dict(zip(points, results, strict=True))
