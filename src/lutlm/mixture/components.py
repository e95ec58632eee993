"""A model as one term of a mixture, over a vocabulary that may be larger than its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lutlm.automata.graph import Flags, Floats
from lutlm.errors import OptionError
from lutlm.model import LanguageModel
from lutlm.text.corpus import Ids, Stops
from lutlm.text.lexicon import OUTSIDE, Lexicon


def joint_lexicon(models: Sequence[LanguageModel]) -> Lexicon:
    first, *others = (model._lexicon.tokenizer for model in models)
    if other := next((other for other in others if other != first), None):
        how = f"by {first.unit} and by {other.unit}"
        raise OptionError(
            f"The models cut text {'into different subwords' if first.unit == other.unit else how},"
            " so their predictions cannot be added; make one again with the other as --tokenizer."
        )
    tokens = dict.fromkeys(token for model in models for token in model.vocabulary)
    return Lexicon(first, tuple(tokens))


@dataclass(frozen=True)
class Component:
    """Of the model's probability for `<unk>`, `unknown_share` stays with `<unk>`.

    The rest goes evenly to the tokens that only other models have. None means an even share.
    """

    model: LanguageModel
    lexicon: Lexicon  # the mixture's
    unknown_share: float | None = None

    @cached_property
    def ids(self) -> Ids:
        """The model's id for each of the mixture's tokens, and then for OUTSIDE."""
        return np.append(self.model._lexicon.ids_of(self.lexicon.tokens), np.int32(OUTSIDE))

    @cached_property
    def lacking(self) -> int:
        return len(self.lexicon.tokens) - len(self.model.vocabulary)

    @cached_property
    def shares(self) -> Floats:
        """The factor on the model's probability, for each of the mixture's tokens."""
        ids, unknown = self.ids[:-1], self.model._lexicon.unknown
        if unknown == OUTSIDE or not self.lacking:
            return np.asarray(ids != OUTSIDE, np.float64)
        stays = self.unknown_share or 1 / (self.lacking + 1)
        shares = np.where(ids == unknown, (1 - stays) / self.lacking, 1)
        shares[self.lexicon.unknown] = stays
        return shares

    @cached_property
    def log10_shares(self) -> Floats:
        """With an entry for OUTSIDE too."""
        with np.errstate(divide="ignore"):
            return np.append(np.log10(self.shares), -math.inf)

    def score_tokens(self, ids: Ids, stops: Stops) -> Floats:
        return self.model._score_tokens(self.ids[ids], stops) + self.log10_shares[ids]


def still_running(scores: Floats, ids: Ids, end: int) -> Flags:
    """For each model and token: has the model found all before it in the sentence possible?"""
    places = np.arange(len(ids))
    starts = np.maximum.accumulate(np.where(np.append(True, ids[:-1] == end), places, 0))
    impossible = np.isneginf(scores)
    failures = impossible.cumsum(axis=1) - impossible
    return np.asarray(failures == failures[:, starts])
