"""The trainable model: a tied embedding, one layer of machines and a two-level softmax."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lutlm.training.machines import Machines
from lutlm.training.softmax import within_class_loss

EMBEDDING_GAIN = 2.0


class Network(nn.Module):
    """Takes the vocabulary's ids. Its own word arrays are sorted by class: see `word_row`."""

    class_sizes: Tensor
    word_class: Tensor
    word_row: Tensor

    def __init__(
        self,
        machines: int,
        word_class: NDArray[np.int64],
        word_counts: NDArray[np.float64],
        end: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.end = end
        order = np.argsort(word_class, kind="stable")
        self.register_buffer("class_sizes", torch.tensor(np.bincount(word_class)), persistent=False)
        self.register_buffer("word_class", torch.tensor(word_class), persistent=False)
        self.register_buffer("word_row", torch.tensor(np.argsort(order)), persistent=False)

        def normal(rows: int, deviation: float) -> nn.Parameter:
            return nn.Parameter(deviation * torch.randn(rows, machines, generator=generator))

        def log_shares(counts: NDArray[Any]) -> nn.Parameter:
            return nn.Parameter(torch.tensor(np.log(counts) - np.log(counts).mean()).float())

        self.embedding = normal(len(word_class), 0.05)
        self.class_embedding = normal(len(self.class_sizes), 0.1)
        self.machines = Machines(machines, generator)
        self.class_weights = normal(len(self.class_sizes), 0.5 / machines**0.5)
        self.class_bias = log_shares(np.bincount(word_class, word_counts))
        self.word_bias = log_shares(word_counts[order])

    def matrices_and_others(self) -> tuple[list[Tensor], list[Tensor]]:
        """The parameters that take weight decay, and those that do not."""
        layer = self.machines
        words: list[Tensor] = [self.embedding, self.class_embedding, self.class_weights]
        others: list[Tensor] = [self.class_bias, self.word_bias, layer.bias, layer.cell]
        return [*words, layer.projection, layer.feedback], others

    def empty_memory(self, streams: int) -> Tensor:
        return self.embedding.new_zeros(2, streams, self.machines.count)

    def forward(
        self, inputs: Tensor, targets: Tensor, memory: Tensor, dropout: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The summed loss in nats over (time, stream) ids, and the memory for the next batch.

        A negative target is padding. `dropout` (2, stream, machine) scales what goes into and
        comes out of the machines, the same at every time.
        """
        embedded = EMBEDDING_GAIN * (
            functional.embedding(self.word_row[inputs], self.embedding)
            + functional.embedding(self.word_class[inputs], self.class_embedding)
        )
        continues = (inputs != self.end).to(embedded.dtype).unsqueeze(-1)
        if dropout is not None:
            embedded = embedded * dropout[0]
        outputs, memory = self.machines(embedded, continues, memory)
        if dropout is not None:
            outputs = outputs * dropout[1]
        return self._loss(outputs.flatten(0, 1), targets.flatten()), memory

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        (real,) = torch.nonzero(targets >= 0, as_tuple=True)
        rows, order = self.word_row[targets[real]].sort(stable=True)
        real = real[order]
        outputs, classes = outputs.index_select(0, real), self.word_class[targets[real]]
        class_logits = functional.linear(outputs, self.class_weights, self.class_bias)
        within = within_class_loss(outputs, self.embedding, self.word_bias, rows, self.class_sizes)
        return functional.cross_entropy(class_logits, classes, reduction="sum") + within
