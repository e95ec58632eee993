"""Running a network on many lines at once, with a row of numbers for each line's state."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.core.hooks import State, line_totals
from lutlm.core.sampling import lines_at_once, side_by_side
from lutlm.core.trained_model import TrainedModel
from lutlm.support.arrays import LN_10, Floats, Indices
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.sources import as_text
from lutlm.text.tokenizing.tokenizers import BEGIN
from lutlm.text.vocabulary import OUTSIDE

Rows: TypeAlias = NDArray[Any]


class Recurrence(ABC):
    """A row starts with the hidden units. Anything after them has finitely many values."""

    first: Rows  # one row
    units: int
    lines_at_once = lines_at_once(tokens=1)

    @abstractmethod
    def advance(self, rows: Rows, tokens: Ids) -> Rows:
        """New rows, each after its own token."""

    @abstractmethod
    def log_probabilities(self, rows: Rows) -> Floats: ...

    def chosen_logs(self, rows: Rows, tokens: Ids) -> Floats:
        """Each row's natural log-probability of its own token."""
        return self.log_probabilities(rows)[np.arange(len(rows)), tokens]

    def walk(self, ids: Ids, stops: Stops) -> Iterator[tuple[Indices, Rows, Floats]]:
        """Places in `ids`, the rows before them, and their logs, while a line is possible."""
        lengths = np.diff(stops, prepend=0)
        by_length = np.argsort(lengths, kind="stable")
        for lines in np.array_split(by_length, 1 + len(stops) // self.lines_at_once):
            places, ends = stops[lines] - lengths[lines], stops[lines]
            rows = self.first.repeat(len(lines), 0)
            while len(places):
                tokens = ids[places]
                logs = np.where(tokens == OUTSIDE, -np.inf, self.chosen_logs(rows, tokens))
                yield places, rows, logs
                going = (places + 1 < ends) & (logs > -np.inf)
                places, ends = places[going] + 1, ends[going]
                if len(places):
                    rows = self.advance(rows[going], tokens[going])

    def token_logs(self, ids: Ids, stops: Stops) -> Floats:
        scores = np.full(len(ids), -np.inf)
        for places, _, logs in self.walk(ids, stops):
            scores[places] = logs
        return scores


class BatchedModel(TrainedModel):
    """Its memory is a row of its recurrence, which is all NaN after an impossible token."""

    _recurrence: Recurrence

    def _run_by(self, recurrence: Recurrence) -> None:
        self._recurrence, self._start = recurrence, self._state_of(recurrence.first)
        self._impossible = self._state_of(np.full_like(recurrence.first, np.nan))

    def step(self, state: State, token: str) -> tuple[float, State]:
        row = self._rows([state])
        if (token := as_text(token)) == BEGIN:
            return 0.0, state
        number = self._vocabulary.ids.get(token, self._vocabulary.unknown)
        log10_prob = -math.inf
        if number != OUTSIDE and state != self._impossible:
            log10_prob = float(self._recurrence.chosen_logs(row, np.array([number]))[0]) / LN_10
        if number == self._vocabulary.end and not self._traits.carries_state:
            return log10_prob, self._start
        is_possible = log10_prob > -math.inf
        return log10_prob, self._advance([state], [number])[0] if is_possible else self._impossible

    def distribution(self, state: State) -> Floats:
        if state == self._impossible:
            return np.zeros(len(self.vocabulary))
        return np.asarray(np.exp(self._log_distributions([state])[0]))

    def _log_distributions(self, states: Sequence[State]) -> Floats:
        return self._recurrence.log_probabilities(self._rows(states))

    def _advance(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        rows = self._recurrence.advance(self._rows(states), np.array(tokens, np.int32))
        return list(map(self._state_of, rows))

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        runs = (
            stops if self._traits.carries_state else with_restarts(ids, stops, self._vocabulary.end)
        )
        scores = self._recurrence.token_logs(ids, runs) / LN_10
        return scores if per_token else line_totals(scores, stops)

    def _sample_ids(self, count: int, random: np.random.Generator) -> Ids:
        return side_by_side(self, count, random)

    def _state_of(self, row: Rows) -> bytes:
        return self._fingerprint + row.tobytes()

    def _rows(self, states: Sequence[State]) -> Rows:
        first = self._recurrence.first
        return np.frombuffer(b"".join(map(self._memory, states)), first.dtype).reshape(
            -1, first.size
        )


def with_restarts(ids: Ids, stops: Stops, end: int) -> Stops:
    """A `</s>` that is written within a line starts it afresh."""
    return np.union1d(stops, np.flatnonzero(ids == end) + 1)
