"""A model's surprise and state at each token of a text."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lutlm.core.hooks import State
from lutlm.core.model import LanguageModel
from lutlm.text.tokenizing.tokenizers import END

MOST_TOKENS = 3000
_MOST_CHARACTERS = 50 * MOST_TOKENS
_SAMPLES, _SAMPLE_TOKENS = 12, 80


class Step(NamedTuple):
    token: str
    bits: float  # of surprise; infinite if the token is impossible
    is_known: bool
    before: State
    after: State


Trace = list[list[Step]]  # by line


def opening_of(model: LanguageModel, lines: Iterable[str]) -> tuple[list[str], bool]:
    """As much of the text as a page can show, and whether that is all."""
    kept, room = list[str](), MOST_TOKENS
    for line in lines:
        tokens = model.tokenize(line[:_MOST_CHARACTERS])
        if len(tokens) >= room or len(line) > _MOST_CHARACTERS:
            start = model._vocabulary.tokenizer.join(tokens[: room - 1])
            return (kept if any(kept) else [start]), False
        kept.append(line if tokens else "")
        room -= len(tokens) + 1
    return kept, True


def own_text(model: LanguageModel) -> list[str]:
    return [model.sample(seed, max_tokens=_SAMPLE_TOKENS) for seed in range(_SAMPLES)]


def trace_of(model: LanguageModel, lines: list[str], keeps_empty_lines: bool) -> Trace:
    """As `perplexity` goes: a blank line is no sentence, and it closes a document."""
    result, state = Trace(), model.start()
    for line in lines:
        if not (line and model._traits.carries_state):
            state = model.start()
        if line or keeps_empty_lines:
            result.append(list(_steps(model, state, [*model.tokenize(line), END])))
            state = result[-1][-1].after
    return result


def _steps(model: LanguageModel, state: State, tokens: list[str]) -> Iterator[Step]:
    for token in tokens:
        log10_prob, after = model.step(state, token)
        bits = max(0.0, -log10_prob * math.log2(10))
        yield Step(token, bits, token in model._vocabulary.ids, state, after)
        state = after
