"""The trainable model: a tied embedding, one layer of machines and a two-level softmax."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lutlm.training.machines import Machines

EMBEDDING_GAIN = 2.0


class Network(nn.Module):
    """Takes the vocabulary's ids. Its own word arrays are sorted by class: see `word_row`."""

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
        self.class_sizes: list[int] = np.bincount(word_class).tolist()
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
            functional.embedding(self.word_row[inputs], self.embedding, sparse=True)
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
        tokens = torch.bincount(classes, minlength=len(self.class_sizes)).tolist()
        within: Tensor = _WithinClassLoss.apply(  # type: ignore[no-untyped-call]
            outputs, self.embedding, self.word_bias, rows, tokens, self.class_sizes
        )
        return functional.cross_entropy(class_logits, classes, reduction="sum") + within


class _WithinClassLoss(torch.autograd.Function):
    """Cross-entropy of each word among its class, for tokens and words both sorted by class.

    The gradient is worked out class by class on the way forward, straight into its place:
    autograd would record several operations for each class and then copy their results together.
    """

    @staticmethod
    def forward(
        context: Any,
        outputs: Tensor,
        weights: Tensor,
        bias: Tensor,
        rows: Tensor,
        class_tokens: list[int],
        class_sizes: list[int],
    ) -> Tensor:
        gradients = [torch.zeros_like(tensor) for tensor in (outputs, weights, bias)]
        to_outputs, to_weights, to_bias = gradients
        log_probs, minus_ones = outputs.new_zeros(len(rows), 1), -outputs.new_ones(len(rows), 1)
        first_token = first_row = 0
        for count, size in zip(class_tokens, class_sizes, strict=True):
            tokens = slice(first_token, first_token + count)
            words = slice(first_row, first_row + size)
            if count and size > 1:
                seen, rivals = outputs[tokens], weights[words]
                targets = rows[tokens, None] - first_row
                scores = torch.addmm(bias[words], seen, rivals.T).log_softmax(1)
                torch.gather(scores, 1, targets, out=log_probs[tokens])
                errors = scores.exp_().scatter_add_(1, targets, minus_ones[tokens])
                torch.mm(errors, rivals, out=to_outputs[tokens])
                torch.mm(errors.T, seen, out=to_weights[words])
                torch.sum(errors, 0, out=to_bias[words])
            first_token, first_row = tokens.stop, words.stop
        context.gradients = gradients
        return -log_probs.sum()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        gradients, context.gradients = context.gradients, None
        return (*(gradient.mul_(scale) for gradient in gradients), None, None, None)
