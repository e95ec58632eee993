"""Drawing one sentence as text, or many side by side as ids."""

from __future__ import annotations

import functools
import math
import warnings

import numpy as np

from lutlm.core.hooks import DEFAULT_MAX_TOKENS, ModelHooks, State, draw_from
from lutlm.errors import AutomatonError, LutlmWarning, OptionError, require_at_least
from lutlm.support.arrays import Indices
from lutlm.text import sources
from lutlm.text.id_arrays import Ids
from lutlm.text.tokenizing.text_unit import TextTokenizer
from lutlm.text.tokenizing.tokenizers import END

_MOST_LINES, _MOST_LOGITS = 512, 1 << 22


def sample_sentence(
    model: ModelHooks,
    seed: int | np.random.Generator | None,
    prefix: str,
    temperature: float,
    max_tokens: int,
) -> str:
    if isinstance(seed, int):
        require_at_least("The seed", seed, 0)
    require_at_least("The number of tokens", max_tokens, 0)
    model._vocabulary.require_spellings("it cannot write a sentence")
    if not 0 < temperature < math.inf:
        raise OptionError(f"The temperature is {temperature}; give a number above 0.")
    random, tokens, state = np.random.default_rng(seed), list[str](), model.start()
    join = functools.partial(model._vocabulary.tokenizer.continue_text, sources.as_text(prefix))
    for token in model._vocabulary.tokenizer.split(sources.as_text(prefix)):
        state = model.step(state, token)[1]
    for _ in range(max_tokens):
        if (number := _draw_written(model, state, temperature, random)) is None:
            raise OptionError(
                f"The model gives nothing that can follow {join(tokens)[-200:]!r}; give a "
                "prefix whose probability is above 0."
            )
        if (token := model._vocabulary.tokens[number]) == END:
            return join(tokens)
        tokens.append(token)
        state = model.step(state, token)[1]
    if max_tokens >= DEFAULT_MAX_TOKENS:  # a caller who sets a lower limit expects the cut
        warnings.warn(
            f"A sample was cut off after {max_tokens:,} tokens. The model may never end its "
            "sentences; `lutlm check` tells.",
            LutlmWarning,
            stacklevel=3,
        )
    return join(tokens)


def _draw_written(
    model: ModelHooks, state: State, temperature: float, random: np.random.Generator
) -> int | None:
    """No one writes `<unk>`, so the text unit draws again among the others."""
    number, vocabulary = model._draw(state, temperature, random), model._vocabulary
    if number != vocabulary.unknown or not isinstance(vocabulary.tokenizer, TextTokenizer):
        return number
    others = model.distribution(state) * (np.arange(len(vocabulary.tokens)) != number)
    return draw_from(others, temperature, random)


def lines_at_once(tokens: int) -> int:
    """For a vocabulary of so many."""
    return min(_MOST_LINES, 1 + _MOST_LOGITS // tokens)


def side_by_side(model: ModelHooks, count: int, random: np.random.Generator) -> Ids:
    """`_sample_ids` for a model that steps a batch as quickly as one state. Its rounds double."""
    rounds, drawn, strings = list[Ids](), 0, 0
    while drawn < count:
        wanted = 1 + min(strings, (count - drawn) * strings // max(drawn, 1))
        size = min(wanted, lines_at_once(len(model._vocabulary.tokens)))
        rounds.append(_draw_strings(model, size, random))
        drawn, strings = drawn + len(rounds[-1]), strings + size
    return np.concatenate([np.zeros(0, np.int32), *rounds])


def _draw_strings(model: ModelHooks, count: int, random: np.random.Generator) -> Ids:
    running, states, end = np.arange(count), [model.start()] * count, model._vocabulary.end
    steps: list[tuple[Indices, Indices]] = []
    while len(running):
        sums = np.exp(model._log_distributions(states)).cumsum(axis=1)
        if not sums[:, -1].all():
            raise AutomatonError("After some prefix the model allows no token at all; correct it.")
        tokens = (sums <= random.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1)
        if len(steps) == DEFAULT_MAX_TOKENS:
            tokens[:] = end
        steps.append((running, tokens))
        going = np.flatnonzero(tokens != end)
        if len(running := running[going]):
            states = model._advance([states[at] for at in going.tolist()], tokens[going].tolist())
    owners, ids = map(np.concatenate, zip(*steps, strict=True))
    return np.asarray(ids[owners.argsort(kind="stable")], np.int32)
