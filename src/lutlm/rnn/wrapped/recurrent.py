"""A stack of PyTorch's recurrent layers as a language model, run by NumPy in float64."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lutlm.core.guarantees import Guarantees
from lutlm.core.hooks import State, line_totals
from lutlm.core.sampling import lines_at_once, side_by_side
from lutlm.errors import NetworkError
from lutlm.rnn.recurrence import Recurrence, Rows, with_restarts
from lutlm.rnn.wrapped.language_model import WrappedModel
from lutlm.support.arrays import LN_10, Floats
from lutlm.text.id_arrays import Ids, Stops


class Layer(NamedTuple):
    """Its memory is its output, and for an LSTM then its cells. Matrices are inputs by outputs."""

    cell: str  # "tanh", "relu", "gru" or "lstm"
    input: Floats
    input_bias: Floats
    feedback: Floats
    feedback_bias: Floats
    projection: Floats | None

    @property
    def outputs(self) -> int:
        return len(self.feedback)

    @property
    def memory_size(self) -> int:
        return self.outputs + (len(self.input_bias) // 4 if self.cell == "lstm" else 0)

    def advance(self, inputs: Floats, memory: Floats) -> Any:
        """Each argument has a row for each stream."""
        hidden = memory[:, : self.outputs]
        given = inputs @ self.input + self.input_bias
        fed = hidden @ self.feedback + self.feedback_bias
        if self.cell == "gru":
            units = self.outputs
            gates = _sigmoid(given[:, :-units] + fed[:, :-units])
            new = np.tanh(given[:, -units:] + gates[:, :units] * fed[:, -units:])
            return new + gates[:, units:] * (hidden - new)
        sums = given + fed
        if self.cell != "lstm":
            return np.tanh(sums) if self.cell == "tanh" else np.maximum(sums, 0)
        sums = sums.reshape(len(sums), 4, -1)  # input, forget, candidate and output
        gates = _sigmoid(sums)
        cells = gates[:, 1] * memory[:, self.outputs :] + gates[:, 0] * np.tanh(sums[:, 2])
        hidden = gates[:, 3] * np.tanh(cells)
        hidden = hidden if self.projection is None else hidden @ self.projection
        return np.concatenate([hidden, cells], axis=1)


class LayerStack(Recurrence):
    """A row has each layer's memory in turn."""

    def __init__(
        self,
        embedding: Floats,
        layers: Sequence[Layer],
        output: tuple[Floats, Floats],
        initial: Floats,
        opening: Floats | None,
    ) -> None:
        """`embedding` has a row for each token. `opening` is an input that comes before any."""
        self.embedding, self.layers, (self.output, self.output_bias) = embedding, layers, output
        sizes = [0, *itertools.accumulate(layer.memory_size for layer in layers)]
        self._parts = [slice(*span) for span in itertools.pairwise(sizes)]
        self.top = slice(sizes[-2], sizes[-2] + layers[-1].outputs)
        self.first = initial[None] if opening is None else self.feed(initial[None], opening[None])
        self.units, self.lines_at_once = initial.size, lines_at_once(len(embedding))

    def advance(self, rows: Rows, tokens: Ids) -> Rows:
        return self.feed(rows, self.embedding[tokens])

    def log_probabilities(self, rows: Rows) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            logits: Floats = rows[:, self.top] @ self.output + self.output_bias
            logits -= logits.max(axis=1, keepdims=True)
        totals = np.exp(logits).sum(axis=1, keepdims=True)
        if np.isnan(totals).any():
            raise NetworkError(
                "On some string the network's values grow beyond float64; make its recurrent "
                "weights smaller."
            )
        logits -= np.log(totals)
        return logits

    def feed(self, rows: Rows, inputs: Floats) -> Rows:
        following = np.empty_like(rows)
        with np.errstate(over="ignore", invalid="ignore"):  # `log_probabilities` reports it
            for layer, part in zip(self.layers, self._parts, strict=True):
                following[:, part] = memory = layer.advance(inputs, rows[:, part])
                inputs = memory[:, : layer.outputs]
        return following


class RecurrentModel(WrappedModel):
    """Its memory is the bytes of a row of its recurrence."""

    kind = "torch"

    def __init__(self, tokens: Sequence[str], unit: str, recurrence: LayerStack) -> None:
        super().__init__(tokens, unit)
        self._recurrence = recurrence

    def _exact_recurrence(self) -> Recurrence:
        return self._recurrence

    def _first_memory(self) -> Hashable:
        return self._recurrence.first.tobytes()

    def _next_memory(self, memory: bytes, symbol: int) -> Hashable:
        stack = self._recurrence
        return stack.feed(np.frombuffer(memory)[None], stack.embedding[symbol, None]).tobytes()

    def _log_probability(self, memory: bytes, token: int) -> float:
        return float(self._recurrence.log_probabilities(np.frombuffer(memory)[None])[0, token])

    def _probabilities(self, memory: bytes) -> Floats:
        logs = self._recurrence.log_probabilities(np.frombuffer(memory)[None])
        return np.asarray(np.exp(logs[0]))

    def _log_distributions(self, states: Sequence[State]) -> Floats:
        return self._recurrence.log_probabilities(self._rows(states))

    def _advance(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        following = self._recurrence.advance(self._rows(states), np.array(tokens, np.int32))
        return [(self._fingerprint, row.tobytes()) for row in following]

    def _rows(self, states: Sequence[State]) -> Rows:
        memories = b"".join(map(self._memory, states))
        return np.frombuffer(memories).reshape(-1, self._recurrence.units)

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        sentences = with_restarts(ids, stops, self._vocabulary.end)
        scores = self._recurrence.token_logs(ids, sentences) / LN_10
        return scores if per_token else line_totals(scores, stops)

    def _sample_ids(self, count: int, random: np.random.Generator) -> Ids:
        return side_by_side(self, count, random)

    def _guarantees(self) -> Guarantees:
        """Where the outputs are bounded, so are the odds against `</s>`."""
        stack, end = self._recurrence, self._vocabulary.end
        top, output, bias = stack.layers[-1], stack.output, stack.output_bias
        is_possible = np.isfinite(bias)
        if top.cell == "relu" or not is_possible[end]:
            return Guarantees(False, bool(is_possible[end]), bool(is_possible.all()))
        reach = 1 if top.projection is None else abs(top.projection).sum(axis=0)
        reach = np.maximum(reach, abs(stack.first[0, stack.top]))
        gaps = reach @ abs(output - output[:, end, None]) + bias - bias[end]
        with np.errstate(over="ignore"):
            bound = float(np.expm1(np.logaddexp.reduce(gaps)))
        return Guarantees(
            False, True, bool(is_possible.all()), expected_length_at_most=bound, continuous=True
        )

    def _details(self) -> dict[str, Any]:
        *below, top = self._recurrence.layers
        units = top.outputs if top.projection is None else len(top.projection)
        return {"cell": top.cell, "layers": len(below) + 1, "units": units}


def _sigmoid(values: Floats) -> Any:
    return 0.5 + 0.5 * np.tanh(0.5 * values)
