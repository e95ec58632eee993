"""Refusing work that would not fit in memory, before any of it is allocated."""

from __future__ import annotations

import contextlib
import functools
from pathlib import Path

from lutlm.errors import TooLargeError

# psutil gives the whole machine's memory, even inside a container.
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


@functools.cache
def usable_bytes() -> int:
    """Half of what the process may have: estimates are rough, and other programs need room."""
    import psutil  # here, so that importing lutlm does not wait for it

    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    with contextlib.suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0) // 2


def require_memory(needed_bytes: int, what: str, remedy: str) -> None:
    if needed_bytes > usable_bytes():
        raise TooLargeError(
            f"{what} would need about {in_words(needed_bytes)} of memory, and "
            f"{in_words(usable_bytes())} can be spared; {remedy}."
        )


def in_words(count: int) -> str:
    if count >= 10**24:
        return f"10^{int(count.bit_length() * 0.30103)} bytes"
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
