"""From a stream that may be compressed to the bytes inside it, as they arrive."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any, cast

from xopen import xopen

from lutlm.errors import TextError

MOST_COMPRESSIONS = 8
_CHUNK_BYTES = 1 << 18
_SIGNATURE_BYTES = 10
# xopen does not know the frame that pzstd opens with, and takes a line that starts "BZh" for bzip2.
_SKIPPED_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")
_WORD_LIKE_BZIP2 = re.compile(rb"BZh(?![1-9](1AY&SY|\x17rE8P\x90))")


def unpacked(stream: io.BufferedIOBase, name: str) -> Iterator[bytes]:
    """The first chunk is there even if it is empty. The content tells, and never the name."""
    try:
        yield from _chunks(stream, name, MOST_COMPRESSIONS)
    except (TextError, MemoryError):
        raise
    except Exception as error:  # each library that xopen may choose has an error of its own
        raise TextError(
            f"{name} is cut short or damaged ({error}); copy or compress it again."
        ) from error


class _Rewound(io.RawIOBase):
    """A stream with the bytes already taken from it put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto1(buffer)


def _chunks(stream: io.BufferedIOBase, name: str, compressions_left: int) -> Iterator[bytes]:
    head = b""
    while chunk := stream.read1(_CHUNK_BYTES):
        head += chunk
        if len(head) >= _SIGNATURE_BYTES or b"\n" in head:
            break
    if head and not _WORD_LIKE_BZIP2.match(head):
        whole = io.BufferedReader(_Rewound(head, stream))
        with xopen(whole, "rb", threads=0, format=_SKIPPED_FRAME.match(head) and "zst") as inner:
            if inner is not whole:
                if not compressions_left:
                    raise TextError(
                        f"{name} is compressed over {MOST_COMPRESSIONS} times, one inside the "
                        "other; unpack it first."
                    )
                yield from _chunks(cast(io.BufferedIOBase, inner), name, compressions_left - 1)
                return
    yield head
    # A terminal reports its end only once.
    while chunk and (chunk := stream.read1(_CHUNK_BYTES)):
        yield chunk
