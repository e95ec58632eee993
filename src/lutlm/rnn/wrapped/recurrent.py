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
from lutlm.rnn.wrapped.language_model import WrappedModel
from lutlm.support.arrays import LN_10, Floats
from lutlm.text.corpus import Ids, Stops
from lutlm.text.vocabulary import OUTSIDE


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


class RecurrentModel(WrappedModel):
    """Its memory is the bytes of each layer's memory in turn."""

    kind = "torch"

    def __init__(
        self,
        tokens: Sequence[str],
        unit: str,
        embedding: Floats,
        layers: Sequence[Layer],
        output: tuple[Floats, Floats],
        initial: Floats,
        opening: Floats | None,
    ) -> None:
        """`embedding` has a row for each token. `opening` is an input that comes before any."""
        super().__init__(tokens, unit)
        self._embedding, self._layers, (self._output, self._bias) = embedding, layers, output
        sizes = [0, *itertools.accumulate(layer.memory_size for layer in layers)]
        self._parts = [slice(*span) for span in itertools.pairwise(sizes)]
        self._top = slice(sizes[-2], sizes[-2] + layers[-1].outputs)
        self._start = initial[None]
        if opening is not None:
            self._start = self._recur(self._start, opening[None])

    def _recur(self, memories: Floats, inputs: Floats) -> Floats:
        following = np.empty_like(memories)
        with np.errstate(over="ignore", invalid="ignore"):  # `_logs` reports it
            for layer, part in zip(self._layers, self._parts, strict=True):
                following[:, part] = memory = layer.advance(inputs, memories[:, part])
                inputs = memory[:, : layer.outputs]
        return following

    def _logs(self, memories: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            logits: Floats = memories[:, self._top] @ self._output + self._bias
            logits -= logits.max(axis=1, keepdims=True)
        totals = np.exp(logits).sum(axis=1, keepdims=True)
        if np.isnan(totals).any():
            raise NetworkError(
                "On some string the network's values grow beyond float64; make its recurrent "
                "weights smaller."
            )
        logits -= np.log(totals)
        return logits

    def _first_memory(self) -> Hashable:
        return self._start.tobytes()

    def _next_memory(self, memory: bytes, symbol: int) -> Hashable:
        return self._recur(np.frombuffer(memory)[None], self._embedding[symbol, None]).tobytes()

    def _log_probability(self, memory: bytes, token: int) -> float:
        return float(self._logs(np.frombuffer(memory)[None])[0, token])

    def _probabilities(self, memory: bytes) -> Floats:
        return np.asarray(np.exp(self._logs(np.frombuffer(memory)[None])[0]))

    def _log_distributions(self, states: Sequence[State]) -> Floats:
        return self._logs(self._stacked(states))

    def _advance(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        following = self._recur(self._stacked(states), self._embedding[list(tokens)])
        return [(self._fingerprint, memory.tobytes()) for memory in following]

    def _stacked(self, states: Sequence[State]) -> Floats:
        return np.frombuffer(b"".join(map(self._memory, states))).reshape(-1, self._start.size)

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        """Lines of like length go side by side, and each leaves when it ends or is impossible."""
        scores, lengths = np.full(len(ids), -np.inf), np.diff(stops, prepend=0)
        order = lengths.argsort(kind="stable")
        size = lines_at_once(len(self.vocabulary))
        for first in range(0, len(order), size):
            ends = stops[order[first : first + size]]
            places = ends - lengths[order[first : first + size]]
            memories = self._start.repeat(len(places), axis=0)
            while len(places):
                tokens = ids[places]
                logs = self._logs(memories)[np.arange(len(places)), tokens]
                logs[tokens == OUTSIDE] = -np.inf
                scores[places] = logs
                restarts = tokens == self._vocabulary.end  # a line may have `</s>` within it
                memories = self._recur(memories, self._embedding[tokens])
                memories[restarts] = self._start
                going = (places + 1 < ends) & (restarts | (logs > -np.inf))
                places, ends, memories = places[going] + 1, ends[going], memories[going]
        scores /= LN_10
        return scores if per_token else line_totals(scores, stops)

    def _sample_ids(self, count: int, random: np.random.Generator) -> Ids:
        return side_by_side(self, count, random)

    def _guarantees(self) -> Guarantees:
        """Where the outputs are bounded, so are the odds against `</s>`."""
        top, end = self._layers[-1], self._vocabulary.end
        is_possible = np.isfinite(self._bias)
        if top.cell == "relu" or not is_possible[end]:
            return Guarantees(False, bool(is_possible[end]), bool(is_possible.all()))
        reach = 1 if top.projection is None else abs(top.projection).sum(axis=0)
        reach = np.maximum(reach, abs(self._start[0, self._top]))
        gaps = reach @ abs(self._output - self._output[:, end, None]) + self._bias - self._bias[end]
        with np.errstate(over="ignore"):
            bound = float(np.expm1(np.logaddexp.reduce(gaps)))
        return Guarantees(
            False, True, bool(is_possible.all()), expected_length_at_most=bound, continuous=True
        )

    def _details(self) -> dict[str, Any]:
        top = self._layers[-1]
        units = top.outputs if top.projection is None else len(top.projection)
        return {"cell": top.cell, "layers": len(self._layers), "units": units}


def _sigmoid(values: Floats) -> Any:
    return 0.5 + 0.5 * np.tanh(0.5 * values)
