"""A limit on the process's memory, and the sizes of the parts that keep estimation within it."""

from __future__ import annotations

import contextlib
import re
import sys
import warnings
from collections.abc import Iterable, Iterator

from lutlm.errors import LutlmWarning, OptionError, TooLargeError
from lutlm.ngram.estimation.scratch import Workspace
from lutlm.support import memory
from lutlm.text.vocabulary import Vocabulary

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(%|b|([kmgt])(?:i?b)?)", re.IGNORECASE)
_LINES_BETWEEN_LOOKS = 1 << 13
_MOST_PROGRAM_BYTES = 96 << 20  # Python and lutlm take less; the rest is the caller's own
# Each of these is measured at its peak, and rounded up.
_LEAST_WORKING_BYTES = 16 << 20
_BYTES_PER_WORD, _BYTES_PER_CHARACTER = 200, 6
_BYTES_PER_RUN_TOKEN, _BYTES_PER_PART_NGRAM, _BYTES_PER_BUCKET_VALUE = 64, 600, 40


class MemoryBudget:
    """On resident memory. What a large program holds before it makes this does not count."""

    def __init__(self, size: str | int) -> None:
        self._bytes, self._peak_before = bytes_in(size), _peak_bytes()
        self._callers_bytes = max(0, _resident_bytes() - _MOST_PROGRAM_BYTES)
        self._require(self._used() + _LEAST_WORKING_BYTES, "Counting")

    def limiting(self, lines: Iterable[str]) -> Iterator[str]:
        """The same lines, but with an error as soon as the vocabulary has outgrown the budget."""
        for number, line in enumerate(lines, 1):
            if number % _LINES_BETWEEN_LOOKS == 0:
                self._require(self._used(), f"Reading the vocabulary of the first {number:,} lines")
            yield line

    def workspace(self, vocabulary: Vocabulary) -> Workspace:
        """For the counting that follows once the text is read."""
        words, characters = len(vocabulary.tokens), sum(map(len, vocabulary.tokens))
        held = self._used() + _BYTES_PER_WORD * words + _BYTES_PER_CHARACTER * characters
        self._require(
            max(held + _LEAST_WORKING_BYTES, self._most_used()),
            f"Reading this text and counting with its vocabulary of {words:,} tokens",
        )
        spare, usual = min(self._bytes - held, memory.usable_bytes()), Workspace()
        return Workspace(
            on_disk=True,
            run=min(usual.run, spare // _BYTES_PER_RUN_TOKEN),
            part=min(usual.part, spare // _BYTES_PER_PART_NGRAM),
            bucket=min(usual.bucket, spare // _BYTES_PER_BUCKET_VALUE),
        )

    def warn_if_passed(self) -> None:
        if (used := self._most_used()) > self._bytes:
            warnings.warn(
                f"The work took {_in_units(used)} of memory, which is over the budget. The model "
                "is whole; another time, give a larger budget.",
                LutlmWarning,
                stacklevel=3,
            )

    def _used(self) -> int:
        return _resident_bytes() - self._callers_bytes

    def _most_used(self) -> int:
        """A peak that has not risen is that of earlier work, or even of the parent process."""
        peak = _peak_bytes()
        return peak - self._callers_bytes if peak > self._peak_before else 0

    def _require(self, needed: int, what: str) -> None:
        if needed > self._bytes:
            raise TooLargeError(
                f"{what} needs at least {_in_units(needed)} of memory, and the budget is "
                f"{_in_units(self._bytes)}; give a larger --memory."
            )


def bytes_in(size: str | int) -> int:
    """As in `lmplz`, a unit is 1,024 of the one before, and a percentage is of all memory."""
    found = _SIZE.fullmatch(size.strip() if isinstance(size, str) else f"{size}b")
    if not found or (found[2] == "%" and float(found[1]) > 100):
        raise OptionError(
            f"The memory is {size!r}; give a size with its unit, such as 2G or 500M, or a share of "
            "the machine's, such as 80%."
        )
    if found[2] == "%":
        unit = 2 * memory.usable_bytes() / 100
    else:
        unit = 1024 ** "bkmgt".index((found[3] or "b").lower())
    return int(min(float(found[1]) * unit, sys.maxsize))


def _resident_bytes() -> int:
    import psutil  # here, so that other commands do not wait for it

    return int(psutil.Process().memory_info().rss)


def _peak_bytes() -> int:
    """0 on Windows."""
    with contextlib.suppress(ImportError):
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024
    return 0


def _in_units(count: int) -> str:
    """Rounded up, and as it would be given."""
    return f"{-(-count >> 20)}M" if count >= 1 << 20 else f"{count:,} bytes"
