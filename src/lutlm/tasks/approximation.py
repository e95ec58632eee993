"""An n-gram model in place of any other, for decoders that take nothing else."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from lutlm.assembly.language_model import AssemblyModel
from lutlm.core.model import LanguageModel
from lutlm.core.scores import Evaluation
from lutlm.errors import LutlmWarning, TooLargeError, require_at_least
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.mixture.language_model import Mixture
from lutlm.ngram.estimation.estimator import thresholds_for
from lutlm.ngram.estimation.kneser_ney import kneser_ney
from lutlm.ngram.interpolation import Term, interpolate
from lutlm.ngram.language_model import NgramModel, exact_ngram
from lutlm.ngram.levels import MOST_NGRAMS, Level
from lutlm.support.memory import require_memory
from lutlm.text.id_arrays import sentence_stops
from lutlm.text.tokenizing.tokenizers import UNKNOWN
from lutlm.text.vocabulary import Vocabulary

DEFAULT_ORDER = 4
# An assembly draws about a hundred times as fast as a model that has to be stepped.
_NATIVE_TOKENS, _STEPPED_TOKENS = 20_000_000, 500_000
_FRESH_TOKENS = 50_000
_BYTES_PER_TOKEN = 80  # the least that counting them takes


def to_ngram(
    model: ModelSource,
    order: int | None = None,
    *,
    tokens: int | None = None,
    prune: Sequence[int] | None = None,
    seed: int = 0,
) -> NgramModel:
    """An n-gram model estimated from `tokens` tokens that the model draws.

    By default the order is 4, and n-grams of three tokens or more are pruned if they were drawn
    once. A model that is made of n-grams is only cut to the `order`, if one is given. So it is in
    a mixture, whose parts are merged.

    By default an assembly draws 20 million tokens, and any slower kind 500,000. A mixture's
    parts are merged under fixed weights, and those that are n-grams are not pruned.
    """
    model = as_loaded(model)
    drawn_order = DEFAULT_ORDER if order is None else order
    thresholds = thresholds_for(drawn_order, (0, 0, 1)[:drawn_order] if prune is None else prune)
    require_at_least("The seed", seed, 0)
    if tokens is not None:
        require_at_least("The number of tokens", tokens, 1)
    if exact := exact_ngram(model):
        return _shortened(exact, order or exact.order, prune)
    if tokens is not None:
        _require_countable(tokens)
    vocabulary = _with_unknown(model._vocabulary)
    if isinstance(model, Mixture):
        terms = []
        for part in model._components:
            ngram = to_ngram(part.model, order, tokens=tokens, prune=prune, seed=seed)
            # A token that the part finds impossible is left the little that its n-grams smooth in.
            factors = np.where(part.token_factors > 0, part.token_factors, 1 / (part.lacking + 1))
            terms.append(Term(ngram, part.weight * np.append(factors, 1)[: len(vocabulary.tokens)]))
        return interpolate(vocabulary, terms)
    usual = _NATIVE_TOKENS if isinstance(model, AssemblyModel) else _STEPPED_TOKENS
    ids = model._sample_ids(tokens or usual, np.random.default_rng([seed, 0]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LutlmWarning)  # of discounts, which samples seldom suit
        return NgramModel(*kneser_ney(ids, vocabulary, drawn_order, thresholds))


def perplexities_on_samples(
    model: LanguageModel, ngram: NgramModel, seed: int
) -> tuple[float, float]:
    """The model's and its approximation's, on sentences that the latter has not seen."""
    ids = model._sample_ids(_FRESH_TOKENS, np.random.default_rng([seed, 1]))
    stops = sentence_stops(ids, model._vocabulary.end)
    renumbered = ngram._vocabulary.ids_of(model.vocabulary)[ids]
    totals = model._score_ids(ids, stops).sum(), ngram._score_ids(renumbered, stops).sum()
    before, after = (Evaluation(float(total), len(ids), 0).perplexity for total in totals)
    return before, after


def _require_countable(tokens: int) -> None:
    """Drawing them comes first, and may take hours."""
    if tokens > MOST_NGRAMS:
        raise TooLargeError(
            f"The number of tokens is {tokens:,}, and the limit is {MOST_NGRAMS:,}; draw fewer."
        )
    require_memory(_BYTES_PER_TOKEN * tokens, f"Counting {tokens:,} tokens", "draw fewer")


def _shortened(model: NgramModel, order: int, prune: Sequence[int] | None) -> NgramModel:
    if prune and any(prune):
        warnings.warn(
            "An n-gram model keeps no counts, so it is not pruned; estimate it again with --prune.",
            LutlmWarning,
            stacklevel=3,
        )
    if order >= model.order:
        return model
    *lower, top = model._levels[:order]
    return NgramModel(model._vocabulary, [*lower, Level(top.words, top.log_probs)])


def _with_unknown(vocabulary: Vocabulary) -> Vocabulary:
    return Vocabulary(vocabulary.tokenizer, tuple(dict.fromkeys([*vocabulary.tokens, UNKNOWN])))
