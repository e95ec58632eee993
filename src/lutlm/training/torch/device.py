"""Where training runs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

import torch

from lutlm.errors import TrainingError


def choose_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def is_launch_bound(tensor: torch.Tensor) -> bool:
    """Whether starting an operation on its device costs more than a small one's arithmetic."""
    return not tensor.is_cpu


@contextlib.contextmanager
def using_device(threads: int | None) -> Iterator[None]:
    """Make CUDA's sums repeatable, as the CPU's are, and put a lack of memory into words."""
    switch = choose_device().type == "cuda" and not torch.are_deterministic_algorithms_enabled()
    if switch:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    usual_threads = torch.get_num_threads()
    if threads:
        torch.set_num_threads(threads)
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error) for words in ("out of memory", "allocate memory")):
            raise
        raise TrainingError(
            "PyTorch has run out of memory; choose a smaller preset or vocabulary size. On a busy "
            "GPU, set CUDA_VISIBLE_DEVICES to another, or to nothing for the CPU."
        ) from error
    finally:
        if threads:
            torch.set_num_threads(usual_threads)
        if switch:
            torch.use_deterministic_algorithms(False)
