"""Choosing a mixture's weights, for the lowest perplexity on held-out text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lutlm.core.model import LanguageModel
from lutlm.core.scores import Evaluation
from lutlm.errors import TextError
from lutlm.mixture.components import Component, ComponentScores
from lutlm.mixture.language_model import Mixture
from lutlm.support.arrays import Floats, sum_by
from lutlm.text.id_arrays import Ids, as_plain, sentence_stops
from lutlm.text.vocabulary import Vocabulary

_MOST_ROUNDS, _TOLERANCE = 1000, 1e-6
# A model that the text has no use for may still be the only one to allow some other text.
_LEAST_WEIGHT = 1e-6
FEWEST_TOKENS_FOR_BANDS = 10_000  # any less text gives one weight for each model
_SMOOTHING_TOKENS = 10  # added to each band, so that a rare one keeps a factor near 1


def tuned_mixture(models: Sequence[LanguageModel], vocabulary: Vocabulary, ids: Ids) -> Mixture:
    """`ids` is the text, in the models' joint vocabulary. It may be one of documents."""
    ids, stops = as_plain(ids, vocabulary.end), sentence_stops(ids, vocabulary.end)
    components = [_with_unknown_share(model, vocabulary, ids) for model in models]
    scored = ComponentScores.of_text(components, ids, stops)
    possible = np.isfinite(scored.scores).any(axis=0)
    if not possible.any():
        raise TextError("No model finds any of the tuning text possible; give text of their kind.")
    usable = ComponentScores._make(each[:, possible] for each in scored)
    components = _expectation_maximisation(components, usable, _better_weights)
    if possible.sum() >= FEWEST_TOKENS_FOR_BANDS:
        components = _expectation_maximisation(components, usable, _better_factors)
    mixed, *alone = (
        Evaluation(float(scores.sum()), len(ids), 0).perplexity
        for scores in (scored.mixed(components), *scored.scores)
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


def _expectation_maximisation(
    components: list[Component],
    scored: ComponentScores,
    improve: Callable[[list[Component], ComponentScores, Floats, Floats], list[Component]],
) -> list[Component]:
    """Each round scales a weight by the model's total posterior over its total prior.

    Where weights vary by token, that is Hunter's (2004) rule for Bradley-Terry models.
    """
    likelihoods, before = scored.scaled_probabilities()[1], None
    for _ in range(_MOST_ROUNDS):
        priors = scored.weights(components)
        if before is not None and abs(priors - before).mean() < _TOLERANCE:
            break
        joint, before = priors * likelihoods, priors
        components = improve(components, scored, joint / joint.sum(axis=0), priors)
    return components


def _better_weights(
    components: list[Component], _: ComponentScores, posteriors: Floats, priors: Floats
) -> list[Component]:
    weights = [part.weight for part in components] * posteriors.sum(axis=1) / priors.sum(axis=1)
    weights = np.maximum(weights / weights.sum(), _LEAST_WEIGHT)
    pairs = zip(components, (weights / weights.sum()).tolist(), strict=True)
    return [replace(part, weight=weight) for part, weight in pairs]


def _better_factors(
    components: list[Component], scored: ComponentScores, posteriors: Floats, priors: Floats
) -> list[Component]:
    better = []
    for part, bands, *rows in zip(components, scored.bands, posteriors, priors, strict=True):
        if (count := part.bands) > 1:
            posterior, prior = (sum_by(bands, each, count) for each in rows)
            unscaled_prior = prior / (part.band_factors or 1)
            factors = (posterior + _SMOOTHING_TOKENS) / (unscaled_prior + _SMOOTHING_TOKENS)
            part = replace(part, band_factors=factors.tolist())
        better.append(part)
    return better
