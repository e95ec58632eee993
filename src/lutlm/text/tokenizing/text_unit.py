"""The `text` unit: words and punctuation apart, and put together again as they are written."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from lutlm.text.tokenizing.habits import PAIRED, SPACE_AFTER, SPACE_BEFORE, with_capital
from lutlm.text.tokenizing.tokenizers import UNKNOWN, Tokenizer, strip_markers
from lutlm.text.tokenizing.words import WordFinder, parts_sentences, usual_finder


@dataclass(frozen=True)
class TextTokenizer(Tokenizer):
    unit = "text"
    cuts_words = False
    own_finder: WordFinder = field(default_factory=usual_finder, compare=False, repr=False)

    @property
    def finder(self) -> WordFinder:
        return self.own_finder

    def cut(self, line: str) -> list[str]:
        return self.own_finder.pattern_for(line).findall(strip_markers(line))

    def join(self, tokens: Iterable[str]) -> str:
        parts, unclosed, wants_space = list[str](), set[str](), False
        gap = None  # what has been written since the last word, if there is one
        for token in tokens:
            is_word = token == UNKNOWN or self.finder.is_word(token)
            spacing = SPACE_BEFORE | SPACE_AFTER if is_word else self.habits.spacing_of(token)
            if spacing & PAIRED:
                spacing = SPACE_AFTER if token in unclosed else SPACE_BEFORE
                unclosed ^= {token}
            space = " " * bool(wants_space and spacing & SPACE_BEFORE)
            if is_word:
                token, gap = self._written(token, gap is None or parts_sentences(gap + space)), ""
            elif gap is not None:
                gap += space + token
            parts.append(space + token)
            wants_space = bool(spacing & SPACE_AFTER)
        return "".join(parts)

    def continue_text(self, prefix: str, tokens: Iterable[str]) -> str:
        """The prefix stays as it is typed."""
        rest = super().continue_text(prefix, tokens)[len(super().continue_text(prefix, [])) :]
        prefix = strip_markers(prefix)
        return prefix + (rest.removeprefix(" ") if prefix[-1:].isspace() else rest)

    def written_after(self, prefix: str, token: str) -> str:
        gaps, words = self.finder.gaps_and_words(prefix)
        return self._written(token, not words or parts_sentences(f"{gaps[-1]} "))

    def _written(self, word: str, starts_sentence: bool) -> str:
        written = self.habits.spellings.get(word, word)
        capital = with_capital(written, "turkish" in self.folding.steps)
        return capital if starts_sentence and self.folding(capital) == word else written
