"""Letter case, and how a word is spelt after the letters that have been typed of it."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence

from lutlm.text.habits import with_capital

_SAMPLED_TOKENS, _TURKISH_SHARE = 2000, 0.02
_DOTLESS_I = "\u0131"
_OTHER_APOSTROPHE = str.maketrans("'\u2019", "\u2019'")


class Casing:
    """Turkish pairs its letters otherwise, and shows itself by how often i has no dot."""

    def __init__(self, tokens: Sequence[str], fold: Callable[[str], str]) -> None:
        sample, self._fold = tokens[:_SAMPLED_TOKENS], fold
        dotless = sum(_DOTLESS_I in token for token in sample)
        self._is_turkish = dotless > _TURKISH_SHARE * len(sample) or fold("I") == _DOTLESS_I

    def lower(self, text: str) -> str:
        """It keeps the length."""
        if self._is_turkish:
            text = text.replace("I", _DOTLESS_I)
        return text.replace("\u0130", "i").lower()

    def caseless(self, text: str) -> str:
        return self.lower(text).replace("\u03c2", "\u03c3").replace("\u2019", "'")

    def capital(self, word: str) -> str:
        return with_capital(word, self._is_turkish)

    def other_case(self, word: str) -> str:
        """With the first letter changed."""
        return self.lower(word[:1]) + word[1:] if has_capital(word) else self.capital(word)

    def variants(self, word: str) -> list[str]:
        """With the other apostrophe, and then in other cases. Some may be the word itself."""
        swapped = word.translate(_OTHER_APOSTROPHE)
        lower = self.lower(word)
        return [swapped, *map(self.other_case, (word, swapped)), lower, self.capital(lower)]

    def respell(self, word: str, typed: str, starts_sentence: bool, is_usual: bool) -> str | None:
        """`typed` is, but for its case and what folding removes, the start of the word.

        With `is_usual`, that is how the word is spelt, so one that lacks a typed accent gives None.
        """
        if not typed:
            return self.capital(word) if starts_sentence else word
        is_shouted = len(typed) > 1 and typed.replace("\xdf", "").isupper()
        if word.startswith(typed) and (is_usual or not is_shouted):
            return word
        composed = unicodedata.normalize("NFC", typed)
        folded = self.caseless(self._fold(typed))
        if same := [
            x for x in (typed, composed) if self.caseless(word).startswith(self.caseless(x))
        ]:
            start, rest = typed, word[len(same[0]) :]
        elif folded == self.caseless(typed):  # it lacks the word's accents, so it is replaced
            start, rest = (self.capital if has_capital(typed) else self.lower)(word[0]), word[1:]
        else:
            sizes = () if is_usual else range(len(word), 0, -1)
            size = next((n for n in sizes if self.caseless(self._fold(word[:n])) == folded), None)
            if size is None:
                return None
            start, rest = typed, word[size:]
        if is_shouted:
            return start + "".join(map(self.capital, rest)).upper()
        return start + (self.lower(rest) if word.isupper() else rest)


def has_capital(word: str) -> bool:
    return word[:1].istitle()
