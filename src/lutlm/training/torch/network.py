"""The trainable model: word features, layers of machines and a two-level softmax."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lutlm.text.id_arrays import RUNS_ON
from lutlm.training.config.recipe import NetworkConfig
from lutlm.training.data.batches import PADDING
from lutlm.training.torch.layers.cells import Recurrent
from lutlm.training.torch.layers.machines import Machines
from lutlm.training.torch.layers.output_gate import OUTPUT_GAIN, OutputGate
from lutlm.training.torch.layers.products import product, with_rows
from lutlm.training.torch.layers.quantisers import Quantiser
from lutlm.training.torch.layers.softmax import TeacherTargets, within_class_loss
from lutlm.training.torch.layers.sparsifiers import PrunedMatrix, Sparsifier
from lutlm.training.torch.layers.step import Step

SHORTCUT_STEPS = 16  # of a compiled int8, in one nat
EMBEDDING_GAIN = 2.0
_HIGHEST_NIBBLE = 7
_NOT_DECAYED = ("bias", "cell", "points", "precision", "logits")


class Network(nn.Module):
    """Takes the vocabulary's ids. Its own word arrays are sorted by class: see `word_row`."""

    class_sizes: Tensor
    word_class: Tensor
    word_row: Tensor

    def __init__(
        self,
        config: NetworkConfig,
        word_class: NDArray[np.int64],
        word_counts: NDArray[np.float64],
        end: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.config, self.end = config, end
        encoder, decoder = config.encoder, config.decoder
        order, sizes = np.argsort(word_class, kind="stable"), np.bincount(word_class)
        buffers = {"class_sizes": sizes, "word_class": word_class, "word_row": np.argsort(order)}
        for name, array in buffers.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

        features, width = config.features, encoder.width

        def normal(rows: int, deviation: float, columns: int = features) -> nn.Parameter:
            return nn.Parameter(deviation * torch.randn(rows, columns, generator=generator))

        def log_frequencies(counts: NDArray[Any]) -> nn.Parameter:
            return nn.Parameter(torch.tensor(np.log(counts) - np.log(counts).mean()).float())

        self.embedding = normal(len(word_class), 0.05)
        self.class_embedding = normal(len(sizes), 0.1)
        self.widen = normal(2 * features, features**-0.5)
        self.narrow = normal(features, 0.0, 2 * features)
        self.layers: Any = nn.ModuleList(
            Machines(encoder, features, number == 0, generator, config.dropout.feedback_dropout)
            if encoder.family == "sparse"
            else Recurrent(encoder, features, number == 0, generator)
            for number in range(encoder.layers)
        )
        class_weights = normal(len(sizes), 0.5 * width**-0.5, width).detach()
        self.class_weights = PrunedMatrix(
            class_weights, encoder.sparsity.sparsifier, decoder.class_density, by_block=True
        )
        self.shortcut = normal(len(sizes), 0.0) if decoder.shortcut else None
        self.class_bias = log_frequencies(np.bincount(word_class, word_counts))
        self.word_bias = log_frequencies(word_counts[order])
        columns = min(width, decoder.word_columns)
        self.to_embedding = self.word_weights = None
        if config.words.word_weights == "projected":
            self.to_embedding = nn.Parameter(torch.eye(features, columns))
        elif config.words.word_weights == "own":
            self.word_weights = normal(len(word_class), 0.05, columns)
        self.output_gate = None
        if config.gating.output_gate:
            self.output_gate = OutputGate(config.gating, encoder, features, generator)

    def parameter_groups(self, weight_decay: float) -> list[dict[str, Any]]:
        """For the optimiser, each with its weight decay."""
        matrices, others = list[Tensor](), list[Tensor]()
        for name, parameter in self.named_parameters():
            (others if name.endswith(_NOT_DECAYED) else matrices).append(parameter)
        return [
            {"params": matrices, "weight_decay": weight_decay},
            {"params": others, "weight_decay": 0.0},
        ]

    def penalty(self, step: Step) -> Tensor | float:
        """What the quantisers and sparsifiers add to the loss of a token."""
        parts = (part for part in self.modules() if isinstance(part, Quantiser | Sparsifier))
        return sum(part.penalty(step) for part in parts)

    def prune(self, step: Step) -> None:
        for part in self.modules():
            if isinstance(part, PrunedMatrix):
                part.prune(step)

    def empty_memory(self, streams: int) -> Tensor:
        return self.embedding.new_zeros(streams, len(self.layers) * self.config.encoder.width)

    def features(self, words: Tensor, own: Tensor, step: Step | None = None) -> Tensor:
        """From the words' `own` rows of the embedding.

        Whatever depends on the word alone is tabulated, so this layer is free when scoring.
        """
        if step and self.config.dropout.word_dropout:  # which leaves a word its class
            own = own * step.dropout_mask(own[:, :1], self.config.dropout.word_dropout)
        shared = functional.embedding(self.word_class[words], self.class_embedding)
        embedded = EMBEDDING_GAIN * (own + shared)
        if step:
            embedded = embedded * step.dropout_mask(embedded, self.config.dropout.input_dropout)
        features = embedded + product(torch.relu(product(embedded, self.widen)), self.narrow)
        if self.config.words.feature_bits == 8:  # too fine to matter
            return features
        plain = features.detach()
        scales = plain.abs().amax(1, keepdim=True).clamp(min=1e-9) / _HIGHEST_NIBBLE
        return features + ((plain / scales).round() * scales - plain)

    def class_biases(self, features: Tensor) -> Tensor:
        """The part of the classes' logits that depends on the last word alone."""
        if self.shortcut is None:
            return self.class_bias.expand(len(features), -1)
        limit = 127 / SHORTCUT_STEPS
        return product(features, self.shortcut).clamp(-limit, limit) + self.class_bias

    def word_rows(self) -> Tensor:
        """Each word's weights on the outputs, sorted by class."""
        if self.word_weights is not None:
            return self.word_weights
        if self.to_embedding is not None:
            return self.embedding @ self.to_embedding
        return self.embedding[:, : self.config.decoder.word_columns]

    def forward(
        self,
        inputs: Tensor,
        targets: Tensor,
        memory: Tensor,
        step: Step | None = None,
        taught: TeacherTargets | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The summed loss in nats over (time, stream) ids, and the memory for the next batch.

        With a teacher, the targets are a blend of its predictions and the true tokens.
        """
        continues = (inputs != self.end).to(memory.dtype).unsqueeze(-1)
        inputs, targets = (ids.masked_fill(ids == RUNS_ON, self.end) for ids in (inputs, targets))
        # Once for each distinct word, which is about a third of a batch's tokens.
        words, word_at = inputs.flatten().unique(return_inverse=True)
        embedding, own = with_rows(self.embedding, self.word_row[words])
        features = self.features(words, own, step)
        sums = self.layers[0].sums(features).index_select(0, word_at).unflatten(0, inputs.shape)
        outputs, scale, memory = self._run_layers(sums, continues, memory, step)
        if self.output_gate:
            outputs, scale = self.output_gate(outputs, features, word_at, step), OUTPUT_GAIN
        outputs = _dropped(outputs, scale, self.config.dropout.output_dropout, step)

        targets = targets.flatten()
        (real,) = torch.nonzero(targets != PADDING, as_tuple=True)
        rows, order = self.word_row[targets[real]].sort(stable=True)
        real = real[order]
        outputs = outputs.flatten(0, 1).index_select(0, real)
        logits = self.class_biases(features).index_select(0, word_at[real])
        logits = logits.addmm(outputs, self.class_weights(step).T)
        log_probs, classes = logits.log_softmax(1), self.word_class[targets[real]]
        loss = functional.nll_loss(log_probs, classes, reduction="sum")
        if taught:
            loss = torch.lerp(loss, -(taught.classes * log_probs).sum(), taught.weight)
        outputs = outputs[:, : self.config.decoder.word_columns]
        # Projecting a batch's outputs is less work than projecting every word.
        if self.to_embedding is not None:
            outputs = product(outputs, self.to_embedding)
        weights = embedding if self.word_weights is None else self.word_weights
        within = within_class_loss(
            outputs.contiguous(), weights, self.word_bias, rows, self.class_sizes, taught
        )
        return loss + within, memory

    def _run_layers(
        self, sums: Tensor, continues: Tensor, memory: Tensor, step: Step | None
    ) -> tuple[Tensor, float, Tensor]:
        """The layers' outputs, the scale to read them at, and the last states."""
        encoder, memories = self.config.encoder, memory.chunk(len(self.layers), 1)
        levels = total = self.layers[0](sums, continues, memories[0], step)
        last, added = [levels[-1]], 1
        for layer, before in zip(self.layers[1:], memories[1:], strict=True):
            # A table is indexed by symbols, and a total of several layers is not one.
            below, scale = (
                (levels, 1.0) if encoder.has_direct_layers else (total, encoder.total_scale(added))
            )
            sums = layer.sums(_dropped(below, scale, self.config.dropout.layer_dropout, step), step)
            levels = layer(sums, continues, before, step)
            total, added = (total + levels, added + 1) if encoder.add_outputs else (levels, 1)
            last.append(levels[-1])
        return total, encoder.total_scale(added), torch.cat(last, 1).detach()


def _dropped(outputs: Tensor, scale: float, rate: float, step: Step | None) -> Tensor:
    """With one mask for all times."""
    return outputs * (scale * step.dropout_mask(outputs[0], rate) if step else scale)
