"""Large matrix products in bfloat16, which a CPU that has it does three times as fast."""

from __future__ import annotations

import functools

import torch
from torch import Tensor

_FEWEST_WEIGHTS = 1 << 20  # below this, converting takes much of what is saved


def for_products(weights: Tensor) -> Tensor:
    """The weights as `product` best takes them. Only training's own passes lose precision."""
    worthwhile = weights.numel() >= _FEWEST_WEIGHTS and weights.is_cpu and torch.is_grad_enabled()
    return weights.bfloat16() if worthwhile and _has_bfloat16() else weights


def product(inputs: Tensor, weights: Tensor) -> Tensor:
    """`inputs @ weights.T`."""
    weights = for_products(weights)
    return torch.nn.functional.linear(inputs.to(weights.dtype), weights).to(inputs.dtype)


@functools.cache
def _has_bfloat16() -> bool:
    # PyTorch's public test is also true where bfloat16 is emulated, which is slower than float32.
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
