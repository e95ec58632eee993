"""Quicker ways with large matrices. A CPU that has bfloat16 multiplies in it twice as fast."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

_FEWEST_WEIGHTS = 1 << 14  # below this, converting takes much of what is saved


def for_products(weights: Tensor) -> Tensor:
    """The weights as `product` best takes them. Only training's own passes lose precision."""
    is_plain = weights.is_cpu and weights.dtype == torch.float32 and torch.is_grad_enabled()
    worthwhile = is_plain and weights.numel() >= _FEWEST_WEIGHTS
    return weights.bfloat16() if worthwhile and _has_bfloat16() else weights


def product(inputs: Tensor, weights: Tensor) -> Tensor:
    """`inputs @ weights.T`."""
    weights = for_products(weights)
    return torch.nn.functional.linear(inputs.to(weights.dtype), weights).to(inputs.dtype)


def with_rows(matrix: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The matrix and some of its rows. Autograd would copy one gradient to add the other to it."""
    pair: tuple[Tensor, Tensor] = _WithRows.apply(matrix, rows)  # type: ignore[no-untyped-call]
    return pair


class _WithRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        context.save_for_backward(rows)
        return matrix.view_as(matrix), matrix.index_select(0, rows)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        """The whole matrix's one reader must not keep the gradient that it gives."""
        (rows,) = context.saved_tensors
        return gradients[0].index_add_(0, rows, gradients[1]), None


@functools.cache
def _has_bfloat16() -> bool:
    # PyTorch's public test is also true where bfloat16 is emulated, which is slower than float32.
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
