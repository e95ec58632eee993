"""Letter case, and how a word is spelt after the letters that have been typed of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lutlm.text.habits import with_capital

_SAMPLED_TOKENS, _TURKISH_SHARE = 2000, 0.02
_DOTLESS_I = "\u0131"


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
        return self.lower(text).replace("\u03c2", "\u03c3")

    def capital(self, word: str) -> str:
        return with_capital(word, self._is_turkish)

    def other_case(self, word: str) -> str:
        """With the first letter changed."""
        return self.lower(word[:1]) + word[1:] if has_capital(word) else self.capital(word)

    def respell(self, word: str, typed: str, starts_sentence: bool) -> str:
        """`typed` is, but for its case and what folding removes, the start of the word."""
        if not typed:
            return self.capital(word) if starts_sentence else word
        if word.startswith(typed):
            return word
        start, rest = self._parted(word, typed)
        if len(typed) > 1 and typed.isupper():
            return start + "".join(map(self.capital, rest)).upper()
        return start + (self.lower(rest) if word.isupper() else rest)

    def _parted(self, word: str, typed: str) -> tuple[str, str]:
        if self.caseless(word).startswith(self.caseless(typed)):
            return typed, word[len(typed) :]
        folded = self.caseless(self._fold(typed))
        sizes = range(len(word), 0, -1)
        size = next((n for n in sizes if self.caseless(self._fold(word[:n])) == folded), None)
        if size is not None and folded != self.caseless(typed):
            return typed, word[size:]
        # What was typed lacks the word's accents, so it is replaced.
        first = self.capital(word[0]) if has_capital(typed) else self.lower(word[0])
        return first, word[1:]


def has_capital(word: str) -> bool:
    return word[:1].istitle()
