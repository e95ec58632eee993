"""Drawing many strings side by side, for a model that steps a batch as quickly as one state."""

from __future__ import annotations

import numpy as np

from lutlm.arrays import Indices
from lutlm.errors import AutomatonError
from lutlm.model import DEFAULT_MAX_TOKENS, LanguageModel
from lutlm.text.corpus import Ids

_MOST_LINES, _MOST_LOGITS = 512, 1 << 22


def lines_at_once(tokens: int) -> int:
    """For a vocabulary of so many."""
    return min(_MOST_LINES, 1 + _MOST_LOGITS // tokens)


def side_by_side(model: LanguageModel, count: int, random: np.random.Generator) -> Ids:
    """As `LanguageModel._sample_ids`, in rounds that double as far as the count allows."""
    rounds, drawn, strings = list[Ids](), 0, 0
    while drawn < count:
        wanted = 1 + min(strings, (count - drawn) * strings // max(drawn, 1))
        size = min(wanted, lines_at_once(len(model.vocabulary)))
        rounds.append(_draw_strings(model, size, random))
        drawn, strings = drawn + len(rounds[-1]), strings + size
    return np.concatenate([np.zeros(0, np.int32), *rounds])


def _draw_strings(model: LanguageModel, count: int, random: np.random.Generator) -> Ids:
    running, states, end = np.arange(count), [model.start()] * count, model._lexicon.end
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
            states = model._follow_many([states[at] for at in going.tolist()], tokens[going])
    owners, ids = map(np.concatenate, zip(*steps, strict=True))
    return np.asarray(ids[owners.argsort(kind="stable")], np.int32)
