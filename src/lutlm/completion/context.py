"""From the text before a word to the model's state there."""

from __future__ import annotations

import math
from collections.abc import Hashable

from lutlm.completion.predictor import Predictor
from lutlm.text.tokenizers import END, split_at_spaces
from lutlm.text.words import split_sentences

CONTEXT_CHARACTERS = 100  # for a model that forgets; three times as many save no more keystrokes
# A model that is this sure of a line's end has learnt from one sentence a line.
_SURELY_ENDS = math.log10(0.8)


def read_context(model: Predictor, text: str) -> tuple[Hashable, bool]:
    """The state, and whether it is that of a line's start."""
    state, is_fresh = model.start(), True
    if not model._carries_state:
        text = text[text.rfind("\n") + 1 :]
    if model._forgets and len(text) > CONTEXT_CHARACTERS:
        text, state = text[-CONTEXT_CHARACTERS:], model._empty_context()
        text, is_fresh = text.partition(" ")[2] or text, False
    for number, line in enumerate(text.split("\n")):
        if number:  # a blank line closes a document
            state, is_fresh = model.start() if is_fresh else model.step(state, END)[1], True
        for at, sentence in enumerate(split_sentences(line)):
            if at and (ending := model.step(state, END))[0] > _SURELY_ENDS:
                state, is_fresh = ending[1], True
            if tokens := _tokens_of(model, sentence, is_fresh):
                state, is_fresh = model._read(state, model._lexicon.ids_of(tokens)), False
    return state, is_fresh


def _tokens_of(model: Predictor, text: str, starts_line: bool) -> list[str]:
    """A word that is known only in another case, or with another apostrophe, is read as that."""
    tokenizer, known = model._lexicon.tokenizer, model._lexicon.ids
    cut = (
        tokenizer.split_later_word if tokenizer.cuts_words and not starts_line else tokenizer.split
    )
    text = " ".join(split_at_spaces(text)) if tokenizer.cuts_words else text
    variants = model._word_list.casing.variants
    return [
        token if token in known else next(filter(known.__contains__, variants(token)), token)
        for token in (cut(text) if text else [])
    ]
