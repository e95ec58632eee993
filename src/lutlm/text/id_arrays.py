"""How a text's ids are held: in an array, or in a temporary file so that memory stays flat."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import OutputError

Ids = NDArray[np.int32]  # sentence after sentence, each closed by `</s>`
Stops = NDArray[np.int64]  # the offset just past each line

RUNS_ON = -2  # in the ids of documents: a `</s>` after which the state runs on
IDS_PER_PART = 1 << 20
_ID_BYTES = 4


class IdFile:
    """Ids on disk, which are only ever added to. The file is deleted with this object."""

    def __init__(self) -> None:
        self._stream = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._stream.close)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def append(self, ids: Ids) -> None:
        unwritten = np.ascontiguousarray(ids, np.int32).view(np.uint8).data
        self._stream.seek(self._size * _ID_BYTES)
        try:
            while unwritten:
                unwritten = unwritten[self._stream.write(unwritten) :]
        except OSError as error:
            raise OutputError(
                f"The text's ids cannot be kept in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a folder with room for 8 bytes a token."
            ) from error
        self._size += len(ids)

    def read(self, start: int = 0, stop: int | None = None) -> Ids:
        stop = self._size if stop is None else min(stop, self._size)
        ids = np.empty(max(0, stop - start), np.int32)
        self._stream.seek(start * _ID_BYTES)
        unread = ids.view(np.uint8).data
        while unread and (count := self._stream.readinto(unread)):
            unread = unread[count:]
        return ids

    def parts(self, stop: int | None = None) -> Iterator[Ids]:
        stop = self._size if stop is None else stop
        for start in range(0, stop, IDS_PER_PART):
            yield self.read(start, min(stop, start + IDS_PER_PART))

    def counts(self, end: int, vocabulary_size: int) -> NDArray[np.int64]:
        each = (np.bincount(as_plain(ids, end), minlength=vocabulary_size) for ids in self.parts())
        return sum(each, np.zeros(vocabulary_size, np.int64))


def join_into_documents(ids: Ids, stops: Stops, closes: list[bool], end: int) -> None:
    """In place, mark each `</s>` as RUNS_ON, but for those of the lines that close a document."""
    ids[ids == end] = RUNS_ON
    ids[stops[closes] - 1] = end


def as_plain(ids: Ids, end: int) -> Ids:
    """With `</s>` in place of RUNS_ON."""
    return np.where(ids == RUNS_ON, np.int32(end), ids)


def sentence_stops(ids: Ids, end: int) -> Stops:
    """The offset just past each sentence, or each document where the state runs on."""
    return np.flatnonzero(ids == end).astype(np.int64) + 1
