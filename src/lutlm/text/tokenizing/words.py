"""Finding the words and the punctuation in text as it is written."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any

from lutlm.support.arrays import Arrays
from lutlm.text.tokenizing.unicode_tables import (
    LAST_BASIC,
    character_class,
    characters_in,
    ranges_of,
)

_BEYOND_BASIC = re.compile(f"[{chr(LAST_BASIC + 1)}-{chr(sys.maxunicode)}]")
# A soft hyphen, and what Persian and Indian scripts put between a word's letters.
_UNSEEN_IN_WORDS = "\xad\u200c\u200d"
# Apostrophes and hyphens, Hebrew's among them, and Catalan's middle dot.
_JOINERS = "'\u2019-\u2010\u2011\xb7\u05be\u05f3\u05f4"
_SKIN_TONES_AND_TAGS = "".join(map(chr, [*range(0x1F3FB, 0x1F400), *range(0xE0020, 0xE0080)]))
# A space of no width, the marks of direction, a byte-order mark and Ethiopic's word space.
_OTHER_SPACES = "\u200b\u200e\u200f\ufeff\u1361"
_SENTENCE_ENDS = ".!?\u0589\u061f\u06d4\u0964\u1362\u3002\uff01\uff1f"
# Each of these opens a quotation or a sentence in some language.
_QUOTES = "\"'\xa1\xab\xbb\xbf\u2018\u201a\u201c\u201e\u2039\u203a"
_DASHES = "-\u2013\u2014"
# A dash after a question is followed by "she said", and so is a closing quote.
_BETWEEN_SENTENCES = re.compile(
    rf"(?:(?<!\.)\.(?!\.)|[{_SENTENCE_ENDS[1:]}](?=\s)(?!\s*[{_DASHES}]))[^,;:.]*\Z"
    rf"|:\s+[{_QUOTES}]\Z"
)
_CLASSES = "letters", "digits", "marks", "joiners", "spaces"


class WordFinder:
    """A word is letters, with single joiners between them, and `.`, `,` or `:` between digits.

    Any other character that is no space is a token, with its marks. So is a run of `.` or of `-`.
    """

    def __init__(self, tables: Arrays) -> None:
        self.tables = {name: tables[name] for name in _CLASSES}
        letter, _, mark, _, space = (character_class(tables[name]) for name in _CLASSES)
        self._letter = re.compile(f"{letter}(?<!{mark})")
        self._space = re.compile(space)
        self._patterns = functools.cache(functools.partial(_patterns, self.tables))

    def __reduce__(self) -> tuple[Any, ...]:
        return WordFinder, (self.tables,)

    def pattern_for(self, text: str) -> re.Pattern[str]:
        """It finds each token."""
        return self._patterns(_highest_in(text))[0]

    def gaps_and_words(self, text: str) -> tuple[list[str], list[str]]:
        """There is a gap, which may be empty, before each word and after the last."""
        parts = self._patterns(_highest_in(text))[1].split(text)
        return parts[::2], parts[1::2]

    def is_word(self, token: str) -> bool:
        return self._letter.match(token) is not None

    def is_space(self, character: str) -> bool:
        return self._space.match(character) is not None


def _highest_in(text: str) -> int:
    return LAST_BASIC if text.isascii() or not _BEYOND_BASIC.search(text) else sys.maxunicode


def _patterns(tables: Arrays, highest: int) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For any token, and for a word."""
    letter, digit, mark, joiner, space = (
        character_class(tables[name], highest) for name in _CLASSES
    )
    rest = f"{letter}*(?:(?:{joiner}|[.,:](?<={digit}.)(?={digit})){letter}+)*"
    first, other = f"{letter}(?<!{mark})", f"(?!{space})."
    token = rf"{first}{rest}|<unk>|\.+|-+|{other}(?:\u200d{other}|{mark})*"
    return re.compile(token, re.DOTALL), re.compile(f"({first}{rest})", re.DOTALL)


@functools.cache
def usual_finder() -> WordFinder:
    """By this Python's version of Unicode."""
    classes = (
        characters_in("L", "M", "N") + _UNSEEN_IN_WORDS,
        characters_in("Nd"),
        characters_in("M") + _UNSEEN_IN_WORDS + _SKIN_TONES_AND_TAGS,
        _JOINERS,
        characters_in("Z", "Cc") + _OTHER_SPACES,
    )
    return WordFinder(dict(zip(_CLASSES, map(ranges_of, classes), strict=True)))


def parts_sentences(gap: str) -> bool:
    """Whether the word after this punctuation and white space surely starts a sentence."""
    return _BETWEEN_SENTENCES.search(gap[-100:]) is not None
