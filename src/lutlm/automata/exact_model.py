"""What automata and networks share as language models: float64, and strings that are impossible."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from lutlm.automata.graph import Graph
from lutlm.core import container
from lutlm.core.hooks import State, refuse_foreign_state
from lutlm.core.model import LanguageModel
from lutlm.support.arrays import LN_10, Floats
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.sources import as_text
from lutlm.text.tokenizing.tokenizers import BEGIN
from lutlm.text.vocabulary import OUTSIDE

# From ids and the offset past each line to each line's natural logarithm, or on True each token's.
LineScorer: TypeAlias = Callable[[Ids, Stops, bool], Floats]


class ExactModel(LanguageModel):
    """A state is the model's fingerprint and a memory, which is None after an impossible token."""

    @abstractmethod
    def _first_memory(self) -> Hashable: ...

    @abstractmethod
    def _next_memory(self, memory: Any, symbol: int) -> Hashable:
        """The memory after a symbol that is possible."""

    @abstractmethod
    def _log_probability(self, memory: Any, token: int) -> float: ...

    @abstractmethod
    def _probabilities(self, memory: Any) -> Floats: ...

    def _line_scorer(self) -> LineScorer | None:
        """The native way to score many lines, unless the extension is missing."""
        return None

    def _as_graph(self) -> Graph | None:
        """The same model as a probabilistic automaton, if that takes no search."""
        return None

    def start(self) -> State:
        return self._fingerprint, self._first_memory()

    def step(self, state: State, token: str) -> tuple[float, State]:
        memory, token = self._memory(state), as_text(token)
        if token == BEGIN:  # as in a line, where it is passed over
            return 0.0, state
        number = self._vocabulary.ids.get(token, self._vocabulary.unknown)
        impossible = memory is None or number == OUTSIDE
        log10_prob = -math.inf if impossible else self._log_probability(memory, number) / LN_10
        if number == self._vocabulary.end:
            return log10_prob, self.start()
        following = None if log10_prob == -math.inf else self._next_memory(memory, number)
        return log10_prob, (self._fingerprint, following)

    def distribution(self, state: State) -> Floats:
        """The probability of each next token. After an impossible prefix, all are 0."""
        memory = self._memory(state)
        return np.zeros(len(self.vocabulary)) if memory is None else self._probabilities(memory)

    def _advance(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        memories = map(self._next_memory, map(self._memory, states), tokens)
        return list(zip(itertools.repeat(self._fingerprint), memories))

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        if self._scorer is None:
            return super()._score_ids(ids, stops, per_token)
        return self._scorer(ids, stops, per_token) / LN_10

    @cached_property
    def _scorer(self) -> LineScorer | None:
        return self._line_scorer()

    @cached_property
    def _fingerprint(self) -> bytes:
        return container.fingerprint(self._to_contents())

    def _memory(self, state: State) -> Any:
        if type(state) is tuple and len(state) == 2 and state[0] == self._fingerprint:
            return state[1]
        refuse_foreign_state()
