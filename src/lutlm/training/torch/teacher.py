"""Distillation: what a teacher predicts for a batch, and more text of its own.

The teacher runs compiled, beside the student, which takes its classes. It gives the probabilities
of the classes, and of the words in the true token's class alone.
"""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray

from lutlm.assembly.language_model import AssemblyModel
from lutlm.support import extension
from lutlm.text.id_arrays import RUNS_ON, Ids, as_plain
from lutlm.training.data.batches import PADDING
from lutlm.training.pretrained import classes_of, tree_classes
from lutlm.training.torch.layers.softmax import TeacherTargets
from lutlm.training.wrapped_teacher import DRAW, ROOT, WrappedEngine, WrappedTeacher


class Teacher:
    """It follows the student's streams of text, and writes `drawn` more beside them."""

    def __init__(
        self, model: AssemblyModel | WrappedTeacher, streams: int, drawn: int, carries: bool
    ) -> None:
        self._end, self._nodes = model._vocabulary.end, classes_of(model).astype(np.int32) + 1
        self._engine: extension.core.AssemblyEngine | WrappedEngine
        self._softmax: extension.core.FeedbackEngine | extension.core.TreeClasses | WrappedEngine
        if isinstance(model, WrappedTeacher):
            self._engine = self._softmax = WrappedEngine(model.model, classes_of(model))
        elif isinstance(model._native, extension.core.TreeEngine):
            self._engine, self._softmax = model._native, tree_classes(model)
        else:
            assert isinstance(model._native, extension.core.FeedbackEngine)  # by `Pretrained.open`
            self._engine = self._softmax = model._native
        self._streams, self._carries = streams, carries
        start = np.frombuffer(self._engine.start(), np.uint8)
        # A checkpoint keeps these two.
        self.memories = np.tile(start, (streams + drawn, 1))
        self.last_drawn = np.full(drawn, self._end, np.int32)

    def start_round(self) -> None:
        self.memories[: self._streams] = np.frombuffer(self._engine.start(), np.uint8)

    def teach(
        self, inputs: Ids, targets: Ids, weight: float, seed: int
    ) -> tuple[Ids, Ids, TeacherTargets]:
        """The batch with the drawn streams added, and the teacher's targets for it."""
        asked = np.full((len(targets), len(self.last_drawn)), DRAW, np.int32)
        plain = np.where(targets == PADDING, np.int32(self._end), as_plain(targets, self._end))
        runs_on = np.hstack([targets == RUNS_ON, np.full(asked.shape, self._carries)])
        tokens, memories = self._engine.follow(
            self.memories, np.hstack([plain, asked]).ravel(), runs_on.ravel().view(np.uint8), seed
        )
        tokens, memories = tokens.reshape(runs_on.shape), memories.reshape(-1, *self.memories.shape)
        self.memories[:] = memories[-1]

        drawn = np.where(runs_on & (tokens == self._end), np.int32(RUNS_ON), tokens)
        drawn = np.vstack([self.last_drawn, drawn[:, self._streams :]])
        self.last_drawn[:] = drawn[-1]
        inputs, targets = np.hstack([inputs, drawn[:-1]]), np.hstack([targets, drawn[1:]])
        real = np.flatnonzero(targets != PADDING)
        words = tokens.ravel()[real]
        order = np.lexsort((words, self._nodes[words]))
        rows, nodes = real[order].astype(np.int32), self._nodes[words[order]]
        classes = self._probabilities(memories, rows, np.full_like(nodes, ROOT)).view(len(real), -1)
        return (
            inputs,
            targets,
            TeacherTargets(weight, classes, self._probabilities(memories, rows, nodes)),
        )

    def _probabilities(self, memories: NDArray[np.uint8], rows: Ids, nodes: Ids) -> torch.Tensor:
        return torch.from_numpy(self._softmax.probabilities(memories, rows, nodes))
