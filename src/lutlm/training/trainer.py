"""A network with its optimiser, and how one batch changes them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lutlm.errors import TrainingError
from lutlm.text.corpus import Ids
from lutlm.training import pruning
from lutlm.training.batches import as_sentence_streams
from lutlm.training.checkpoint import Arrays
from lutlm.training.data import TrainingData
from lutlm.training.device import choose_device
from lutlm.training.network import Dropout, Network
from lutlm.training.recipe import Recipe

_WARM_UP_STEPS = 50
_WARM_UP_SHARE = 0.1  # for runs too short for those steps
_DECAY_SHARE = 0.6
_GRADIENT_NORM = 0.5
_STEPS_BETWEEN_PRUNINGS = 10
_UNSEEN_COUNT = 0.1
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class Trainer:
    """All its randomness follows from the seed and the step, so a resumed run repeats exactly."""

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
        self._masks = self._choose_masks(0.0)
        self._memory = self.network.empty_memory(recipe.streams)
        groups = self.network.parameter_groups()
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def start_epoch(self) -> None:
        self._memory = self.network.empty_memory(self.recipe.streams)

    def learn(self, inputs: Ids, targets: Ids, step: int, progress: float) -> None:
        recipe = self.recipe
        warm_up = max((step + 1) / _WARM_UP_STEPS, progress / _WARM_UP_SHARE)
        for group in self._optimiser.param_groups:
            group["lr"] = recipe.learning_rate * min(1.0, warm_up, (1 - progress) / _DECAY_SHARE)

        batch = self._on_device(inputs, targets)
        loss, self._memory = self.network(*batch, self._memory, self._dropout(step))
        self._optimiser.zero_grad()
        (loss / (recipe.streams * recipe.window)).backward()
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _GRADIENT_NORM)
        if not math.isfinite(norm):
            raise TrainingError("Training has diverged; train again with another seed.")
        self._optimiser.step()

        if step % _STEPS_BETWEEN_PRUNINGS == 0:
            self._masks = self._choose_masks(progress)
        for name, (matrix, _) in self.network.pruned_matrices().items():
            matrix.detach().mul_(self._masks[name])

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
        tensors = {f"mask.{name}": mask for name, mask in self._masks.items()}
        tensors["memory"] = self._memory
        for name, parameter in self.network.named_parameters():
            for moment in _MOMENTS:
                tensors[f"{moment}.{name}"] = self._optimiser.state[parameter][moment]
        return {name: _to_array(tensor) for name, tensor in tensors.items()}

    def load_learning_state(self, arrays: Arrays) -> None:
        self._masks = {
            name: _like(mask, arrays, f"mask.{name}") for name, mask in self._masks.items()
        }
        self._memory = _like(self._memory, arrays, "memory")
        for name, parameter in self.network.named_parameters():
            models = zip(_MOMENTS, (parameter.new_zeros(()), parameter, parameter), strict=True)
            self._optimiser.state[parameter] = {
                moment: _like(model, arrays, f"{moment}.{name}") for moment, model in models
            }

    def _on_device(self, inputs: Ids, targets: Ids) -> list[Tensor]:
        return [
            torch.tensor(ids.astype(np.int64, order="C"), device=self.device)
            for ids in (inputs, targets)
        ]

    def _choose_masks(self, progress: float) -> dict[str, Tensor]:
        return {
            name: pruning.block_mask(matrix, pruning.density_at(progress, density))
            for name, (matrix, density) in self.network.pruned_matrices().items()
        }

    def _dropout(self, step: int) -> Dropout:
        random = np.random.default_rng([self.seed, step, 1])

        def mask(like: Tensor, rate: float) -> Tensor:
            kept = random.random(like.shape, np.float32) >= rate
            return torch.from_numpy(kept).to(like) / (1 - rate)

        return mask


def _to_array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().copy()


def _like(model: Tensor, arrays: Arrays, name: str) -> Tensor:
    if arrays[name].shape != model.shape:
        raise ValueError(f"{name} has the wrong shape")
    return torch.tensor(arrays[name], dtype=model.dtype, device=model.device)
