"""A network with its optimiser, and how one batch changes them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lutlm.text.corpus import Ids
from lutlm.training.batches import as_sentence_streams
from lutlm.training.checkpoint import Arrays
from lutlm.training.data import TrainingData
from lutlm.training.device import choose_device
from lutlm.training.network import Network
from lutlm.training.products import for_products
from lutlm.training.recipe import Recipe
from lutlm.training.step import Step

_WARM_UP_STEPS = 50
_WARM_UP_SHARE = 0.1  # for runs too short for those steps
_DECAY_SHARE = 0.6
_GRADIENT_NORM = 0.5
_UNSEEN_COUNT = 0.1
# What scoring a batch costs, as a share of a step. It is always done in float32.
_FORWARD_COST, _FORWARD_COST_BESIDE_BFLOAT16 = 0.4, 1.2


class Trainer:
    def __init__(
        self, data: TrainingData, recipe: Recipe, word_class: NDArray[np.int64], seed: int
    ) -> None:
        self.recipe = recipe
        self.seed = seed
        self.word_class = word_class
        self.device = choose_device()
        counts = data.swaps.expected_counts(data.train, len(word_class)) + _UNSEEN_COUNT
        generator = torch.Generator().manual_seed(seed)
        self.network = Network(recipe, word_class, counts, data.lexicon.end, generator)
        self.network.to(self.device)
        self._memory = self.network.empty_memory(recipe.streams)
        is_reduced = for_products(self.network.widen).dtype == torch.bfloat16
        self.finishing_cost = _FORWARD_COST_BESIDE_BFLOAT16 if is_reduced else _FORWARD_COST
        groups = self.network.parameter_groups()
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        # Adam would make these at its first step, but a checkpoint is written before that.
        for parameter in self.network.parameters():
            self._optimiser.state[parameter] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    def start_epoch(self) -> None:
        self._memory = self.network.empty_memory(self.recipe.streams)

    def learn(self, inputs: Ids, targets: Ids, number: int, progress: float) -> float:
        """The loss for each token before the update, in nats; NaN if no update was possible."""
        recipe, step = self.recipe, Step(self.seed, number, progress)
        warm_up = max((number + 1) / _WARM_UP_STEPS, progress / _WARM_UP_SHARE)
        for group in self._optimiser.param_groups:
            group["lr"] = recipe.learning_rate * min(1.0, warm_up, (1 - progress) / _DECAY_SHARE)

        loss, self._memory = self.network(*self._on_device(inputs, targets), self._memory, step)
        self._optimiser.zero_grad()
        (loss / (recipe.streams * recipe.window) + self.network.penalty(step)).backward()
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _GRADIENT_NORM)
        if not math.isfinite(norm):
            return math.nan
        self._optimiser.step()
        self.network.prune(step)
        return float(loss.detach()) / max(1, int((targets >= 0).sum()))

    def finish_pruning(self) -> None:
        self.network.prune(Step(self.seed, 0, progress=1.0))

    def largest_weight(self) -> float:
        sizes = [weights.detach().abs().max() for weights in self.network.parameters()]
        return float(torch.stack(sizes).max())

    @torch.no_grad()
    def perplexity(self, ids: Ids) -> float:
        """The network's own perplexity, in floats, to set beside the compiled model's."""
        inputs, targets = as_sentence_streams(ids, self.network.end, self.recipe.streams)
        memory, total = self.network.empty_memory(inputs.shape[1]), 0.0
        for start in range(0, len(inputs), self.recipe.window):
            window = slice(start, start + self.recipe.window)
            loss, memory = self.network(*self._on_device(inputs[window], targets[window]), memory)
            total += float(loss)
        return math.exp(total / len(ids))

    def weights(self) -> Arrays:
        return {name: _to_array(value) for name, value in self.network.named_parameters()}

    def load_weights(self, weights: Arrays) -> None:
        for name, parameter in self.network.named_parameters():
            parameter.detach().copy_(_like(parameter, weights, name))

    def learning_state(self) -> Arrays:
        """All that the next step depends on, besides the weights."""
        return {name: _to_array(tensor) for name, tensor in self._learning_tensors().items()}

    def load_learning_state(self, arrays: Arrays) -> None:
        for name, tensor in self._learning_tensors().items():
            tensor.copy_(_like(tensor, arrays, name))

    def _learning_tensors(self) -> dict[str, Tensor]:
        tensors = {name: mask for name, mask in self.network.named_buffers() if "mask" in name}
        tensors["memory"] = self._memory
        for name, parameter in self.network.named_parameters():
            for moment, tensor in self._optimiser.state[parameter].items():
                tensors[f"{moment}.{name}"] = tensor
        return tensors

    def _on_device(self, inputs: Ids, targets: Ids) -> list[Tensor]:
        return [
            torch.tensor(ids.astype(np.int64, order="C"), device=self.device)
            for ids in (inputs, targets)
        ]


def _to_array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().copy()


def _like(model: Tensor, arrays: Arrays, name: str) -> Tensor:
    if arrays[name].shape != model.shape:
        raise ValueError(f"{name} has the wrong shape")
    return torch.tensor(arrays[name], dtype=model.dtype, device=model.device)
