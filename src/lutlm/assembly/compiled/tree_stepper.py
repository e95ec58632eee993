"""The NumPy stepper for the default model's stages. The kernels must give the same bits."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import TreeProgram
from lutlm.assembly.compiled.stages import CODES
from lutlm.assembly.compiled.tree_stages import (
    CONTEXT_BYTES,
    MIDDLE_STATE,
    SCORE_UNIT,
    blended,
    outputs_of,
)
from lutlm.support.arrays import highest


class TreeStepper:
    """A memory is the machines' cells, and then the context's number."""

    def __init__(self, program: TreeProgram, end: int, carries_state: bool = False) -> None:
        self._context, self._blend, self._tree = program.context, program.blend, program.decoder
        self._restarts_after = None if carries_state else end
        self._weights = self._tree.weights(np.arange(len(self._tree.children)))
        cells = bytes([CODES * MIDDLE_STATE] * self._weights.shape[1])
        self._start = self._advance(cells + end.to_bytes(CONTEXT_BYTES, "little"), end)

    def start(self) -> bytes:
        return self._start

    def step(self, memory: bytes, token: int) -> tuple[float, bytes]:
        nodes, sides = np.divmod(self._tree.path(token), 2)
        score = self._scores(memory, nodes)[np.arange(len(nodes)), sides].sum()
        following = self._start if token == self._restarts_after else self._advance(memory, token)
        return int(score) * SCORE_UNIT, following

    def distribution(self, memory: bytes) -> NDArray[np.float64]:
        reached = np.zeros(2 * self._tree.tokens)  # indexed by a child
        for nodes in self._tree.levels:
            reached[self._tree.children[nodes]] = reached[nodes, None] + self._scores(memory, nodes)
        return np.asarray(10 ** (SCORE_UNIT * reached[~np.arange(self._tree.tokens)]))

    def draw(self, memory: bytes, uniform: float) -> int:
        """The token at which the probabilities, in the order of the leaves, pass `uniform`."""
        node = 0
        while True:
            probabilities = 10 ** (SCORE_UNIT * self._scores(memory, np.array([node]))[0])
            side = int(uniform >= probabilities[0])
            uniform = (uniform - side * probabilities[0]) / probabilities[side]
            if (node := int(self._tree.children[node, side])) < 0:
                return ~node

    def top(self, memory: bytes, count: int) -> list[tuple[int, float]]:
        probabilities = self.distribution(memory)
        likeliest = highest(probabilities, count)
        return list(zip(likeliest.tolist(), probabilities[likeliest].tolist(), strict=True))

    def _scores(self, memory: bytes, nodes: NDArray[Any]) -> NDArray[np.int64]:
        outputs = outputs_of(np.frombuffer(memory[:-CONTEXT_BYTES], np.uint8))
        return self._tree.scores(nodes, self._weights[nodes] @ outputs)

    def _advance(self, memory: bytes, token: int) -> bytes:
        context = int.from_bytes(memory[-CONTEXT_BYTES:], "little")
        context = int(self._context.following(np.int64(context), token))
        values, keeps, gates = self._blend.codes(self._blend.context_rows[context])
        states = blended(np.frombuffer(memory[:-CONTEXT_BYTES], np.uint8) // CODES, values, keeps)
        return bytes(CODES * states + gates) + context.to_bytes(CONTEXT_BYTES, "little")
