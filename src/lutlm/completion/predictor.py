"""What completion asks of a model."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeAlias

from lutlm.arrays import Floats, highest
from lutlm.completion.word_list import WordList
from lutlm.text.corpus import Ids
from lutlm.text.lexicon import Lexicon

Ranking: TypeAlias = list[tuple[int, float]]  # tokens with their probabilities, likeliest first
# For one state: from a count and some tokens to so many of the likeliest of them. It may leave out
# those that are less likely than its last argument.
Ranker: TypeAlias = Callable[[int, Ids, float], Ranking]


class Predictor(Protocol):
    """`LanguageModel` explains these."""

    _lexicon: Lexicon
    _carries_state: bool
    _forgets: bool

    @property
    def _word_list(self) -> WordList: ...
    def start(self) -> Hashable: ...
    def step(self, state: Any, token: str) -> tuple[float, Hashable]: ...
    def distribution(self, state: Any) -> Floats: ...
    def _empty_context(self) -> Hashable: ...
    def _read(self, state: Any, ids: Ids) -> Hashable: ...
    def _ranker(self, state: Any) -> Ranker: ...


def rank_densely(distribution: Floats, count: int, among: Ids, _: float) -> Ranking:
    likeliest = among[highest(distribution.take(among), count)]
    return list(zip(likeliest.tolist(), distribution[likeliest].tolist(), strict=True))
