"""A vocabulary's tokens, sorted by the words that they begin with."""

from __future__ import annotations

import bisect
import functools
import re
import sys

import numpy as np

from lutlm.completion.casing import Casing, has_capital
from lutlm.completion.pieces import Pieces
from lutlm.text.corpus import Ids
from lutlm.text.lexicon import Lexicon

_AFTER_LEAD = "\0a", "\0A"  # by whether the word has a capital
_MARKER = re.compile(r"<.*>|\[.*\]")  # ours, and a recogniser's `<sil>` or `[noise]`
_HIGHEST = chr(sys.maxunicode)


class WordList:
    """With the word unit, a token may have punctuation after its word, and some before: its lead.

    A list that goes on from an `earlier` one sorts only the tokens that have been added.
    """

    def __init__(self, lexicon: Lexicon, earlier: WordList | None = None) -> None:
        self._lexicon, self._earlier = lexicon, earlier
        self._finder, folding = lexicon.tokenizer.finder, lexicon.tokenizer.folding
        self.casing: Casing = earlier.casing if earlier else Casing(lexicon.tokens, folding)
        self._known_parts: dict[str, tuple[str, str, str]] = earlier._known_parts if earlier else {}
        self._spellings = lexicon.tokenizer.habits.spellings
        self.hides_digits = folding("1") != "1"

    def word_of(self, token: int) -> str:
        return self._parts(self._lexicon.tokens[token])[0]

    def family_of(self, token: int) -> str:
        """Tokens share it if they differ only in case, and in what follows the word."""
        return self._parts(self._lexicon.tokens[token])[1]

    def members_of(self, family: str) -> list[int]:
        earlier = self._earlier.members_of(family) if self._earlier else []
        return earlier + self._families.get(family, [])

    def starting_with(self, lead: str, letters: str, capital: bool) -> Ids:
        """The tokens whose words start so, in any case but for the first letter's."""
        if not letters:
            return self._under(lead + "\0")
        return self._under(lead + _AFTER_LEAD[capital] + self.casing.caseless(letters))

    @functools.cached_property
    def pieces(self) -> Pieces:
        return Pieces(self._lexicon)

    def _under(self, prefix: str) -> Ids:
        keys, tokens = self._sorted
        first = bisect.bisect_left(keys, prefix)
        own = tokens[first : bisect.bisect_left(keys, prefix + _HIGHEST, first)]
        return np.concatenate([self._earlier._under(prefix), own]) if self._earlier else own

    @functools.cached_property
    def _sorted(self) -> tuple[list[str], Ids]:
        keys = {token: parts[2] for token, parts in self._own_words.items()}
        order = sorted(keys, key=keys.__getitem__)
        return [keys[token] for token in order], np.array(order, np.int32)

    @functools.cached_property
    def _families(self) -> dict[str, list[int]]:
        families: dict[str, list[int]] = {}
        for token, (_, family, _) in self._own_words.items():
            families.setdefault(family, []).append(token)
        return families

    @property
    def _own_words(self) -> dict[int, tuple[str, str, str]]:
        first = len(self._earlier._lexicon.tokens) if self._earlier else 0
        numbered = enumerate(map(self._parts, self._lexicon.tokens[first:]), first)
        return {token: parts for token, parts in numbered if parts[0]}

    def _parts(self, token: str) -> tuple[str, str, str]:
        """Its word, its family and the key that it is sorted by; empty if it has none to offer."""
        if (parts := self._known_parts.get(token)) is None:
            (lead, *_), words = self._finder.gaps_and_words(token)
            parts = "", "", ""
            is_spelt = not (self.hides_digits and "0" in token) or token in self._spellings
            if words and is_spelt and not _MARKER.fullmatch(token):
                caseless = self.casing.caseless(word := words[0])
                parts = word, lead + caseless, lead + _AFTER_LEAD[has_capital(word)] + caseless
            self._known_parts[token] = parts
        return parts
