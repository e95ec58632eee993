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
from lutlm.text.corpus import Ids, Stops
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
        """An n-gram model sorts its states into so many bands, by how much it knows there."""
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
        return len(self.vocabulary.tokens) - len(self.model.vocabulary)

    @cached_property
    def shares(self) -> Floats:
        """The factor on the model's probability, for each of the mixture's tokens."""
        ids, unknown = self.ids[:-1], self.model._vocabulary.unknown
        if unknown == OUTSIDE or not self.lacking:
            return np.asarray(ids != OUTSIDE, np.float64)
        stays = self.unknown_share or 1 / (self.lacking + 1)
        shares = np.where(ids == unknown, (1 - stays) / self.lacking, 1)
        shares[self.vocabulary.unknown] = stays
        return shares

    @cached_property
    def log10_shares(self) -> Floats:
        """With an entry for OUTSIDE too."""
        with np.errstate(divide="ignore"):
            return np.append(np.log10(self.shares), -math.inf)


class Votes(NamedTuple):
    """For each component and token."""

    scores: Floats
    bands: NDArray[np.uint8]
    running: Flags  # the model has found all before it in the sentence possible

    @classmethod
    def on(cls, components: Sequence[Component], ids: Ids, stops: Stops) -> Votes:
        each = [part.score(part.ids[ids], stops) for part in components]
        return cls.of(components, ids, each, np.ones(len(components), bool))

    @classmethod
    def of(
        cls, components: Sequence[Component], ids: Ids, each: Sequence[Scored], alive: Flags
    ) -> Votes:
        """From each model's own scores. Only those that are `alive` run at the first token."""
        scores, bands = map(np.array, zip(*each, strict=True))
        scores += [part.log10_shares[ids] for part in components]
        running, impossible = np.ones(scores.shape, bool), np.isneginf(scores)
        if impossible.any() or not alive.all():
            opens = np.append(True, ids[:-1] == components[0].vocabulary.end)
            starts = np.maximum.accumulate(np.arange(len(ids)) * opens)
            failures = impossible.cumsum(axis=1) - impossible
            running = (failures == failures[:, starts]) & (alive[:, None] | (starts > 0))
            scores[~running] = -math.inf
        return cls(scores, bands, running)

    def weights(self, components: Sequence[Component]) -> Floats:
        """They sum to 1 for each token, unless every model has dropped out."""
        weights = self.running * np.array([[part.weight] for part in components])
        for row, part, bands in zip(weights, components, self.bands, strict=True):
            row *= np.take(part.band_factors, bands) if part.band_factors else 1
        totals = weights.sum(axis=0)
        return np.asarray(weights / np.where(totals > 0, totals, 1))

    def odds(self) -> tuple[Floats, Floats]:
        """Each token's highest score, and the probabilities relative to that."""
        highest = np.nan_to_num(self.scores.max(axis=0), neginf=0)
        return highest, np.exp((self.scores - highest) * math.log(10))

    def mixed(self, components: Sequence[Component]) -> Floats:
        highest, odds = self.odds()
        with np.errstate(divide="ignore"):
            return np.asarray(highest + np.log10((self.weights(components) * odds).sum(axis=0)))
