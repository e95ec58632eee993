"""What back-off models share as `LanguageModel`s, whatever holds their n-grams."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm import extension
from lutlm.arrays import LN_10, Floats
from lutlm.automata.exact_model import ExactModel
from lutlm.model import State
from lutlm.ngram.tables import Table
from lutlm.text.corpus import Ids, Stops
from lutlm.text.sources import as_text
from lutlm.text.tokenizers import BEGIN

_BYTES_PER_PART = 1 << 21


class BackoffModel(ExactModel):
    """Its memory is the engine's: as much of the context as can still matter."""

    _forgets = True
    _native: extension.core.BackoffEngine

    @abstractmethod
    def _counts(self) -> list[int]:
        """Of each order's n-grams."""

    @abstractmethod
    def _table(self, order: int, part: slice) -> Table:
        """Some of one order's n-grams. The top order's have no back-offs."""

    def _entries(self, order: int) -> Iterator[Table]:
        """All of them, in parts that take little memory even as text."""
        tokens, count = self._lexicon.tokens, self._counts()[order - 1]
        word_bytes = 5 + sum(map(len, tokens)) // len(tokens)  # with its id and a space
        size = 1 + _BYTES_PER_PART // (order * word_bytes)
        return (
            self._table(order, slice(at, min(at + size, count))) for at in range(0, count, size)
        )

    @property
    def order(self) -> int:
        return len(self._counts())

    def score(self, line: str | bytes) -> float:
        if not self._lexicon.splits_natively:
            return super().score(line)
        return self._native.score_line(self._lexicon.native, as_text(line))

    def _look_up(self, state: State, word: str) -> tuple[float, State, int]:
        """As KenLM steps, with the markers as plain words. Also the length of the match."""
        lexicon = self._lexicon
        number = len(lexicon.tokens) if word == BEGIN else lexicon.ids.get(word, lexicon.unknown)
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

    def _context_length(self) -> int:
        return self.order - 1

    def _read(self, state: State, ids: Ids) -> State:
        return self._fingerprint, self._native.read(self._memory(state), ids)

    def _score_ids(self, ids: Ids, stops: Stops) -> Floats:
        return self._native.score_lines(ids, stops)

    def _score_tokens(self, ids: Ids, stops: Stops) -> Floats:
        return self._native.score_tokens(ids, stops)

    def _count_bands(self) -> int:
        return extension.core.BANDS

    def _band(self, state: State) -> int:
        return self._native.band(self._memory(state))

    def _score_with_bands(self, ids: Ids, stops: Stops) -> tuple[Floats, NDArray[np.uint8]]:
        return self._native.score_with_bands(ids)

    def _details(self) -> dict[str, Any]:
        counts = {str(order): count for order, count in enumerate(self._counts(), 1)}
        return {"order": self.order, "ngrams": counts}
