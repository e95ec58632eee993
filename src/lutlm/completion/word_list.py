"""A vocabulary's tokens, sorted by the words that they begin with."""

from __future__ import annotations

import bisect
import functools
import sys

import numpy as np

from lutlm.arrays import Flags
from lutlm.completion.casing import Casing, has_capital
from lutlm.completion.pieces import Pieces
from lutlm.text.corpus import Ids
from lutlm.text.lexicon import Lexicon
from lutlm.text.tokenizers import END, UNKNOWN

_AFTER_LEAD, _HIGHEST = "\0", chr(sys.maxunicode)


class WordList:
    """With the word unit, a token may have punctuation after its word, and some before: its lead.

    A list that goes on from an `earlier` one sorts only the tokens that have been added.
    """

    def __init__(self, lexicon: Lexicon, earlier: WordList | None = None) -> None:
        self._lexicon, self._earlier = lexicon, earlier
        self._finder, folding = lexicon.tokenizer.finder, lexicon.tokenizer.folding
        self.casing: Casing = earlier.casing if earlier else Casing(lexicon.tokens, folding)
        self._known_parts: dict[str, tuple[str, str]] = earlier._known_parts if earlier else {}
        self._hides_digits = folding("1") != "1"

    def word_of(self, token: int) -> str:
        return self._parts(self._lexicon.tokens[token])[1]

    def starting_with(self, lead: str, letters: str) -> tuple[Ids, Flags]:
        """The tokens whose words start so in any case, and whether each has a capital."""
        return self._under(lead + _AFTER_LEAD + self.casing.caseless(letters))

    def key_of(self, token: int) -> str:
        """Tokens share it if they differ only in case, and in what follows the word."""
        return self._parts(self._lexicon.tokens[token])[0]

    def with_key(self, key: str) -> list[int]:
        earlier = self._earlier.with_key(key) if self._earlier else []
        return earlier + self._by_key.get(key, [])

    @functools.cached_property
    def _by_key(self) -> dict[str, list[int]]:
        (keys, tokens, _), found = self._sorted, dict[str, list[int]]()
        for key, token in zip(keys, tokens.tolist(), strict=True):
            found.setdefault(key, []).append(token)
        return found

    @functools.cached_property
    def pieces(self) -> Pieces:
        return Pieces(self._lexicon)

    def _under(self, prefix: str) -> tuple[Ids, Flags]:
        keys, tokens, capitals = self._sorted
        first = bisect.bisect_left(keys, prefix)
        span = slice(first, bisect.bisect_left(keys, prefix + _HIGHEST, first))
        if self._earlier is None:
            return tokens[span], capitals[span]
        earlier = self._earlier._under(prefix)
        if span.start == span.stop:
            return earlier
        return np.append(earlier[0], tokens[span]), np.append(earlier[1], capitals[span])

    @functools.cached_property
    def _sorted(self) -> tuple[list[str], Ids, Flags]:
        first = len(self._earlier._lexicon.tokens) if self._earlier else 0
        parts = list(map(self._parts, self._lexicon.tokens[first:]))
        keys = [key for key, _ in parts]
        order = sorted((at for at, key in enumerate(keys) if key), key=keys.__getitem__)
        capitals = np.array([has_capital(parts[at][1]) for at in order], bool)
        return [keys[at] for at in order], np.array(order, np.int32) + np.int32(first), capitals

    def _parts(self, token: str) -> tuple[str, str]:
        """Its key and its word, which are empty if it has none to offer."""
        if (parts := self._known_parts.get(token)) is None:
            gaps, words = self._finder.gaps_and_words(token)
            parts = "", ""
            if words and token not in (END, UNKNOWN) and not (self._hides_digits and "0" in token):
                key = gaps[0] + _AFTER_LEAD + self.casing.caseless(words[0])
                parts = key, words[0]
            self._known_parts[token] = parts
        return parts
