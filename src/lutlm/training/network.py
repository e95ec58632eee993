"""The trainable model: word features, one layer of machines and a two-level softmax."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lutlm.training.machines import Machines
from lutlm.training.recipe import Recipe
from lutlm.training.softmax import within_class_loss

SHORTCUT_STEPS = 16  # of a compiled int8, in one nat
_EMBEDDING_GAIN = 2.0

# Gives a random mask with the shape of a tensor, for a dropout rate.
Dropout: TypeAlias = Callable[[Tensor, float], Tensor]


class Network(nn.Module):
    """Takes the vocabulary's ids. Its own word arrays are sorted by class: see `word_row`."""

    class_sizes: Tensor
    word_class: Tensor
    word_row: Tensor

    def __init__(
        self,
        recipe: Recipe,
        word_class: NDArray[np.int64],
        word_counts: NDArray[np.float64],
        end: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.recipe, self.end = recipe, end
        order, sizes = np.argsort(word_class, kind="stable"), np.bincount(word_class)
        buffers = {"class_sizes": sizes, "word_class": word_class, "word_row": np.argsort(order)}
        for name, array in buffers.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

        width = recipe.machines

        def normal(rows: int, deviation: float, columns: int = width) -> nn.Parameter:
            return nn.Parameter(deviation * torch.randn(rows, columns, generator=generator))

        def log_shares(counts: NDArray[Any]) -> nn.Parameter:
            return nn.Parameter(torch.tensor(np.log(counts) - np.log(counts).mean()).float())

        self.embedding = normal(len(word_class), 0.05)
        self.class_embedding = normal(len(sizes), 0.1)
        self.widen = normal(2 * width, width**-0.5)
        self.narrow = normal(width, 0.0, 2 * width)
        self.machines = Machines(width, recipe.gate_feedback, generator)
        self.class_weights = normal(len(sizes), 0.5 * width**-0.5)
        self.shortcut = normal(len(sizes), 0.0)
        self.class_bias = log_shares(np.bincount(word_class, word_counts))
        self.word_bias = log_shares(word_counts[order])

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For the optimiser, each with its weight decay."""
        layer = self.machines
        matrices = [self.embedding, self.class_embedding, self.widen, self.narrow, self.shortcut]
        matrices += [layer.projection, layer.feedback, self.class_weights]
        others = [self.class_bias, self.word_bias, layer.bias, layer.cell]
        return [
            {"params": matrices, "weight_decay": self.recipe.weight_decay},
            {"params": others, "weight_decay": 0.0},
        ]

    def pruned_matrices(self) -> dict[str, tuple[Tensor, float]]:
        """Each with its final density."""
        return {
            "feedback": (self.machines.feedback, self.recipe.feedback_density),
            "class_weights": (self.class_weights, self.recipe.class_density),
        }

    def empty_memory(self, streams: int) -> Tensor:
        return self.embedding.new_zeros(streams, self.machines.count)

    def features(self, words: Tensor, dropout: Dropout | None = None) -> Tensor:
        """Whatever depends on the word alone is tabulated, so this layer is free when scoring."""
        embedded = _EMBEDDING_GAIN * (
            functional.embedding(self.word_row[words], self.embedding, sparse=True)
            + functional.embedding(self.word_class[words], self.class_embedding)
        )
        if dropout:
            embedded = embedded * dropout(embedded, self.recipe.input_dropout)
        return embedded + torch.relu(embedded @ self.widen.T) @ self.narrow.T

    def forward(
        self, inputs: Tensor, targets: Tensor, memory: Tensor, dropout: Dropout | None = None
    ) -> tuple[Tensor, Tensor]:
        """The summed loss in nats over (time, stream) ids, and the memory for the next batch.

        A negative target is padding.
        """
        # Once for each distinct word, which is about a third of a batch's tokens.
        words, word_at = inputs.flatten().unique(return_inverse=True)
        features = self.features(words, dropout)
        sums = self.machines.sums(features).index_select(0, word_at).unflatten(0, inputs.shape)
        continues = (inputs != self.end).to(sums.dtype).unsqueeze(-1)
        outputs = self.machines(sums, continues, memory)
        memory = outputs[-1].detach().clone()
        if dropout:
            outputs = outputs * dropout(outputs[0], self.recipe.output_dropout)

        targets = targets.flatten()
        (real,) = torch.nonzero(targets >= 0, as_tuple=True)
        rows, order = self.word_row[targets[real]].sort(stable=True)
        real = real[order]
        outputs = outputs.flatten(0, 1).index_select(0, real)
        limit = 127 / SHORTCUT_STEPS
        from_word = (features @ self.shortcut.T).clamp(-limit, limit) + self.class_bias
        logits = from_word.index_select(0, word_at[real]).addmm(outputs, self.class_weights.T)
        loss = functional.cross_entropy(logits, self.word_class[targets[real]], reduction="sum")
        read = slice(self.recipe.word_columns)
        within = outputs[:, read].contiguous(), self.embedding[:, read].contiguous(), self.word_bias
        return loss + within_class_loss(*within, rows, self.class_sizes), memory
