"""`Baseline`: a trained Elman or GRU network in floats, to measure assemblies against."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logsumexp

from lutlm.core import container
from lutlm.core.guarantees import Guarantees
from lutlm.core.hooks import State
from lutlm.rnn.recurrence import BatchedModel, Recurrence, Rows
from lutlm.support.arrays import Floats
from lutlm.text.id_arrays import Ids
from lutlm.text.vocabulary import Vocabulary

Singles = NDArray[np.float32]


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


class BaselineRecurrence(Recurrence):
    """A row is the hidden vector, and then the number of the last token."""

    def __init__(self, weights: BaselineWeights, end: int) -> None:
        self._weights, self.units = weights, weights.feedback.shape[1]
        self.is_gru = len(weights.feedback) > self.units
        by_class = np.argsort(weights.word_class, kind="stable")
        self.members = np.split(by_class, np.cumsum(np.bincount(weights.word_class))[:-1])
        self._word_weights = [weights.word_weights[words].T for words in self.members]
        self.first = self.advance(
            np.zeros((1, self.units + 1), weights.bias.dtype), np.array([end])
        )

    def advance(self, rows: Rows, tokens: Ids) -> Rows:
        weights, hidden, following = self._weights, rows[:, :-1], np.empty_like(rows)
        sums = weights.features[tokens] @ weights.projection.T + weights.bias
        fed = hidden @ weights.feedback.T
        if self.is_gru:
            gated = 2 * self.units
            reset, keep = np.split(expit(sums[:, :gated] + fed[:, :gated]), 2, 1)
            new = np.tanh(sums[:, gated:] + reset * fed[:, gated:])
            following[:, :-1] = new + keep * (hidden - new)
        else:
            following[:, :-1] = np.tanh(sums + fed)
        following[:, -1] = tokens
        return following

    def log_probabilities(self, rows: Rows) -> Floats:
        logs = np.empty((len(rows), len(self._weights.word_class)))
        for number, above in enumerate(self._class_logs(rows).T):
            logs[:, self.members[number]] = above[:, None] + self._word_logs(rows, number)
        return logs

    def chosen_logs(self, rows: Rows, tokens: Ids) -> Floats:
        classes = self._weights.word_class[tokens]
        logs: Floats = self._class_logs(rows)[np.arange(len(tokens)), classes]
        for number in np.unique(classes):
            some = np.flatnonzero(classes == number)
            places = self.members[number].searchsorted(tokens[some])
            logs[some] += self._word_logs(rows[some], number)[np.arange(len(some)), places]
        return logs

    def _class_logs(self, rows: Rows) -> Any:
        weights, last = self._weights, rows[:, -1].astype(np.int64)
        logits = rows[:, :-1] @ weights.class_weights.T + weights.class_biases[last]
        return log_softmax(logits.astype(np.float64), 1)

    def _word_logs(self, rows: Rows, number: int) -> Any:
        weights, biases = self._word_weights[number], self._weights.word_biases
        logits = rows[:, : len(weights)] @ weights + biases[self.members[number]]
        return log_softmax(logits.astype(np.float64), 1)


class Baseline(BatchedModel):
    _recurrence: BaselineRecurrence

    kind = "baseline"

    def __init__(
        self,
        weights: BaselineWeights,
        vocabulary: Vocabulary,
        training: Mapping[str, Any] | None = None,
        carries_state: bool = False,
    ) -> None:
        weights.check(len(vocabulary.tokens))
        if vocabulary.unknown < 0:
            raise ValueError("the vocabulary has no unknown token")
        self._weights = weights
        super().__init__(vocabulary, training, carries_state)
        self._run_by(BaselineRecurrence(weights, vocabulary.end))

    def _state_of(self, row: Rows) -> bytes:
        """Released states, which may have been pickled, start with the last token as an int32."""
        last = np.nan_to_num(row.ravel()[-1:], nan=-1).astype(np.int32)
        return self._fingerprint + last.tobytes() + row.ravel()[:-1].tobytes()

    def _rows(self, states: Sequence[State]) -> Rows:
        stored = super()._rows(states)
        return np.hstack([stored[:, 1:], stored[:, :1].view(np.int32).astype(stored.dtype)])

    def _exact_recurrence(self) -> Recurrence:
        """In float64, where the size of a batch is too slight a thing to change a rounding."""
        classes, *others = self._weights
        doubles: list[Any] = [array.astype(np.float64) for array in others]
        return BaselineRecurrence(BaselineWeights(classes, *doubles), self._vocabulary.end)

    def _guarantees(self) -> Guarantees:
        """Every unit stays within ±1, so the bound of `expected_length_bound` holds here too."""
        weights, end = self._weights, self._vocabulary.end
        rivals = self._recurrence.members[own := weights.word_class[end]]
        class_gaps = abs(weights.class_weights - weights.class_weights[own]).sum(1, np.float64)
        class_gaps += (weights.class_biases - weights.class_biases[:, own, None]).max(0)
        word_gaps = abs(weights.word_weights[rivals] - weights.word_weights[end]).sum(1, np.float64)
        word_gaps += weights.word_biases[rivals] - weights.word_biases[end]
        with np.errstate(over="ignore"):
            bound = float(np.expm1(logsumexp(class_gaps) + logsumexp(word_gaps)))
        return Guarantees(False, True, True, expected_length_at_most=bound, continuous=True)

    def _details(self) -> dict[str, Any]:
        return {
            "cell": "gru" if self._recurrence.is_gru else "elman",
            "units": self._recurrence.units,
            "classes": len(self._recurrence.members),
            "training": self._training_facts(),
        }

    def _contents_with(self, training: Mapping[str, Any]) -> container.Contents:
        """The arrays are the fields of `BaselineWeights`.

        The description has `training` and perhaps `carries_state`, as an assembly's has.
        """
        arrays = self._weights._asdict() | self._vocabulary.to_arrays()
        return container.Contents(
            self.kind, self._description(training), arrays, version=self._vocabulary.format_version
        )

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> Baseline:
        description, arrays = contents.description, contents.arrays
        weights = BaselineWeights(*(arrays[name] for name in BaselineWeights._fields))
        vocabulary = Vocabulary.from_arrays(description["unit"], arrays)
        return cls(
            weights, vocabulary, description["training"], bool(description.get("carries_state"))
        )
