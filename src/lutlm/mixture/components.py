"""A model as one term of a mixture, over a vocabulary that may be larger than its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.core.hooks import State
from lutlm.core.model import LanguageModel
from lutlm.errors import OptionError
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.support import extension
from lutlm.support.arrays import Flags, Floats
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.vocabulary import OUTSIDE, Vocabulary

Scored: TypeAlias = tuple[Floats, NDArray[np.uint8]]  # each token's score and band

_LARGEST_FACTOR = 1e12


def joint_vocabulary(models: Sequence[LanguageModel]) -> Vocabulary:
    first, *others = (model._vocabulary.tokenizer for model in models)
    if other := next((other for other in others if other != first), None):
        how = f"cut text by {first.unit} and by {other.unit}"
        if first.unit == other.unit:
            same_folding = first.folding == other.folding
            how = "cut text into different subwords" if same_folding else "fold text differently"
        raise OptionError(
            f"The models {how}, so their predictions cannot be added; make one again with the "
            "other as --tokenizer."
        )
    tokens = dict.fromkeys(token for model in models for token in model.vocabulary)
    if any(model._vocabulary.hashed for model in models):
        # A word that one model spells and another has only the hash of is still one word.
        for twin in [extension.core.hashed_token(token) for token in tokens]:
            tokens.pop(twin, None)
    speller = next(filter(None, (model._vocabulary.speller for model in models)), None)
    return Vocabulary(first, tuple(tokens), speller)


@dataclass(frozen=True)
class Component:
    """Of the model's probability for `<unk>`, `unknown_share` stays with `<unk>`.

    The rest goes evenly to the tokens that only other models have. None means an even share.
    `band_factors`, if there are any, scale the weight by the band of the model's state.

    An n-gram model has 17 bands, which sort its contexts by how much it knows there. The empty
    context has band 0. Any other has 1 + 4 * min(length - 1, 3) + k, where k counts which of -0.1,
    -0.3 and -0.6 its back-off is below. Any other model has one band.
    """

    model: LanguageModel
    vocabulary: Vocabulary  # the mixture's
    weight: float = 1.0
    unknown_share: float | None = None
    band_factors: Sequence[float] = ()

    def __post_init__(self) -> None:
        # A file may hold any number, and their products must neither vanish nor overflow.
        object.__setattr__(self, "band_factors", [float(each) for each in self.band_factors])
        if not (
            1e-310 < self.weight < _LARGEST_FACTOR
            and all(1 / _LARGEST_FACTOR < each < _LARGEST_FACTOR for each in self.band_factors)
            and (self.unknown_share is None or 0 < self.unknown_share < 1)
            and len(self.band_factors) in (0, self.bands)
        ):
            raise ValueError("a weight is out of range")

    def weight_in(self, state: State) -> float:
        model = self.model
        if not self.band_factors or not isinstance(model, BackoffModel):
            return self.weight * (self.band_factors[0] if self.band_factors else 1)
        return self.weight * self.band_factors[model._native.band(model._memory(state))]

    @property
    def bands(self) -> int:
        return extension.core.BANDS if isinstance(self.model, BackoffModel) else 1

    def score(self, ids: Ids, stops: Stops) -> Scored:
        """The model's own scores, for its own ids."""
        if isinstance(self.model, BackoffModel):
            return self.model._native.score_with_bands(ids)
        return self.model._score_ids(ids, stops, per_token=True), np.zeros(len(ids), np.uint8)

    @cached_property
    def ids(self) -> Ids:
        """The model's id for each of the mixture's tokens, and then for OUTSIDE."""
        return np.append(self.model._vocabulary.ids_of(self.vocabulary.tokens), np.int32(OUTSIDE))

    @cached_property
    def lacking(self) -> int:
        """How many of the mixture's tokens the model lacks."""
        return len(self.vocabulary.tokens) - len(self.model.vocabulary)

    @cached_property
    def token_factors(self) -> Floats:
        """The factor on the model's probability, for each of the mixture's tokens."""
        ids, unknown = self.ids[:-1], self.model._vocabulary.unknown
        if unknown == OUTSIDE or not self.lacking:
            return np.asarray(ids != OUTSIDE, np.float64)
        stays = self.unknown_share or 1 / (self.lacking + 1)
        factors = np.where(ids == unknown, (1 - stays) / self.lacking, 1)
        factors[self.vocabulary.unknown] = stays
        return factors

    @cached_property
    def log10_token_factors(self) -> Floats:
        """With an entry for OUTSIDE too."""
        with np.errstate(divide="ignore"):
            return np.append(np.log10(self.token_factors), -math.inf)


class ComponentScores(NamedTuple):
    """Each array has a row for each component, and a column for each token of a text."""

    scores: Floats
    bands: NDArray[np.uint8]
    active: Flags  # the model has found every earlier token of the sentence possible

    @classmethod
    def of_text(cls, components: Sequence[Component], ids: Ids, stops: Stops) -> ComponentScores:
        each = [part.score(part.ids[ids], stops) for part in components]
        return cls.joined(components, ids, each, np.ones(len(components), bool))

    @classmethod
    def joined(
        cls, components: Sequence[Component], ids: Ids, each: Sequence[Scored], at_first: Flags
    ) -> ComponentScores:
        """From each model's own scores. `at_first` says which are active at the first token."""
        scores, bands = map(np.array, zip(*each, strict=True))
        scores += [part.log10_token_factors[ids] for part in components]
        active, impossible = np.ones(scores.shape, bool), np.isneginf(scores)
        if impossible.any() or not at_first.all():
            opens = np.append(True, ids[:-1] == components[0].vocabulary.end)
            starts = np.maximum.accumulate(np.arange(len(ids)) * opens)
            failures = impossible.cumsum(axis=1) - impossible
            active = (failures == failures[:, starts]) & (at_first[:, None] | (starts > 0))
            scores[~active] = -math.inf
        return cls(scores, bands, active)

    def weights(self, components: Sequence[Component]) -> Floats:
        """They sum to 1 for each token, unless every model has dropped out."""
        weights = self.active * np.array([[part.weight] for part in components])
        for row, part, bands in zip(weights, components, self.bands, strict=True):
            row *= np.take(part.band_factors, bands) if part.band_factors else 1
        totals = weights.sum(axis=0)
        return np.asarray(weights / np.where(totals > 0, totals, 1))

    def scaled_probabilities(self) -> tuple[Floats, Floats]:
        """Each token's highest score, and the probabilities relative to that."""
        highest = np.nan_to_num(self.scores.max(axis=0), neginf=0)
        return highest, np.exp((self.scores - highest) * math.log(10))

    def mixed(self, components: Sequence[Component]) -> Floats:
        highest, scaled = self.scaled_probabilities()
        with np.errstate(divide="ignore"):
            return np.asarray(highest + np.log10((self.weights(components) * scaled).sum(axis=0)))
