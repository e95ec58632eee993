"""What back-off models share as `LanguageModel`s, whatever holds their n-grams."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

from lutlm.automata.exact_model import ExactModel
from lutlm.core.hooks import State, Traits
from lutlm.ngram.tables import Table
from lutlm.support import extension
from lutlm.support.arrays import LN_10, Floats
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.sources import as_text
from lutlm.text.tokenizing.tokenizers import BEGIN

_BYTES_PER_PART = 1 << 21


class BackoffModel(ExactModel):
    """Its memory is the engine's: as much of the context as can still matter."""

    _native: extension.core.BackoffEngine

    @abstractmethod
    def _counts(self) -> list[int]:
        """Of each order's n-grams."""

    @abstractmethod
    def _table(self, order: int, part: slice) -> Table:
        """Some of one order's n-grams. The top order's have no back-offs."""

    def _entries(self, order: int) -> Iterator[Table]:
        """All of them, in parts that take little memory even as text."""
        tokens, count = self._vocabulary.tokens, self._counts()[order - 1]
        word_bytes = 5 + sum(map(len, tokens)) // len(tokens)  # with its id and a space
        size = 1 + _BYTES_PER_PART // (order * word_bytes)
        return (
            self._table(order, slice(at, min(at + size, count))) for at in range(0, count, size)
        )

    @property
    def order(self) -> int:
        return len(self._counts())

    @cached_property
    def _traits(self) -> Traits:  # type: ignore[override]
        return Traits(forgets=True, context_length=self.order - 1)

    def score(self, line: str | bytes) -> float:
        if not self._vocabulary.splits_natively:
            return super().score(line)
        return self._native.score_line(self._vocabulary.native, as_text(line))

    def _look_up(self, state: State, word: str) -> tuple[float, State, int]:
        """As KenLM steps, with the markers as plain words. Also the length of the match."""
        vocabulary = self._vocabulary
        number = (
            len(vocabulary.tokens)
            if word == BEGIN
            else vocabulary.ids.get(word, vocabulary.unknown)
        )
        log10_prob, memory, length = self._native.follow(self._memory(state), number)
        return log10_prob, (self._fingerprint, memory), length

    def _first_memory(self) -> Hashable:
        return self._native.start()

    def _next_memory(self, memory: Any, symbol: int) -> Hashable:
        return self._native.follow(memory, symbol)[1]

    def _log_probability(self, memory: Any, token: int) -> float:
        return self._native.follow(memory, token)[0] * LN_10

    def _probabilities(self, memory: Any) -> Floats:
        return self._native.distribution(memory)

    def _empty_context(self) -> Hashable:
        return self._fingerprint, self._native.empty_context()

    def _read(self, state: State, ids: Ids) -> State:
        return self._fingerprint, self._native.read(self._memory(state), ids)

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        return (self._native.score_tokens if per_token else self._native.score_lines)(ids, stops)

    def _details(self) -> dict[str, Any]:
        counts = {str(order): count for order, count in enumerate(self._counts(), 1)}
        return {"order": self.order, "ngrams": counts}
