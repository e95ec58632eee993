"""Arrays that are made and used a part at a time, and so can be kept on disk or in memory."""

from __future__ import annotations

import bisect
import contextlib
import tempfile
import weakref
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lutlm.errors import OutputError
from lutlm.ngram.levels import MOST_NGRAMS, Nodes
from lutlm.support.arrays import Floats, Indices

_PLACED = np.dtype([("place", np.int32), ("value", np.float64)])


@dataclass(frozen=True)
class Workspace:
    """How much is in memory at once. Larger runs or parts than these would only miss the cache."""

    on_disk: bool = False
    run: int = 1 << 22  # tokens that are sorted together
    part: int = 1 << 16  # n-grams that are worked on together
    bucket: int = MOST_NGRAMS  # probabilities that are put in order together

    def new_file(self) -> ScratchFile | None:
        return ScratchFile() if self.on_disk else None


class ScratchFile:
    """It has no name, so it goes with the last array in it, or with the process."""

    def __init__(self) -> None:
        with _reporting_no_room():
            self._stream = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._stream.close)
        self.size = 0

    def write(self, offset: int, items: NDArray[Any]) -> None:
        unwritten = items.view(np.uint8).data
        self.size = max(self.size, offset + len(unwritten))
        with _reporting_no_room():
            self._stream.seek(offset)
            while unwritten:
                unwritten = unwritten[self._stream.write(unwritten) :]

    def read_into(self, offset: int, items: NDArray[Any]) -> None:
        unread = items.view(np.uint8).data
        self._stream.seek(offset)
        while unread and (count := self._stream.readinto(unread)):
            unread = unread[count:]


class ScratchArray:
    """A flat array that grows at its end. Many can share a file; with none, it is in memory."""

    def __init__(self, dtype: DTypeLike, file: ScratchFile | None) -> None:
        self.dtype, self._file = np.dtype(dtype), file
        self._bounds = array("q", [0])
        self._pieces: list[Any] = []  # the bytes of each, or their offset in the file

    def __len__(self) -> int:
        return self._bounds[-1]

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return len(self) * self.itemsize

    def append(self, items: NDArray[Any]) -> None:
        if len(items):
            items = np.ascontiguousarray(items, self.dtype)
            self._bounds.append(len(self) + len(items))
            self._pieces.append(self._file.size if self._file else items.view(np.uint8))
            if self._file:
                self._file.write(self._file.size, items)

    def parts(self, size: int) -> Iterator[NDArray[Any]]:
        return (self[first : first + size] for first in range(0, len(self), size))

    def __getitem__(self, places: slice | Nodes) -> NDArray[Any]:
        """A copy. An array of places must be sorted."""
        if isinstance(places, slice):
            return self._read(*places.indices(len(self))[:2])
        items = np.empty(len(places), self.dtype)
        for first, piece, part in self._pieces_for(places, np.asarray(self._bounds)):
            items[part] = piece[places[part] - first]
        return items

    def searchsorted(self, values: Nodes, side: str) -> Indices:
        """As NumPy's, for a finished array that starts with 0. The values must be sorted too."""
        assert side == "right"
        places = np.empty(len(values), np.int64)
        for first, piece, part in self._pieces_for(values, self._first_items):
            places[part] = first + piece.searchsorted(values[part], "right")
        return places

    @cached_property
    def _first_items(self) -> NDArray[Any]:
        return np.array([self._read(first, first + 1)[0] for first in self._bounds[:-1]])

    def _pieces_for(
        self, keys: Nodes, first_keys: NDArray[Any]
    ) -> Iterator[tuple[int, NDArray[Any], slice]]:
        """Each piece that some keys fall in: where it starts, its items, and which keys."""
        cuts = np.append(keys.searchsorted(first_keys), len(keys))
        for number in np.flatnonzero(np.diff(cuts)):
            first, stop = self._bounds[number : number + 2]
            yield first, self._read(first, stop), slice(*cuts[number : number + 2])

    def _read(self, first: int, stop: int) -> NDArray[Any]:
        width = self.itemsize
        unread = whole = np.empty((stop - first) * width, np.uint8)
        number = bisect.bisect_right(self._bounds, first) - 1
        while first < stop:
            piece, skipped = self._pieces[number], (first - self._bounds[number]) * width
            size = min(len(unread), (self._bounds[number + 1] - first) * width)
            if self._file:
                self._file.read_into(piece + skipped, unread[:size])
            else:
                unread[:size] = piece[skipped : skipped + size]
            unread, number = unread[size:], number + 1
            first = self._bounds[number]
        return whole.view(self.dtype)


class ScatteredFloats:
    """Floats that are all put in their places, in any order, and then read from the first on."""

    def __init__(self, size: int, space: Workspace) -> None:
        self._space = space
        self._values = np.empty(min(size, space.bucket))  # of one bucket
        self._file = ScratchFile() if size > space.bucket else None
        self._loaded = -1
        self._stops = list(range(0, size, space.bucket))  # of what each bucket has in the file

    def put(self, places: Nodes, values: Floats) -> None:
        if not self._file:
            self._values[places] = values
            return
        buckets, places = np.divmod(places, self._space.bucket)
        by_bucket = buckets.astype(np.min_scalar_type(len(self._stops))).argsort(kind="stable")
        placed = np.empty(len(places), _PLACED)
        placed["place"], placed["value"] = places[by_bucket], values[by_bucket]
        counts = np.bincount(buckets)
        for bucket in np.flatnonzero(counts):
            own, placed = placed[: counts[bucket]], placed[counts[bucket] :]
            self._file.write(self._stops[bucket] * _PLACED.itemsize, own)
            self._stops[bucket] += len(own)

    def __getitem__(self, places: slice) -> Floats:
        if not self._file:
            return self._values[places]
        unread = values = np.empty(places.stop - places.start)
        while len(unread):
            bucket, first = divmod(places.stop - len(unread), self._space.bucket)
            if bucket != self._loaded:
                self._load(self._file, bucket)
            found = self._values[first : first + len(unread)]
            unread[: len(found)], unread = found, unread[len(found) :]
        return values

    def _load(self, file: ScratchFile, bucket: int) -> None:
        stop, space = self._stops[bucket], self._space
        for first in range(bucket * space.bucket, stop, space.part):
            placed = np.empty(min(space.part, stop - first), _PLACED)
            file.read_into(first * _PLACED.itemsize, placed)
            self._values[placed["place"]] = placed["value"]
        self._loaded = bucket


@contextlib.contextmanager
def _reporting_no_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"The counts cannot be kept in {tempfile.gettempdir()} ({error.strerror}); set TMPDIR "
            "to a folder with more room. A 5-gram of words needs about 80 bytes a token."
        ) from error
