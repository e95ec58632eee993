"""The second level of the softmax: each word among the words of its class."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Lesson(NamedTuple):
    """A teacher's probabilities for a batch's targets, which are sorted by class and then id."""

    share: float
    classes: Tensor  # (target, class)
    words: Tensor  # for each target in turn, the words of its class


def within_class_loss(
    outputs: Tensor,
    weights: Tensor,
    bias: Tensor,
    rows: Tensor,
    class_sizes: Tensor,
    lesson: Lesson | None = None,
) -> Tensor:
    """The summed cross-entropy of the words at `rows`, which ascend. Words are sorted by class.

    Only as many columns of `weights` are read as `outputs` has.
    """
    arguments = outputs, weights, bias, rows, class_sizes, lesson
    loss: Tensor = _WithinClassLoss.apply(*arguments)  # type: ignore[no-untyped-call]
    return loss


class _WithinClassLoss(torch.autograd.Function):
    """Every class's scores lie in one buffer, so that only the products are done class by class."""

    @staticmethod
    def forward(
        context: Any,
        inputs: Tensor,
        weights: Tensor,
        bias: Tensor,
        rows: Tensor,
        class_sizes: Tensor,
        lesson: Lesson | None,
    ) -> Tensor:
        context.shape, weights = weights.shape, weights[:, : inputs.shape[1]]
        stops = class_sizes.cumsum(0)
        classes = torch.searchsorted(stops, rows, right=True)
        rivals = class_sizes[classes]
        targets = rivals.cumsum(0) + rows - stops[classes]
        counts = torch.bincount(classes, minlength=len(class_sizes))
        shapes = list(zip(counts.tolist(), class_sizes.tolist(), strict=True))
        tokens, words = map(list, zip(*shapes, strict=True))

        log_probs = inputs.new_zeros(sum(count * size for count, size in shapes))
        parts = log_probs.split([count * size for count, size in shapes])
        blocks = [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
        factors = zip(
            bias.split(words), inputs.split(tokens), weights.T.split(words, 1), strict=True
        )
        for block, each in zip(blocks, factors, strict=True):
            if _has_a_choice(block):
                torch.log_softmax(torch.addmm(*each), 1, out=block)
        context.parts = inputs, weights, log_probs, blocks, targets, tokens, words, lesson
        loss = -log_probs[targets].sum()
        return torch.lerp(loss, -(lesson.words @ log_probs), lesson.share) if lesson else loss

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights, log_probs, blocks, targets, tokens, words, lesson = context.parts
        del context.parts  # they are overwritten below
        errors = log_probs.exp_()
        errors[targets] -= 1 - (lesson.share if lesson else 0)
        if lesson:
            errors.sub_(lesson.words, alpha=lesson.share)
        errors *= gradients[0]
        to_inputs, to_weights = torch.zeros_like(inputs), weights.new_zeros(context.shape)
        to_bias = weights.new_zeros(len(weights))
        by_token = (each.split(tokens) for each in (inputs, to_inputs))
        by_word = (
            each.split(words) for each in (weights, to_weights[:, : inputs.shape[1]], to_bias)
        )
        for block, seen, to_seen, among, to_among, to_among_bias in zip(
            blocks, *by_token, *by_word, strict=True
        ):
            if _has_a_choice(block):
                torch.mm(block, among, out=to_seen)
                torch.mm(block.T, seen, out=to_among)
                torch.sum(block, 0, out=to_among_bias)
        return to_inputs, to_weights, to_bias, None, None, None


def _has_a_choice(block: Tensor) -> bool:
    tokens, words = block.shape
    return tokens > 0 and words > 1
