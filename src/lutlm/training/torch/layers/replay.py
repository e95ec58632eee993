"""CUDA graphs, so that a loop of small operations is launched as one."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeAlias

import torch
from torch import Tensor

_Loop: TypeAlias = Callable[..., tuple[Tensor, ...]]

_MOST_RECORDINGS = 8  # each keeps its own memory, and only a batch's usual shape is worth that


class Replayed:
    """Wraps a function of tensors that changes none of them, and never waits for the GPU."""

    def __init__(self, loop: _Loop) -> None:
        self._loop = loop
        self._recordings: dict[Hashable, _Recording] = {}

    def __call__(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        if not _can_record(tensors[0]):
            return self._loop(*tensors)
        form = tuple((each.shape, each.dtype, each.device) for each in tensors)
        recording = self._recordings.pop(form, None) or _Recording(self._loop, tensors)
        self._recordings[form] = recording  # so that the first is the one unused for longest
        if len(self._recordings) > _MOST_RECORDINGS:
            del self._recordings[next(iter(self._recordings))]
        return recording.replay(tensors)


class _Recording:
    def __init__(self, loop: _Loop, tensors: tuple[Tensor, ...]) -> None:
        self._inputs = [tensor.detach().clone() for tensor in tensors]
        self._run, self._outputs = _record(lambda: loop(*self._inputs))

    def replay(self, tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        for fixed, tensor in zip(self._inputs, tensors, strict=True):
            fixed.copy_(tensor)
        self._run()
        return tuple(output.clone() for output in self._outputs)  # the next replay overwrites them


def _can_record(tensor: Tensor) -> bool:
    return tensor.is_cuda


def _record(
    work: Callable[[], tuple[Tensor, ...]],
) -> tuple[Callable[[], None], tuple[Tensor, ...]]:
    # cuBLAS sets itself up on first use, which a graph cannot hold.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        outputs = work()
    return graph.replay, outputs
