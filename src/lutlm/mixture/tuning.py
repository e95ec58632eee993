"""Choosing a mixture's weights, for the lowest perplexity on held-out text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lutlm.core.model import LanguageModel
from lutlm.core.scores import Evaluation
from lutlm.errors import TextError
from lutlm.mixture.components import Component, Votes
from lutlm.mixture.language_model import Mixture
from lutlm.support.arrays import Floats, sum_by
from lutlm.text.corpus import Ids, as_plain, sentence_stops
from lutlm.text.vocabulary import Vocabulary

_MOST_ROUNDS, _SETTLED = 1000, 1e-6
# A model that the text has no use for may still be the only one to allow some other text.
_LEAST_WEIGHT = 1e-6
# Any less text gives one weight for each model. A band's prior is worth the second number.
FEWEST_TOKENS_FOR_BANDS, _PRIOR_TOKENS = 10_000, 10


def tuned_mixture(models: Sequence[LanguageModel], vocabulary: Vocabulary, ids: Ids) -> Mixture:
    """`ids` is the text, in the models' joint vocabulary. It may be one of documents."""
    ids, stops = as_plain(ids, vocabulary.end), sentence_stops(ids, vocabulary.end)
    components = [_with_unknown_share(model, vocabulary, ids) for model in models]
    votes = Votes.on(components, ids, stops)
    possible = np.isfinite(votes.scores).any(axis=0)
    if not possible.any():
        raise TextError("No model finds any of the tuning text possible; give text of their kind.")
    telling = Votes._make(each[:, possible] for each in votes)
    components = _settle(components, telling, _better_weights)
    if possible.sum() >= FEWEST_TOKENS_FOR_BANDS:
        components = _settle(components, telling, _better_factors)
    mixed, *alone = (
        Evaluation(float(scores.sum()), len(ids), 0).perplexity
        for scores in (votes.mixed(components), *votes.scores)
    )
    return Mixture(components, {"perplexity": mixed, "alone": alone, "tokens": len(ids)})


def _with_unknown_share(model: LanguageModel, vocabulary: Vocabulary, ids: Ids) -> Component:
    """Of the text's tokens that this model does not know, how many does no model know?"""
    even = Component(model, vocabulary)
    if not even.lacking:
        return even
    to_this = np.count_nonzero(even.ids[ids] == model._vocabulary.unknown)
    to_all = np.count_nonzero(ids == vocabulary.unknown)
    return Component(model, vocabulary, unknown_share=float((to_all + 1) / (to_this + 2)))


def _settle(
    components: list[Component],
    votes: Votes,
    improve: Callable[[list[Component], Votes, Floats, Floats], list[Component]],
) -> list[Component]:
    """Expectation-maximisation: a weight is scaled by the credit it won over what it was offered.

    Where weights vary by token, that is Hunter's (2004) rule for Bradley-Terry models.
    """
    odds, before = votes.odds()[1], None
    for _ in range(_MOST_ROUNDS):
        offered = votes.weights(components)
        if before is not None and abs(offered - before).mean() < _SETTLED:
            break
        won, before = offered * odds, offered
        components = improve(components, votes, won / won.sum(axis=0), offered)
    return components


def _better_weights(
    components: list[Component], _: Votes, won: Floats, offered: Floats
) -> list[Component]:
    weights = [part.weight for part in components] * won.sum(axis=1) / offered.sum(axis=1)
    weights = np.maximum(weights / weights.sum(), _LEAST_WEIGHT)
    pairs = zip(components, (weights / weights.sum()).tolist(), strict=True)
    return [replace(part, weight=weight) for part, weight in pairs]


def _better_factors(
    components: list[Component], votes: Votes, won: Floats, offered: Floats
) -> list[Component]:
    better = []
    for part, bands, *shares in zip(components, votes.bands, won, offered, strict=True):
        if (count := part.bands) > 1:
            credit, exposure = (sum_by(bands, each, count) for each in shares)
            factors = (credit + _PRIOR_TOKENS) / (
                exposure / (part.band_factors or 1) + _PRIOR_TOKENS
            )
            part = replace(part, band_factors=factors.tolist())
        better.append(part)
    return better
