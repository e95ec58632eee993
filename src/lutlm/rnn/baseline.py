"""`Baseline`: a trained Elman or GRU network in floats, to measure assemblies against."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logsumexp

from lutlm import container
from lutlm.guarantees import Guarantees
from lutlm.model import State
from lutlm.text.corpus import Ids, Stops
from lutlm.text.lexicon import Lexicon
from lutlm.text.sources import as_text
from lutlm.text.tokenizers import BEGIN
from lutlm.trained_model import TrainedModel

Singles = NDArray[np.float32]

_LINES_AT_ONCE = 512
_TOKEN_BYTES = 4


class BaselineWeights(NamedTuple):
    word_class: NDArray[np.int32]  # (tokens,)
    features: Singles  # (tokens, features)
    projection: Singles  # (sums, features); a GRU's are for its reset, keep and new state
    feedback: Singles  # (sums, units)
    bias: Singles  # (sums,)
    class_weights: Singles  # (classes, units)
    class_biases: Singles  # (tokens, classes), by the token just read
    word_weights: Singles  # (tokens, up to units)
    word_biases: Singles  # (tokens,)

    def check(self, tokens: int) -> None:
        (sums, features), (classes, units) = self.projection.shape, self.class_weights.shape
        shapes = [(tokens,), (tokens, features), (sums, features), (sums, units), (sums,)]
        shapes += [(classes, units), (tokens, classes), self.word_weights[:, :units].shape]
        for name, array, shape in zip(self._fields, self, [*shapes, (tokens,)], strict=True):
            dtype = np.int32 if name == "word_class" else np.float32
            if array.shape != shape or array.dtype != dtype or not (np.abs(array) <= 1e9).all():
                raise ValueError(f"{name} has the wrong shape or type, or is out of range")
        every_class = np.array_equal(np.unique(self.word_class), np.arange(classes))
        if sums not in (units, 3 * units) or len(self.word_weights) != tokens or not every_class:
            raise ValueError("the weights do not fit each other")


class Baseline(TrainedModel):
    """Its memory is the last token and the hidden vector."""

    kind = "baseline"

    def __init__(
        self,
        weights: BaselineWeights,
        lexicon: Lexicon,
        training: Mapping[str, Any] | None = None,
        carries_state: bool = False,
    ) -> None:
        weights.check(len(lexicon.tokens))
        if lexicon.unknown < 0:
            raise ValueError("the vocabulary has no unknown token")
        self._weights = weights
        super().__init__(lexicon, training, carries_state)
        self._restarts_after = -1 if carries_state else lexicon.end
        self._units = weights.feedback.shape[1]
        self._is_gru = len(weights.feedback) > self._units
        by_class = np.argsort(weights.word_class, kind="stable")
        self._members = np.split(by_class, np.cumsum(np.bincount(weights.word_class))[:-1])
        self._word_weights = [weights.word_weights[words].T for words in self._members]
        self._start = self._after(np.zeros((1, self._units), np.float32), lexicon.end)

    def step(self, state: State, token: str) -> tuple[float, State]:
        hidden, last = self._unpack(state)
        if (token := as_text(token)) == BEGIN:
            return 0.0, state
        number = self._lexicon.ids.get(token, self._lexicon.unknown)
        log10_prob = float(self._log_probs(hidden, last, np.array([number]))[0]) / math.log(10)
        following = self._start if number == self._restarts_after else self._after(hidden, number)
        return log10_prob, following

    def distribution(self, state: State) -> NDArray[np.float64]:
        (hidden, last), logs = self._unpack(state), np.empty(len(self.vocabulary))
        for number, above in enumerate(self._class_logs(hidden, last)[0]):
            logs[self._members[number]] = above + self._word_logs(hidden, number)[0]
        return np.exp(logs)

    def _score_tokens(self, ids: Ids, stops: Stops) -> NDArray[np.float64]:
        lengths, scores = np.diff(stops, prepend=0), np.zeros(len(ids))
        by_length = np.argsort(lengths, kind="stable")
        for lines in np.array_split(by_length, 1 + len(stops) // _LINES_AT_ONCE):
            hidden, last = self._unpack(self._start)
            hidden, last = hidden.repeat(len(lines), 0), last.repeat(len(lines))
            for time in range(lengths[lines].max(initial=0)):
                places = stops[lines] - lengths[lines] + time
                tokens = ids[places]
                scores[places] = self._log_probs(hidden, last, tokens)
                going = lengths[lines] > time + 1
                lines, last = lines[going], tokens[going]
                hidden = self._advance(
                    hidden[going] * (last != self._restarts_after)[:, None], last
                )
        return scores / math.log(10)

    def _advance(self, hidden: Singles, tokens: NDArray[Any]) -> Any:
        weights = self._weights
        sums = weights.features[tokens] @ weights.projection.T + weights.bias
        fed = hidden @ weights.feedback.T
        if not self._is_gru:
            return np.tanh(sums + fed)
        gated = 2 * self._units
        reset, keep = np.split(expit(sums[:, :gated] + fed[:, :gated]), 2, 1)
        new = np.tanh(sums[:, gated:] + reset * fed[:, gated:])
        return new + keep * (hidden - new)

    def _log_probs(self, hidden: Singles, last: NDArray[Any], tokens: NDArray[Any]) -> Any:
        classes = self._weights.word_class[tokens]
        logs = self._class_logs(hidden, last)[np.arange(len(tokens)), classes]
        for number in np.unique(classes):
            rows = np.flatnonzero(classes == number)
            places = self._members[number].searchsorted(tokens[rows])
            logs[rows] += self._word_logs(hidden[rows], number)[np.arange(len(rows)), places]
        return logs

    def _class_logs(self, hidden: Singles, last: NDArray[Any]) -> Any:
        logits = hidden @ self._weights.class_weights.T + self._weights.class_biases[last]
        return log_softmax(logits.astype(np.float64), 1)

    def _word_logs(self, hidden: Singles, number: int) -> Any:
        weights, biases = self._word_weights[number], self._weights.word_biases
        logits = hidden[:, : len(weights)] @ weights + biases[self._members[number]]
        return log_softmax(logits.astype(np.float64), 1)

    def _after(self, hidden: Singles, token: int) -> bytes:
        last = np.array([token], np.int32)
        return self._fingerprint + last.tobytes() + bytes(self._advance(hidden, last).data)

    def _unpack(self, state: State) -> tuple[Singles, NDArray[np.int32]]:
        memory = self._memory(state)
        hidden = np.frombuffer(memory, np.float32, offset=_TOKEN_BYTES)
        return hidden[None], np.frombuffer(memory, np.int32, 1)

    def _guarantees(self) -> Guarantees:
        """Every unit stays within ±1, so the bound of `assembly/tightness.py` holds here too."""
        weights, end = self._weights, self._lexicon.end
        own, rivals = weights.word_class[end], self._members[weights.word_class[end]]
        class_gaps = abs(weights.class_weights - weights.class_weights[own]).sum(1, np.float64)
        class_gaps += (weights.class_biases - weights.class_biases[:, own, None]).max(0)
        word_gaps = abs(weights.word_weights[rivals] - weights.word_weights[end]).sum(1, np.float64)
        word_gaps += weights.word_biases[rivals] - weights.word_biases[end]
        with np.errstate(over="ignore"):
            bound = float(np.expm1(logsumexp(class_gaps) + logsumexp(word_gaps)))
        return Guarantees(False, True, True, expected_length_at_most=bound)

    def _details(self) -> dict[str, Any]:
        return {
            "cell": "gru" if self._is_gru else "elman",
            "units": self._units,
            "classes": len(self._members),
            "training": self._training_facts(),
        }

    def _contents_with(self, training: Mapping[str, Any]) -> container.Contents:
        arrays = self._weights._asdict() | self._lexicon.to_arrays()
        return container.Contents(
            self.kind, self._description(training), arrays, version=self._lexicon.format_version
        )

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> Baseline:
        description, arrays = contents.description, contents.arrays
        weights = BaselineWeights(*(arrays[name] for name in BaselineWeights._fields))
        lexicon = Lexicon.from_arrays(description["unit"], arrays)
        return cls(
            weights, lexicon, description["training"], bool(description.get("carries_state"))
        )
