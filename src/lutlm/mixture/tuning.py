"""Choosing a mixture's weights, for the lowest perplexity on held-out text."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lutlm.automata.graph import Flags, Floats
from lutlm.errors import TextError
from lutlm.mixture.components import Component, still_running
from lutlm.mixture.language_model import Mixture
from lutlm.model import Evaluation, LanguageModel
from lutlm.text.corpus import Ids, sentence_stops
from lutlm.text.lexicon import Lexicon

_MOST_ROUNDS, _SETTLED = 1000, 1e-7
# A model that the text has no use for may still be the only one to allow some other text.
_LEAST_WEIGHT = 1e-6


def tuned_mixture(models: Sequence[LanguageModel], lexicon: Lexicon, ids: Ids) -> Mixture:
    """`ids` is the text, in the models' joint lexicon."""
    components = [_with_unknown_share(model, lexicon, ids) for model in models]
    stops = sentence_stops(ids, lexicon.end)
    scores = np.array([component.score_tokens(ids, stops) for component in components])
    running = still_running(scores, ids, lexicon.end)
    scores[~running] = -math.inf
    weights = _best_weights(scores, running).tolist()
    total = Mixture(components, weights)._score_tokens(ids, stops).sum()
    alone = [_perplexity(own.sum(), ids) for own in scores]
    tuning = {"perplexity": _perplexity(total, ids), "alone": alone, "tokens": len(ids)}
    return Mixture(components, weights, tuning)


def _with_unknown_share(model: LanguageModel, lexicon: Lexicon, ids: Ids) -> Component:
    """Of the text's tokens that this model does not know, how many does no model know?"""
    even = Component(model, lexicon)
    if not even.lacking:
        return even
    to_this = np.count_nonzero(even.ids[ids] == model._lexicon.unknown)
    to_all = np.count_nonzero(ids == lexicon.unknown)
    return Component(model, lexicon, float((to_all + 1) / (to_this + 2)))


def _best_weights(scores: Floats, running: Flags) -> Floats:
    """Expectation-maximisation. Where some models have dropped out, it is Hunter's (2004) rule."""
    possible = np.isfinite(scores).any(axis=0)
    if not possible.any():
        raise TextError("No model finds any of the tuning text possible; give text of their kind.")
    scores, running = scores[:, possible], running[:, possible].astype(np.float64)
    odds, weights = 10 ** (scores - scores.max(axis=0)), np.full(len(scores), 1 / len(scores))
    for _ in range(_MOST_ROUNDS):
        won, offered = odds @ (1 / (weights @ odds)), running @ (1 / (weights @ running))
        better = np.maximum(weights * won / offered, _LEAST_WEIGHT)
        weights, before = better / better.sum(), weights
        if abs(weights - before).max() < _SETTLED:
            break
    return weights


def _perplexity(log10_prob: float, ids: Ids) -> float:
    return Evaluation(float(log10_prob), len(ids), 0).perplexity
