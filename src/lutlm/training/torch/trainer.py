"""A network with its optimiser, and how one batch changes them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutlm.assembly.compiled.program import Program
from lutlm.text.id_arrays import Ids
from lutlm.training.checkpoint import Arrays
from lutlm.training.config.options import Options
from lutlm.training.config.recipe import LearningConfig, NetworkConfig
from lutlm.training.data.batches import PADDING, as_sentence_streams
from lutlm.training.data.corpus import TrainingData
from lutlm.training.group import Group
from lutlm.training.pretrained import Pretrained
from lutlm.training.torch.compiling.decompiler import load_compiled
from lutlm.training.torch.device import choose_device
from lutlm.training.torch.layers.products import for_products
from lutlm.training.torch.layers.softmax import TeacherTargets
from lutlm.training.torch.layers.step import Step
from lutlm.training.torch.network import Network
from lutlm.training.torch.teacher import Teacher

_WARM_UP_STEPS = 50
_WARM_UP_FRACTION = 0.1  # for runs too short for those steps
_DECAY_FRACTION = 0.6
_GRADIENT_NORM = 0.5
_UNSEEN_COUNT = 0.1
_OF_STREAMS = "memory", "teacher."
# What scoring a batch costs, as a fraction of a step. It is always done in float32.
_FORWARD_COST, _FORWARD_COST_BESIDE_BFLOAT16 = 0.4, 1.2


class _Objective(nn.Module):
    """All that has a gradient must lie in one `forward`, for processes to share it."""

    def __init__(self, network: Network, window: int) -> None:
        super().__init__()
        self.network, self._window = network, window

    def forward(
        self, batch: list[Tensor], memory: Tensor, step: Step, taught: TeacherTargets | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What to minimise, the summed loss, and the memory."""
        loss, memory = self.network(*batch, memory, step, taught)
        tokens = len(memory) * self._window
        return loss / tokens + self.network.penalty(step), loss.detach(), memory


class Trainer:
    """Each process of the group takes an equal part of a batch's streams."""

    def __init__(
        self,
        data: TrainingData,
        config: NetworkConfig,
        learning: LearningConfig,
        word_class: NDArray[np.int64],
        options: Options,
        pretrained: Pretrained,
        group: Group,
    ) -> None:
        self._learning, self.seed, self.word_class = learning, options.seed, word_class
        self.device, self._group = choose_device(), group
        counts = data.swaps.expected_counts(data.counts) + _UNSEEN_COUNT
        generator = torch.Generator().manual_seed(self.seed)
        self.network = Network(config, word_class, counts, data.vocabulary.end, generator)
        self.network.to(self.device)
        self._is_pruned = pretrained.start is not None
        if pretrained.start:
            assert isinstance(pretrained.start._program, Program)  # `choose` has seen to that
            load_compiled(self.network, pretrained.start._program)
            self.finish_pruning()
        self._objective = group.sharing_gradients(_Objective(self.network, learning.window))

        self._streams, drawn, self._teacher = learning.streams // group.size, 0, None
        if pretrained.teacher:
            drawn = round(self._streams * learning.drawn_streams)
            self._teacher = Teacher(pretrained.teacher, self._streams, drawn, options.carry_state)
        self._memory = self.network.empty_memory(self._streams + drawn)
        is_reduced = for_products(self.network.widen).dtype == torch.bfloat16
        self.finishing_cost = _FORWARD_COST_BESIDE_BFLOAT16 if is_reduced else _FORWARD_COST
        groups = self.network.parameter_groups(learning.weight_decay)
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        # Adam would make these at its first step, but a checkpoint is written before that.
        for parameter in self.network.parameters():
            self._optimiser.state[parameter] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    def start_round(self) -> None:
        self._memory[: self._streams] = 0
        if self._teacher:
            self._teacher.start_round()

    def learn(self, inputs: Ids, targets: Ids, number: int, progress: float) -> float:
        """The loss for each token before the update, in nats; NaN if no update was possible."""
        learning, group, taught = self._learning, self._group, None
        step = Step(self.seed, number, 1.0 if self._is_pruned else progress, group.rank)
        warm_up = max((number + 1) / _WARM_UP_STEPS, progress / _WARM_UP_FRACTION)
        for each in self._optimiser.param_groups:
            each["lr"] = learning.learning_rate * min(
                1.0, warm_up, (1 - progress) / _DECAY_FRACTION
            )
        inputs, targets = (ids[:, group.rank :: group.size] for ids in (inputs, targets))
        if self._teacher:
            weight = learning.teacher_share
            inputs, targets, taught = self._teacher.teach(inputs, targets, weight, step.seed())
            taught = TeacherTargets(
                weight, taught.classes.to(self.device), taught.words.to(self.device)
            )

        batch = self._on_device(inputs, targets)
        objective, loss, self._memory = self._objective(batch, self._memory, step, taught)
        self._optimiser.zero_grad()
        objective.backward()
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _GRADIENT_NORM)
        if not math.isfinite(norm):
            return math.nan
        self._optimiser.step()
        self.network.prune(step)
        loss, tokens = group.total(float(loss), int((targets != PADDING).sum()))
        return float(loss / max(1, tokens))

    def finish_pruning(self) -> None:
        self.network.prune(Step(self.seed, 0, progress=1.0))

    def largest_weight(self) -> float:
        sizes = [weights.detach().abs().max() for weights in self.network.parameters()]
        return float(torch.stack(sizes).max())

    @torch.no_grad()
    def perplexity(self, ids: Ids) -> float:
        """The network's own perplexity, in floats, to set beside the compiled model's."""
        inputs, targets = as_sentence_streams(ids, self.network.end, self._learning.streams)
        memory, total = self.network.empty_memory(inputs.shape[1]), 0.0
        for start in range(0, len(inputs), self._learning.window):
            window = slice(start, start + self._learning.window)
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
        """The streams' states are the leader's, so any other process's start afresh."""
        for name, tensor in self._learning_tensors().items():
            if not name.startswith(_OF_STREAMS) or (
                self._group.leads and arrays[name].shape == tensor.shape
            ):
                tensor.copy_(_like(tensor, arrays, name))

    def _learning_tensors(self) -> dict[str, Tensor]:
        tensors = {name: mask for name, mask in self.network.named_buffers() if "mask" in name}
        tensors["memory"] = self._memory
        if self._teacher:
            tensors["teacher.memories"] = torch.from_numpy(self._teacher.memories)
            tensors["teacher.last_drawn"] = torch.from_numpy(self._teacher.last_drawn)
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
