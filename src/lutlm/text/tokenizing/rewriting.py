"""The five ways in which folding rewrites text. Each is driven by its tables, and nothing else.

A model's rules apply in order, to the text between markers:

- `replace` replaces each character in `from` by its string in `to`, of up to 32 characters.
- `normalise` decomposes by `from` and `to`, and sorts marks by the combining classes in `ranks`.
  If it has `pairs` (first, second, whole), it then composes. Hangul follows Unicode's formula.
- `sigma` makes a capital sigma a final one where Unicode's rule for lower case does, by the sets
  `cased` and `ignored`.
- `numbers` makes `0` of a run of `digits`, with at most one of the `points` and the digits after
  it.
- `strip` removes the `spaces` from both ends.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable
from typing import TypeAlias

from lutlm.support.arrays import Arrays
from lutlm.text.tokenizing.unicode_tables import character_class, ranges_of, rows_of, unpack_changes

Rewrite: TypeAlias = Callable[[str], str]

# Unicode gives Hangul's syllables by a formula, which no version changes.
HANGUL = range(0xAC00, 0xD7A4)
_LEADS, _VOWELS, _TAILS = range(0x1100, 0x1113), range(0x1161, 0x1176), range(0x11A7, 0x11C3)
_CACHED_RUNS = 1 << 16


def _replacing(tables: Arrays) -> Rewrite:
    changes = unpack_changes(tables)
    return lambda text: text.translate(changes)


def _ending_words_in_sigma(tables: Arrays) -> Rewrite:
    cased, ignored = (character_class(tables[name]) for name in ("cased", "ignored"))
    final = re.compile(f"({cased}{ignored}*)\u03a3(?!{ignored}*{cased})")
    return lambda text: final.sub("\\1\u03c2", text) if "\u03a3" in text else text


def _zeroing_numbers(tables: Arrays) -> Rewrite:
    digit, point = (character_class(tables[name]) for name in ("digits", "points"))
    return functools.partial(re.compile(f"{digit}+(?:{point}{digit}+)?").sub, "0")


def _stripping(tables: Arrays) -> Rewrite:
    spaces = "".join(chr(point) for (point,) in rows_of(tables["spaces"], 1))
    return lambda text: text.strip(spaces)


class _Normalising:
    """A normal form, as in Unicode's annex 15. It composes if it has a table of pairs."""

    def __init__(self, tables: Arrays) -> None:
        self._parts = unpack_changes(tables) | _hangul_parts()
        self._ranks = {chr(point): rank for point, rank in rows_of(tables["ranks"], 2)}
        self._wholes: dict[str, str] = {}
        if "pairs" in tables:
            self._wholes = {chr(a) + chr(b): chr(c) for a, b, c in rows_of(tables["pairs"], 3)}
            self._wholes |= _hangul_wholes()
        joining = {*self._ranks, *(pair[1] for pair in self._wholes)}
        unstable = (
            chr(point)
            for point, parts in self._parts.items()
            if parts[:1] in joining or self._normalised(chr(point)) != chr(point)
        )
        # Text can change only in a run of these, and in the character before it.
        restless = character_class(ranges_of([*joining, *unstable]))
        self._runs = re.compile(f"(?s:.)?{restless}+")
        self._restless = re.compile(restless)
        self._cached = functools.lru_cache(_CACHED_RUNS)(self._normalised)

    def __call__(self, text: str) -> str:
        if text.isascii() or not self._restless.search(text):
            return text
        return self._runs.sub(lambda run: self._cached(run[0]), text)

    def _normalised(self, text: str) -> str:
        ranks = self._ranks
        groups = itertools.groupby(text.translate(self._parts), ranks.__contains__)
        ordered = (sorted(run, key=ranks.__getitem__) if marks else run for marks, run in groups)
        result: list[str] = []
        starter = -1
        for character in itertools.chain.from_iterable(ordered):
            rank = ranks.get(character, 0)
            reaches = starter >= 0 and (starter == len(result) - 1 or ranks[result[-1]] < rank)
            if reaches and (whole := self._wholes.get(result[starter] + character)):
                result[starter] = whole
                continue
            starter = starter if character in ranks else len(result)
            result.append(character)
        return "".join(result)


@functools.cache
def _hangul_parts() -> dict[int, str]:
    letters = itertools.product(map(chr, _LEADS), map(chr, _VOWELS), ["", *map(chr, _TAILS[1:])])
    return dict(zip(HANGUL, map("".join, letters), strict=True))


def _hangul_wholes() -> dict[str, str]:
    return {
        (chr(point - tail) + parts[2] if tail else parts): chr(point)
        for point, parts in _hangul_parts().items()
        for tail in [(point - HANGUL[0]) % len(_TAILS)]
    }


REWRITES: dict[str, Callable[[Arrays], Rewrite]] = {
    "replace": _replacing,
    "normalise": _Normalising,
    "sigma": _ending_words_in_sigma,
    "numbers": _zeroing_numbers,
    "strip": _stripping,
}
