"""Noticing that a model cannot know the words that a recogniser's labels spell."""

from __future__ import annotations

import string
import warnings
from collections.abc import Sequence

from lutlm.adapters._models import written_tokens
from lutlm.core.model import LanguageModel
from lutlm.errors import LutlmWarning
from lutlm.formats.spellings import NEMO_OFFSET, PIECE_FORMS, count_nemo_words
from lutlm.text.tokenizing.tokenizers import SUBWORD_SPACE

_MOST_PIECES = 50_000  # and so its characters stay below the surrogates
_WITH_TOKENIZER = "Give the model as lutlm.load(path, tokenizer=...), with the recogniser's own."


def warn_if_unfit(model: LanguageModel, labels: Sequence[str]) -> None:
    is_of_words = model._vocabulary.tokenizer.unit == "word"
    fault = _fault_of_words(model, labels) if is_of_words else None
    if fault := fault or _fault_of_letters(model, labels):
        warnings.warn(fault, LutlmWarning, stacklevel=3)


def _fault_of_words(model: LanguageModel, labels: Sequence[str]) -> str | None:
    """The decoder asks for whole words, and another program's model may call anything a word."""
    vocabulary, letters = model.vocabulary, {*string.ascii_letters, *"".join(labels)}
    most = 0.8 * (len(vocabulary) - 2)  # but for `</s>` and `<unk>`
    highest_id = min(max(len(labels), 3 * len(vocabulary)), _MOST_PIECES)
    codes = range(NEMO_OFFSET, NEMO_OFFSET + highest_id)
    if count_nemo_words(vocabulary.__contains__, codes) > max(most, 2):
        return (
            "The model's words are NeMo's encoding of subword pieces, chr(100 + id), so it knows "
            f"none of the decoder's words. {_WITH_TOKENIZER}"
        )
    pieces = {form.format(letter) for form in PIECE_FORMS for letter in letters}
    pieces |= {label for label in labels if label.startswith(SUBWORD_SPACE)}
    if sum(piece in vocabulary for piece in pieces) > max(2, len(vocabulary) / 10_000):
        return (
            "The model's words are subword pieces, so it knows few of the decoder's words. "
            f"{_WITH_TOKENIZER}"
        )
    if " " in labels and sum(each in vocabulary for each in string.printable) > max(most, 10):
        return (
            "The model's words are single characters, so it knows few of the decoder's words. "
            'Give the model as lutlm.load(path, unit="char").'
        )
    return None


def _fault_of_letters(model: LanguageModel, labels: Sequence[str]) -> str | None:
    letters = {letter for letter in "".join(labels) if letter.isalpha()}
    known = set("".join(written_tokens(model)))
    if not known or 2 * len(letters & known) >= len(letters):
        return None
    swapped = len({letter.swapcase() for letter in letters} & known) > len(letters & known)
    return (
        "Most of the labels' letters are unknown to the model: they differ in "
        f"{'letter case' if swapped else 'script'}. Change the labels, or train on text that is "
        "spelt as they are."
    )
