"""A wrapped model as a teacher. It has neither classes nor an engine, so it gets both here."""

from __future__ import annotations

import hashlib

import numpy as np
from numpy.typing import NDArray

from lutlm.core import container
from lutlm.core.hooks import State
from lutlm.core.model import LanguageModel
from lutlm.support.arrays import Floats, to_utf8
from lutlm.text.id_arrays import Ids
from lutlm.text.tokenizing.tokenizers import UNKNOWN

DRAW = -1  # asks a teacher for a token of its own
ROOT = 0  # of the student's softmax. A class is the node after its number.
_SAMPLED_TOKENS = 200


class WrappedTeacher:
    """Its vocabulary gains the `<unk>` that a student needs."""

    def __init__(self, model: LanguageModel) -> None:
        self.model = model
        self._vocabulary = model._vocabulary.extended([UNKNOWN] * (UNKNOWN not in model.vocabulary))
        self._counts = np.zeros(len(self._vocabulary.tokens))
        random, state = np.random.default_rng(0), model.start()
        for _ in range(_SAMPLED_TOKENS):
            prediction = model.distribution(state)
            self._counts[: len(prediction)] += prediction
            token = model._draw(state, 1, random)
            state = (
                model.start() if token is None else model.step(state, model.vocabulary[token])[1]
            )
        # By what it predicts, so that a checkpoint knows it in another process.
        described = [*to_utf8(model.vocabulary), self._counts.round(4).tobytes()]
        digest = hashlib.sha256(b"\xff".join(described)).digest()
        self._fingerprint = digest[: container.FINGERPRINT_BYTES]

    def classes(self, count: int) -> NDArray[np.int64]:
        """Up to so many, by frequency. The likelier a token, the smaller its class."""
        if count == len(self._counts):
            return np.arange(count)
        order = np.argsort(-self._counts, kind="stable")
        roots = np.sqrt(self._counts[order] / _SAMPLED_TOKENS + 1 / len(order))
        bands = ((roots.cumsum() - roots) / roots.sum() * count).astype(np.int64)
        return np.unique(bands, return_inverse=True)[1][order.argsort()]


class WrappedEngine:
    """What `Teacher` asks of a native engine.

    The states stay here, and a memory says only whether its stream starts afresh. After a token
    that the model forbids, or on resuming, a stream has no state until its sentence ends, and its
    targets are the true tokens.
    """

    def __init__(self, model: LanguageModel, word_class: NDArray[np.int64]) -> None:
        self._model, self._states = model, dict[int, State]()
        self._by_class = word_class.argsort(kind="stable")
        self._bounds = np.append(0, np.bincount(word_class).cumsum())
        self._predictions = np.zeros((0, len(word_class)), np.float32)

    def start(self) -> bytes:
        return b"\x01"

    def follow(
        self, memories: NDArray[np.uint8], asked: Ids, runs_on: NDArray[np.uint8], seed: int
    ) -> tuple[Ids, NDArray[np.uint8]]:
        """Step every stream through its tokens, and keep the predictions for `probabilities`."""
        tokens, random = asked.reshape(-1, len(memories)).copy(), np.random.default_rng(seed)
        self._states |= dict.fromkeys(np.flatnonzero(memories).tolist(), self._model.start())
        predictions = np.zeros((*tokens.shape, len(self._by_class)), np.float32)
        for now, predicted in zip(tokens, predictions, strict=True):
            predicted[:] = self._step(now, random)[:, self._by_class]
        self._predictions = predictions.reshape(tokens.size, -1)
        return tokens.ravel(), np.zeros(memories.size, np.uint8)

    def probabilities(
        self, memories: NDArray[np.uint8], rows: Ids, nodes: Ids
    ) -> NDArray[np.float32]:
        """For each row, the probabilities of the classes, or else of the words in one class."""
        if (nodes == ROOT).all():
            return np.add.reduceat(self._predictions[rows], self._bounds[:-1], axis=1).ravel()
        parts = []
        for node in np.unique(nodes):  # they ascend
            words = self._predictions[
                rows[nodes == node], slice(*self._bounds[node - 1 : node + 1])
            ]
            totals = words.sum(axis=1, keepdims=True)
            parts.append((words / np.maximum(totals, np.finfo(np.float32).tiny)).ravel())
        return np.concatenate(parts)

    def _step(self, tokens: Ids, random: np.random.Generator) -> Floats:
        """Each stream's prediction. The tokens that are to be drawn are filled in."""
        model, states, end = self._model, self._states, self._model._vocabulary.end
        predicted, live = np.zeros((len(tokens), len(self._by_class))), sorted(states)
        if live:
            logs = model._log_distributions([states[stream] for stream in live])
            predicted[live, : len(model.vocabulary)] = np.exp(logs)
        drawing = np.flatnonzero(tokens == DRAW)
        sums = predicted[drawing].cumsum(axis=1)
        drawn = (sums <= random.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1)
        tokens[drawing] = np.where(sums[:, -1] > 0, drawn, end)

        is_lost = predicted[np.arange(len(tokens)), tokens] == 0
        predicted[is_lost] = 0
        predicted[is_lost, tokens[is_lost]] = 1
        going = np.flatnonzero(~is_lost & (tokens != end)).tolist()
        following = model._advance([states[n] for n in going], tokens[going].tolist())
        self._states = dict(zip(going, following, strict=True))
        self._states |= dict.fromkeys(np.flatnonzero(tokens == end).tolist(), model.start())
        return predicted
