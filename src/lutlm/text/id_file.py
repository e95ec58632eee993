"""A corpus's ids in a temporary file, so that memory does not grow with the text."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import OutputError

IDS_PER_PART = 1 << 20
_ID_BYTES = 4


class IdFile:
    """It never changes once made, and the file goes when it does."""

    def __init__(self, parts: Iterable[NDArray[np.int32]]) -> None:
        self._stream = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._stream.close)
        self._size = 0
        for part in parts:
            self._write(np.ascontiguousarray(part, np.int32).view(np.uint8).data)
            self._size += len(part)

    def __len__(self) -> int:
        return self._size

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[np.int32]:
        stop = self._size if stop is None else min(stop, self._size)
        ids = np.empty(max(0, stop - start), np.int32)
        self._stream.seek(start * _ID_BYTES)
        unread = ids.view(np.uint8).data
        while unread and (count := self._stream.readinto(unread)):
            unread = unread[count:]
        return ids

    def parts(self, stop: int | None = None) -> Iterator[NDArray[np.int32]]:
        stop = self._size if stop is None else stop
        for start in range(0, stop, IDS_PER_PART):
            yield self.read(start, min(stop, start + IDS_PER_PART))

    def _write(self, unwritten: memoryview) -> None:
        try:
            while unwritten:
                unwritten = unwritten[self._stream.write(unwritten) :]
        except OSError as error:
            raise OutputError(
                f"The text's ids cannot be kept in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a folder with room for 8 bytes a token."
            ) from error
