"""A corpus's habits of writing: each word's usual spelling, and the spaces around punctuation.

Tokenizing and folding lose those, so they are learnt for detokenizing and truecasing.
"""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.support.arrays import Arrays, pack_strings, unpack_strings
from lutlm.text.tokenizing.words import WordFinder, parts_sentences

# A mark's spacing is the sum of these. One that opens and closes in turn, as `"` does, is PAIRED.
SPACE_BEFORE, SPACE_AFTER, PAIRED = 1, 2, 4
_CHARACTERS_IN_FULL = 10_000_000
_LATER_ONE_LINE_IN = 64
_CLEAR_SHARE = 0.75
# A capital at a sentence's start, or a mark beside a mark, is weak evidence.
_WEAK = 0.001
_DOTLESS_I = "\u0131"


@dataclass(frozen=True)
class Habits:
    spacing: Mapping[str, int] = field(default_factory=dict)  # of punctuation
    spellings: Mapping[str, str] = field(default_factory=dict)  # of the words that folding changed

    def spacing_of(self, mark: str) -> int:
        if mark in self.spacing:
            return self.spacing[mark]
        if mark[:1] in ('"', "'"):
            return PAIRED
        category = unicodedata.category(mark[:1] or " ")
        if category in ("Ps", "Pi"):
            return SPACE_BEFORE
        return SPACE_AFTER if category in ("Pe", "Pf", "Po") else SPACE_BEFORE | SPACE_AFTER

    def extended(self, other: Habits, tokens: Iterable[str]) -> Habits:
        """With what the other knows of some more tokens."""
        spacing, spellings = dict(self.spacing), dict(self.spellings)
        for token in tokens:
            if token in other.spacing:
                spacing[token] = other.spacing[token]
            if token in other.spellings:
                spellings[token] = other.spellings[token]
        return Habits(spacing, spellings)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {}
        if self.spacing:
            arrays["marks"] = pack_strings(self.spacing)
            arrays["spacing"] = np.array(list(self.spacing.values()), np.uint8)
        if self.spellings:
            arrays["folded"] = pack_strings(self.spellings)
            arrays["written"] = pack_strings(self.spellings.values())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Habits:
        stored = defaultdict(lambda: np.zeros(0, np.uint8), arrays)
        marks, folded, written = (
            unpack_strings(stored[name]) for name in ("marks", "folded", "written")
        )
        spacing = dict(zip(marks, stored["spacing"].tobytes(), strict=True))
        return cls(spacing, dict(zip(folded, written, strict=True)))


class HabitCounter:
    """Counts spellings and spacings in lines that have not been folded."""

    def __init__(self, finder: WordFinder, fold: Callable[[str], str]) -> None:
        self._finder, self._fold = finder, fold
        self._lines = self._characters = 0
        self._words, self._openers = Counter[str](), Counter[str]()
        self._gaps = Counter[tuple[str, bool, bool]]()  # and whether a word lies on either side

    def add_sample(self, lines: Iterable[str]) -> None:
        """Of a corpus's next lines. Counting is slow, so after a while it takes only a few."""
        for line in lines:
            if self._characters < _CHARACTERS_IN_FULL or self._lines % _LATER_ONE_LINE_IN == 0:
                self.add(line[:_CHARACTERS_IN_FULL])
                self._characters += len(line)
            self._lines += 1

    def add(self, line: str) -> None:
        gaps, words = self._finder.gaps_and_words(line)
        self._words.update(words)
        for at, gap in enumerate(gaps):
            if gap != " " or not at:
                self._gaps[gap, at > 0, at < len(words)] += 1
                if at < len(words) and (not at or parts_sentences(gap)):
                    self._openers[words[at]] += 1

    def habits(self, vocabulary: Container[str]) -> Habits:
        spacing = {mark: each for mark, each in self._spacing().items() if mark in vocabulary}
        usual = self.spellings().items()  # but digits that were folded away have no usual one
        return Habits(spacing, {t: word for t, word in usual if t in vocabulary and "0" not in t})

    def spellings(self) -> dict[str, str]:
        weights = defaultdict[str, float](float)
        for word, count in self._words.items():
            openings = self._openers[word]
            weights[word] += count - openings
            weights[_without_capital(word, self._fold)] += _WEAK * openings
        usual = {self._fold(word): word for word in sorted(weights, key=weights.__getitem__)}
        return {token: word for token, word in usual.items() if token != word}

    def _spacing(self) -> dict[str, int]:
        seen: defaultdict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros((2, 2)))
        for (written, after_word, before_word), count in self._gaps.items():
            gap = self._fold(f"a{written}a")[1:-1]
            marks = list(self._finder.pattern_for(gap).finditer(gap))
            for at, mark in enumerate(marks):
                sides = (
                    (gap[: mark.start()][-1:], at == 0, after_word),
                    (gap[mark.end() :][:1], at == len(marks) - 1, before_word),
                )
                for side, (beside, is_outer, has_word) in enumerate(sides):
                    if has_word or not is_outer:
                        is_spaced = int(self._finder.is_space(beside))
                        seen[mark[0]][side, is_spaced] += count * (1 if is_outer else _WEAK)
        return {mark: _spacing_from(mark, counts) for mark, counts in seen.items()}


def _spacing_from(mark: str, counts: NDArray[np.float64]) -> int:
    """`counts` are by the side, and then by whether it had a space. One never seen gets a space."""
    before, after = (counts[:, 1] + _WEAK / 2) / (counts.sum(1) + _WEAK / 2)
    if mark in ('"', "'") and not all(share > _CLEAR_SHARE for share in (before, after)):
        return PAIRED
    return SPACE_BEFORE * bool(before > 0.5) + SPACE_AFTER * bool(after > 0.5)


def _without_capital(word: str, fold: Callable[[str], str]) -> str:
    variants = (first + word[1:] for first in (word[0].lower()[0], _DOTLESS_I))
    return next((each for each in variants if fold(each) == fold(word)), word)


def with_capital(word: str, is_turkish: bool) -> str:
    return ("\u0130" if is_turkish and word[:1] == "i" else word[:1].title()) + word[1:]
