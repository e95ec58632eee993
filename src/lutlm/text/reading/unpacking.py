"""From a stream that may be compressed to the bytes inside it, as they arrive."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any, cast

from lutlm.errors import TextError

MOST_COMPRESSIONS = 8
_CHUNK_BYTES = 1 << 18
_SIGNATURE_BYTES = 10
# gzip, bzip2, xz and zstd. xopen would take any line that starts "BZh" for bzip2.
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh[1-9](1AY&SY|\x17rE8P\x90)|\xfd7zXZ\0|\x28\xb5\x2f\xfd")
_SKIPPED_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # pzstd's, which xopen does not know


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
    if (is_framed := _SKIPPED_FRAME.match(head)) or _COMPRESSED.match(head):
        from xopen import xopen  # here, so that plain text does not wait for every decompressor

        if not compressions_left:
            raise TextError(
                f"{name} is compressed over {MOST_COMPRESSIONS} times, one inside the other; "
                "unpack it first."
            )
        whole = io.BufferedReader(_Rewound(head, stream))
        with xopen(whole, "rb", threads=0, format="zst" if is_framed else None) as inner:
            yield from _chunks(cast(io.BufferedIOBase, inner), name, compressions_left - 1)
        return
    yield head
    # A terminal reports its end only once.
    while chunk and (chunk := stream.read1(_CHUNK_BYTES)):
        yield chunk
