"""Choosing a kernel, and handing a model to the native runtime, which checks it and lays it out."""

from __future__ import annotations

import json
import os
from typing import Any

from lutlm.core import container
from lutlm.errors import OptionError
from lutlm.support import extension
from lutlm.text.vocabulary import Vocabulary

KERNEL_VARIABLE = "LUTLM_KERNEL"
NUMPY_KERNEL = "numpy"


def available_kernels() -> list[str]:
    """The kernels that this CPU runs, fastest first."""
    return [*([] if extension.MISSING else extension.core.available_kernels()), NUMPY_KERNEL]


def choose_kernel() -> str:
    available = available_kernels()
    if forced := os.environ.get(KERNEL_VARIABLE):
        if forced not in available:
            raise OptionError(
                f"{KERNEL_VARIABLE} is {forced!r}, which this machine cannot run; unset it, or "
                f"choose from {', '.join(available)}."
            )
        return forced
    extension.warn_if_missing()
    return available[0]


def native_kernel(kernel: str) -> str:
    """For work that NumPy cannot do, the fastest native kernel stands in for it."""
    return available_kernels()[0] if kernel == NUMPY_KERNEL else kernel


def load_engine(
    contents: container.Contents, vocabulary: Vocabulary, kernel: str = NUMPY_KERNEL
) -> Any:
    """Raises ValueError unless every size and index is sound."""
    kernel = native_kernel(kernel)
    description = json.dumps(contents.description, ensure_ascii=False)
    arrays = dict(contents.arrays)
    return extension.core.load_engine(contents.kind, description, arrays, vocabulary.native, kernel)
