"""The second level of the softmax: each word among the words of its class."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding

from lutlm.training.torch import device

_TILE = 64  # tokens, and words
_FEWEST_CLASSES_TO_TILE = 8  # fewer take few launches, and are so large that tiles waste memory


class TeacherTargets(NamedTuple):
    """A teacher's probabilities for a batch's targets, which are sorted by class and then id."""

    weight: float  # of these in the loss; the true tokens have the rest
    classes: Tensor  # (target, class)
    words: Tensor  # for each target in turn, the words of its class


def within_class_loss(
    outputs: Tensor,
    weights: Tensor,
    bias: Tensor,
    rows: Tensor,
    class_sizes: Tensor,
    taught: TeacherTargets | None = None,
) -> Tensor:
    """The summed cross-entropy of the words at `rows`, which ascend. Words are sorted by class.

    Only as many columns of `weights` are read as `outputs` has.
    """
    arguments = outputs, weights, bias, rows, class_sizes, taught
    if device.is_launch_bound(outputs) and len(class_sizes) >= _FEWEST_CLASSES_TO_TILE:
        return _tiled_loss(*arguments)
    loss: Tensor = _WithinClassLoss.apply(*arguments)  # type: ignore[no-untyped-call]
    return loss


def _tiled_loss(
    outputs: Tensor,
    weights: Tensor,
    bias: Tensor,
    rows: Tensor,
    class_sizes: Tensor,
    taught: TeacherTargets | None,
) -> Tensor:
    """All classes in one batch of products: each one's tokens by words is cut into equal tiles."""
    stops = class_sizes.cumsum(0)
    tokens, words, is_outside = _tiles(rows, stops, class_sizes)
    among = embedding(words, weights[:, : outputs.shape[1]])
    scores = torch.baddbmm(embedding(words, bias[:, None]).mT, embedding(tokens, outputs), among.mT)
    scores = scores.masked_fill(is_outside, -math.inf)

    # A token's scores may lie in several tiles.
    owners, lowest = tokens.flatten(), outputs.new_full(rows.shape, -math.inf)
    peaks = lowest.scatter_reduce(0, owners, scores.detach().amax(2).flatten(), "amax")
    scores = scores - peaks[tokens, None]
    totals = torch.zeros_like(peaks).index_add(0, owners, scores.exp().sum(2).flatten())

    wanted = (rows[tokens, None] == words[:, None]).to(scores.dtype)
    if taught:
        classes = torch.searchsorted(stops, rows, right=True)
        places = (class_sizes[classes].cumsum(0) - stops[classes])[tokens, None] + words[:, None]
        wanted = wanted.lerp(taught.words[places.masked_fill(is_outside, 0)], taught.weight)
    return totals.log().sum() - (wanted * scores.masked_fill(is_outside, 0)).sum()


def _tiles(rows: Tensor, stops: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each tile's tokens and words, and which of its (token, word) pairs overhang its class."""
    token_stops = torch.searchsorted(rows, stops)
    token_starts = torch.searchsorted(rows, stops - sizes)
    down, across = ((count + _TILE - 1) // _TILE for count in (token_stops - token_starts, sizes))
    counts = down * across
    tile_stops = counts.cumsum(0)
    tiles = torch.arange(int(tile_stops[-1]), device=rows.device)  # the one wait for the device
    by_class = [tile_stops - counts, across, token_starts, token_stops, stops - sizes, stops]
    classes = torch.searchsorted(tile_stops, tiles, right=True)
    first, across, token_starts, token_stops, starts, stops = torch.stack(by_class)[
        :, classes, None
    ]
    place, within = tiles[:, None] - first, torch.arange(_TILE, device=rows.device)
    tokens = token_starts + place // across * _TILE + within
    words = starts + place % across * _TILE + within
    is_outside = (tokens >= token_stops)[:, :, None] | (words >= stops)[:, None]
    # Overhangs wrap round: a GPU adds up the gradients of a much repeated index one by one.
    return tokens % len(rows), words % sizes.sum(), is_outside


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
        taught: TeacherTargets | None,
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
        context.parts = inputs, weights, log_probs, blocks, targets, tokens, words, taught
        loss = -log_probs[targets].sum()
        return torch.lerp(loss, -(taught.words @ log_probs), taught.weight) if taught else loss

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights, log_probs, blocks, targets, tokens, words, taught = context.parts
        del context.parts  # they are overwritten below
        errors = log_probs.exp_()
        errors[targets] -= 1 - (taught.weight if taught else 0)
        if taught:
            errors.sub_(taught.words, alpha=taught.weight)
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
