"""An n-gram model that is too large for memory, on its way to a file."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from lutlm import container, files
from lutlm.ngram.kneser_ney import TapedLevel
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import Level
from lutlm.ngram.tapes import Tape
from lutlm.text.lexicon import Lexicon

_ITEMS_PER_PART = 1 << 18


class TapedModel(NgramModel):
    """It has no engine, and can only be written: as ARPA, or by `save`."""

    def __init__(self, lexicon: Lexicon, levels: list[TapedLevel]) -> None:
        self._lexicon, self._checksum = lexicon, None
        self._levels = [levels[0].read(), *cast(list[Level], levels[1:])]

    def save(self, path: str | os.PathLike[str]) -> None:
        files.replace({Path(path): _streamed(self._to_contents())})


class _Outline:
    """Takes an array's place in a file's header, and brings no bytes."""

    def __init__(self, array: NDArray[Any] | Tape) -> None:
        self.dtype, self.itemsize = array.dtype, array.dtype.itemsize
        self.shape = (len(array),) if isinstance(array, Tape) else array.shape
        self.nbytes = int(np.prod(self.shape, dtype=np.int64)) * self.itemsize

    def __array__(self, *_: object, **__: object) -> NDArray[Any]:
        return np.zeros(0, self.dtype)


def _streamed(contents: container.Contents) -> Iterator[bytes]:
    """As `container.write` would write them. The arrays are read twice: first for the checksum."""
    outlines: Any = {name: _Outline(array) for name, array in contents.arrays.items()}
    header = container.to_bytes(dataclasses.replace(contents, arrays=outlines))
    entries = json.loads(header[8:])
    checksum = entries.pop("__metadata__")["sha256"].encode()

    def bodies() -> Iterator[bytes]:
        for array in map(contents.arrays.__getitem__, entries):
            for first in range(0, len(array), _ITEMS_PER_PART):
                yield array[first : first + _ITEMS_PER_PART].tobytes()

    digest = hashlib.sha256(header.replace(checksum, b"0" * len(checksum), 1))
    for body in bodies():
        digest.update(body)
    return itertools.chain([header.replace(checksum, digest.hexdigest().encode(), 1)], bodies())
