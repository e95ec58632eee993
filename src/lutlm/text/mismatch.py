"""Warnings about text that its model, or the way in which it is cut, does not suit."""

from __future__ import annotations

import re
import unicodedata
import warnings
from typing import Literal

import numpy as np

from lutlm.errors import LutlmWarning
from lutlm.text.tokenizing.tokenizers import Tokenizer
from lutlm.text.vocabulary import Vocabulary

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 500
_NORMAL_FORMS: tuple[Literal["NFC", "NFD"], ...] = "NFC", "NFD"
_NOTABLE_SHARE = 0.01
# A run of each script, and a mean length of those that text cut into words stays below.
_UNSPACED_SCRIPTS = (
    (re.compile("[\u3041-\u309f\u3400-\u9fff\U00020000-\U0003ffff]+"), 3.5),  # Han, hiragana
    (re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]+"), 12),  # Thai to Khmer
)
_FEWEST_UNSPACED_CHARACTERS, _FEWEST_LONE_WORDS, _LONE_WORD_CHARACTERS = 20, 20, 8
ENOUGH_TOKENS = 1000  # to judge by before the text has ended
_FEWEST_TOKENS = 20  # one sentence may be meant to be strange
_USUAL_REMEDY = (
    "Check that the text has the language, letter case, spelling and encoding that the model was "
    "trained on. An ARPA file or a KenLM binary may need --unit char, --tokenizer or --fold."
)
DOTLESS_I, DOTTED_CAPITAL_I = "\u0131", "\u0130"


class MismatchCheck:
    """Warns, once, of a text that does not suit a model's vocabulary, or a new model's tokenizer.

    It samples ever fewer of the text's batches, so that it costs next to nothing.
    """

    def __init__(self, reader: Vocabulary | Tokenizer) -> None:
        self._reader = reader
        self._seen = self._next = 0
        self.warned = False

    def see(self, lines: list[str]) -> None:
        if lines and not self.warned and self._seen >= self._next:
            self._next = 2 * self._seen
            spread = lines[:: 1 + len(lines) // _SAMPLE_LINES]
            sample = [line[:_SAMPLE_CHARACTERS] for line in spread]
            if isinstance(self._reader, Vocabulary):
                fault = _fault_in_scoring(self._reader, sample)
            else:
                fault = _fault_in_learning(self._reader, sample)
            if fault:
                self.warned = True
                warnings.warn(fault, LutlmWarning, stacklevel=2)
        self._seen += len(lines)


def warn_if_most_are_unknown(vocabulary: Vocabulary, unknown: int, tokens: int) -> bool:
    if are_most := tokens >= _FEWEST_TOKENS and 2 * unknown > tokens:
        warn_of_unknown(vocabulary, unknown / tokens)
    return are_most


def warn_of_unknown(vocabulary: Vocabulary, share: float, remedy: str | None = None) -> None:
    noun = "words" if vocabulary.tokenizer.unit == "word" else "tokens"
    warnings.warn(
        f"{share:.0%} of the {noun} are unknown to the model, so its scores mean little. "
        + (remedy or _USUAL_REMEDY),
        LutlmWarning,
        stacklevel=4,
    )


def _fault_in_scoring(vocabulary: Vocabulary, lines: list[str]) -> str | None:
    if all(map(str.isascii, lines)):
        return None
    unknown, tokens = _unknown_in(vocabulary, lines)
    for form in _NORMAL_FORMS if unknown else ():
        normal = [unicodedata.normalize(form, line) for line in lines]
        if (
            normal != lines
            and unknown - _unknown_in(vocabulary, normal)[0] > _NOTABLE_SHARE * tokens
        ):
            return (
                f"The model knows this text's words in another Unicode normalisation, {form}, so "
                f"here they are unknown. Convert the text, as `uconv -x {form.lower()}` does, or "
                f"make the model with --fold {form.lower()}."
            )
    if 2 * unknown > tokens and not vocabulary.tokenizer.cuts_words and _is_unspaced(lines):
        return (
            "The text has no spaces between its words, so most of it is unknown to a model of "
            "words. Cut it as the model's own text was cut, or make the model with --unit char."
        )
    return None


def _unknown_in(vocabulary: Vocabulary, lines: list[str]) -> tuple[int, int]:
    """How many tokens are unknown, and how many there are. A bare byte counts as unknown."""
    ids, stops = vocabulary.encode(lines)
    is_unknown = np.isin(ids, [vocabulary.unknown, *vocabulary.byte_pieces])
    return int(is_unknown.sum()), len(ids) - len(stops)


def _fault_in_learning(tokenizer: Tokenizer, lines: list[str]) -> str | None:
    if not tokenizer.cuts_words and (_is_unspaced(lines) or _are_lone_words(tokenizer, lines)):
        return (
            "The text has no spaces between its words, so whole lines or phrases are learnt as "
            "single words, and new ones will all score alike. Give --unit char."
        )
    steps, text = tokenizer.folding.steps, "".join(lines)
    if "lower" in steps and "turkish" not in steps and _is_turkish(text):
        return (
            "The text has Turkish's dotted and dotless i, whose capitals --fold lower gets wrong; "
            "give --fold turkish."
        )
    return None


def _is_unspaced(lines: list[str]) -> bool:
    text = " ".join(lines)
    for script, longest_mean in _UNSPACED_SCRIPTS:
        runs = script.findall(text)
        characters = sum(map(len, runs))
        if characters >= max(_FEWEST_UNSPACED_CHARACTERS, len(text) / 4):
            return characters > longest_mean * len(runs)
    return False


def _are_lone_words(tokenizer: Tokenizer, lines: list[str]) -> bool:
    """As DNA is, or any other script without spaces."""
    distinct = set(lines)
    return (
        len(distinct) >= max(_FEWEST_LONE_WORDS, len(lines) / 2)
        and sum(len(line) >= _LONE_WORD_CHARACTERS for line in distinct) > len(distinct) / 2
        and sum(len(tokenizer.split(line)) == 1 for line in distinct) > 0.75 * len(distinct)
    )


def _is_turkish(text: str) -> bool:
    has_capital = "I" in text or DOTTED_CAPITAL_I in text
    return has_capital and text.count(DOTLESS_I) > _NOTABLE_SHARE * len(text)
