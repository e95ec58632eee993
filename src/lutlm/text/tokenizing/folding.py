"""Steps that make variants of the same text alike, before it is cut into tokens."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import ModelFileError, OptionError, suggest
from lutlm.support.arrays import Arrays, arrays_under, pack_strings, put_under, unpack_strings
from lutlm.text.tokenizing.rewriting import HANGUL, REWRITES, Rewrite
from lutlm.text.tokenizing.unicode_tables import (
    LONGEST_CHANGE,
    changes_by,
    characters_in,
    pack_changes,
    ranges_of,
)

FoldSteps: TypeAlias = str | Iterable[str] | None
_Rule: TypeAlias = tuple[str, Arrays]  # a name in REWRITES, and its tables

_MOST_STEPS, _MOST_RULES = 8, 64
_MARKER = re.compile("( ?(?:<unk>|</?s>) ?)")
# Marks of these combining classes are letters' own parts: nuktas, viramas, voicing and vowels.
_NOT_ACCENTS = {0, *range(6, 10), *range(84, 133)}
_PLAIN_PUNCTUATION = {
    '"': "\xab\xbb\u201c\u201d\u201e\u201f\u2033\u300a\u300b\u300c\u300d\u300e\u300f",
    "'": "\xb4\u02bc\u2018\u2019\u201a\u201b\u2032\u2039\u203a",
    "-": "\u2010\u2011\u2012\u2013\u2212",
    "--": "\u2014\u2015",
    "...": "\u2026",
    ",": "\u060c\u3001\uff0c",
    ".": "\u06d4\u3002\uff0e",
    "?": "\u061f\uff1f",
    ";": "\u061b\uff1b",
    **{plain: chr(ord(plain) + 0xFEE0) for plain in "!():"},
}
# The published models were trained with these, the full-width 1 that becomes a quote included.
_CCNET_PUNCTUATION = {
    '"': "\xab\xbb\u201c\u201d\u201e\u300a\u300b\u300c\u300d\uff11",
    "'": "\xb4\u2019",
    "-": "\u2013\u2501\u25ba",
    " - ": "\u2014",
    "...": "\u2026",
    ",": "\u3001\uff0c",
    ".": "\u3002",
    ". ": "\uff0e",
    ":": "\u2236\uff1a",
    **dict(zip("<>[]", "\u3008\u3009\u3010\u3011", strict=True)),
    **{plain: chr(ord(plain) + 0xFEE0) for plain in "!%();?~"},
    "": "".join(map(chr, [*range(32), *range(127, 160)])),
}
_DECIMAL_POINTS = ".,\u060c\u066b\u2396\u2397\u2398"


@dataclass(frozen=True)
class Folding:
    """Two are equal if their steps are, though their tables may be of two versions of Unicode."""

    steps: tuple[str, ...] = ()
    rules: tuple[_Rule, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def named(cls, steps: FoldSteps) -> Folding:
        names = names_of(steps)
        return cls(names, tuple(rule for name in names for rule in _rules_of(name)))

    def __bool__(self) -> bool:
        return bool(self.steps)

    def __call__(self, text: str) -> str:
        """The markers stay as they are."""
        if not self.steps:
            return text
        if "<" not in text:
            return self._rewritten(text)
        parts = _MARKER.split(text)
        parts[::2] = map(self._rewritten, parts[::2])
        return "".join(parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Folding, (self.steps, self.rules)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        if not self:
            return {}
        kinds = (kind for kind, _ in self.rules)
        arrays = {"steps": pack_strings(self.steps), "rules": pack_strings(kinds)}
        for number, (_, tables) in enumerate(self.rules):
            arrays |= put_under(str(number), tables)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Folding:
        if not arrays:
            return cls()
        if len(kinds := unpack_strings(arrays["rules"])) > _MOST_RULES:
            raise ValueError("the folding has too many rules")
        rules = tuple((kind, arrays_under(str(at), arrays)) for at, kind in enumerate(kinds))
        folding = cls(tuple(unpack_strings(arrays["steps"])), rules)
        _ = folding._rewrites  # a fault in them must show now
        return folding

    @functools.cached_property
    def _rewrites(self) -> list[Rewrite]:
        return [REWRITES[kind](tables) for kind, tables in self.rules]

    def _rewritten(self, text: str) -> str:
        most = LONGEST_CHANGE * len(text)
        for rewrite in self._rewrites:
            if len(text := rewrite(text)) > most:
                raise ModelFileError(
                    f"The model's folding makes text over {LONGEST_CHANGE} times as long, so it is "
                    "invalid; make the model again."
                )
        return text


def names_of(steps: FoldSteps) -> tuple[str, ...]:
    """From a list, or a string with commas."""
    given = (steps.split(",") if steps else []) if isinstance(steps, str) else list(steps or [])
    names = tuple(str(name).strip().lower() for name in given)
    names = tuple("lower" if name == "case" else name for name in names)
    for name in names:
        if name not in STEPS:
            raise OptionError(f"There is no folding step {name!r}; {suggest(name, list(STEPS))}")
    if len(names) > _MOST_STEPS:
        raise OptionError(f"There are {len(names)} folding steps; give up to {_MOST_STEPS}.")
    return names


@functools.cache
def _rules_of(step: str) -> list[_Rule]:
    return STEPS[step]()


def _replace(sources: Mapping[str, str]) -> _Rule:
    """`sources` gives, for each result, the characters that become it."""
    changes = {ord(each): result for result, characters in sources.items() for each in characters}
    return "replace", pack_changes(changes)


def _normal_form(form: Literal["NFC", "NFD", "NFKC", "NFKD"]) -> list[_Rule]:
    apart: Literal["NFD", "NFKD"] = "NFKD" if "K" in form else "NFD"
    parts = changes_by(functools.partial(unicodedata.normalize, apart))
    parts = {point: each for point, each in parts.items() if point not in HANGUL}
    ranks = [(ord(mark), unicodedata.combining(mark)) for mark in sorted(characters_in("M"))]
    tables = pack_changes(parts) | {"ranks": np.array([row for row in ranks if row[1]], np.int32)}
    if form != apart:
        whole = (p for p in sorted(parts) if unicodedata.normalize("NFC", chr(p)) == chr(p))
        halves = ((unicodedata.decomposition(chr(point)).split(), point) for point in whole)
        pairs = [[*(int(x, 16) for x in two), point] for two, point in halves if "<" not in two[0]]
        tables["pairs"] = np.array(pairs, np.int32)
    return [("normalise", tables)]


def _lower() -> list[_Rule]:
    """Python shows the two properties that a final sigma depends on only by how it lowers one."""

    def ends_word(before: str) -> bool:
        return f"{before}\u03a3".lower().endswith("\u03c2")

    cased = set(filter(ends_word, characters_in()))
    ignored = (each for each in characters_in() if each not in cased and ends_word(f"A{each}"))
    sigma = {"cased": ranges_of(cased), "ignored": ranges_of(ignored)}
    return [("sigma", sigma), ("replace", pack_changes(changes_by(str.lower)))]


def _turkish() -> list[_Rule]:
    return [*_rules_of("nfc"), _replace({"\u0131": "I", "i": "\u0130"}), *_rules_of("lower")]


def _accents() -> list[_Rule]:
    marks = (m for m in characters_in("Mn") if unicodedata.combining(m) not in _NOT_ACCENTS)
    return [*_rules_of("nfd"), _replace({"": "".join(marks)}), *_rules_of("nfc")]


def _no_punctuation() -> list[_Rule]:
    return [_replace({" ": characters_in("P"), "'": "'\u2019"})]


def _ccnet() -> list[_Rule]:
    numbers = {"digits": ranges_of(characters_in("Nd")), "points": ranges_of(_DECIMAL_POINTS)}
    spaces = sorted([ord(each)] for each in characters_in("Z", "Cc") if each.isspace())
    return [
        *_rules_of("lower"),
        ("numbers", numbers),
        *_rules_of("nfd"),
        _replace({"": characters_in("Mn")}),
        ("strip", {"spaces": np.array(spaces, np.int32)}),
        _replace(_CCNET_PUNCTUATION),
    ]


STEPS: dict[str, Callable[[], list[_Rule]]] = {
    "nfc": lambda: _normal_form("NFC"),
    "nfd": lambda: _normal_form("NFD"),
    "nfkc": lambda: _normal_form("NFKC"),
    "nfkd": lambda: _normal_form("NFKD"),
    "lower": _lower,
    "upper": lambda: [("replace", pack_changes(changes_by(str.upper)))],
    "turkish": _turkish,
    "digits": lambda: [_replace({"0": characters_in("Nd")})],
    "accents": _accents,
    "punctuation": lambda: [_replace(_PLAIN_PUNCTUATION)],
    "no-punctuation": _no_punctuation,
    "ccnet": _ccnet,
}
