"""From a stream of bytes to lines, whatever its compression, encoding and line ends."""

from __future__ import annotations

import bz2
import codecs
import functools
import gzip
import io
import itertools
import lzma
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from lutlm.errors import LutlmWarning, TextError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ASCII_SPACE = " \t\n\r\v\f"
PARQUET_START = b"PAR1\x15"
MOST_LINE_CHARACTERS = 500_000_000
_CHUNK_BYTES = 1 << 18
_SIGNATURE_BYTES = 10

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,  # in full, because "BZh" is also text
    rb"\xfd7zXZ\x00": lzma.open,
    # pzstd opens with a frame that is skipped, and `zstd --long` needs a window of up to 2 GB.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": functools.partial(
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an office document",
    b"\x93NUMPY": "a NumPy array",
    b"%PDF-": "a PDF document",
    PARQUET_START: "a Parquet table",
}
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
JSON_START = re.compile(r'[\s\ufeff]*\{\s*"')
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_ESCAPED_BYTE_AS_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}


class NotTextError(TextError):
    """The stream holds something other than text."""


def decode_line(line: bytes) -> str:
    """Decode UTF-8, reading any stray byte as Windows-1252, as files are read."""
    return line.decode("utf-8", "surrogateescape").translate(_ESCAPED_BYTE_AS_WINDOWS_1252)


def read_line_batches(
    stream: io.BufferedIOBase, name: str, keep_inner_marks: bool = False
) -> Iterator[list[str]]:
    """Yield lines without their ends, as soon as they arrive, so that a pipe is answered.

    Files joined by `cat` have byte-order marks in the middle too. Those go unless they are asked
    for: in a model that another program made from such text, they tell words apart.
    """
    try:
        texts = _decode(_decompress(stream), name)
        texts = (text if keep_inner_marks else text.replace("\ufeff", "") for text in texts)
        yield from _split_lines(texts, name)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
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


def _decompress(stream: io.BufferedIOBase) -> Iterator[bytes]:
    head = b""
    while chunk := stream.read1(_CHUNK_BYTES):
        head += chunk
        if len(head) >= _SIGNATURE_BYTES or b"\n" in head:
            break
    for signature, decompressor in _DECOMPRESSORS.items():
        if re.match(signature, head):
            yield from _decompress(decompressor(io.BufferedReader(_Rewound(head, stream))))
            return
    yield head
    # A terminal reports its end only once.
    while chunk and (chunk := stream.read1(_CHUNK_BYTES)):
        yield chunk


def _guess_encoding(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # UTF-16 with no mark: its spaces and line ends put zeros on one side of the byte pairs.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(1, 4 * min(even, odd), len(head) // 100):
        encoding = "utf-16-le" if odd > even else "utf-16-be"
        text = head.decode(encoding, "replace")
        # Sound and arrays of numbers have such zeros too, but few of them are spaces.
        if 25 * (text.count(" ") + text.count("\n") + text.count("\r")) > max(even, odd):
            return encoding
    return "utf-8"


def _refuse_binary(head: bytes, encoding: str, name: str) -> None:
    remedy = "give plain text, which may be compressed with gzip, bzip2, xz or zstd."
    if head.startswith(PARQUET_START):
        remedy = "one is read only as a corpus, from a file of its own that is not compressed."
    for signature, description in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise NotTextError(f"{name} is {description}, not text; {remedy}")
    if head[257:262] == b"ustar" and b"\0" in head[:257]:
        raise NotTextError(f"{name} is a tar archive, not text; unpack it and give the folder.")
    text = head.decode(encoding, "replace")
    if 2 * sum(bool(JSON_START.match(line)) for line in text.split("\n")) > text.count("\n"):
        return  # JSON Lines, where a crash may have left a record of zeros
    # Random bytes are 8% control characters; real text has a stray one at most.
    if len(_CONTROL.findall(text)) > max(2, len(text) // 100):
        raise NotTextError(f"{name} is a binary file, not text; {remedy}")


def _decode(chunks: Iterator[bytes], name: str) -> Iterator[str]:
    head = next(chunks)
    encoding = _guess_encoding(head)
    _refuse_binary(head, encoding, name)
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    line_number, warned = 1, False
    for chunk in itertools.chain([head], chunks, [b""]):
        text = decoder.decode(chunk, final=not chunk)
        if stray := _ESCAPED_BYTE.search(text):
            if not warned:
                _warn_of_stray_bytes(name, line_number + text.count("\n", 0, stray.start()))
                warned = True
            text = text.translate(_ESCAPED_BYTE_AS_WINDOWS_1252)
        line_number += text.count("\n")
        yield text


def _warn_of_stray_bytes(name: str, line_number: int) -> None:
    warnings.warn(
        f"{name} has bytes that are not UTF-8, first on line {line_number}; they are read as "
        "Windows-1252. If the file has another encoding, convert it to UTF-8 with iconv.",
        LutlmWarning,
        stacklevel=2,
    )


def _split_lines(texts: Iterator[str], name: str) -> Iterator[list[str]]:
    """A lone CR ends lines only where the text starts with such lines and no LF.

    Elsewhere it is white space, so that our line count is that of `wc -l` and `paste`.
    """
    cr_ends_lines = lf_ends_lines = False
    unfinished, length = [""], 0
    for text in filter(None, texts):
        if not (cr_ends_lines or lf_ends_lines):
            lf_ends_lines = "\n" in text
            cr_ends_lines = not lf_ends_lines and "\r" in (unfinished[-1][-1:] + text).rstrip("\r")
        unfinished.append(text)
        if cr_ends_lines and "\r" in unfinished[-2][-1:] + text:
            unfinished = [_cr_to_lf("".join(unfinished))]
        if "\n" in unfinished[-1]:
            *lines, rest = "".join(unfinished).split("\n")
            unfinished, length = [rest], len(rest)
            yield [line.rstrip("\r") for line in lines]
        elif (length := length + len(text)) > MOST_LINE_CHARACTERS:
            raise TextError(
                f"{name} has a line of over {MOST_LINE_CHARACTERS:,} characters; give text with a "
                "sentence on each line."
            )
    if last := "".join(unfinished):
        yield [last.rstrip("\r")]


def _cr_to_lf(text: str) -> str:
    """A final CR is left alone: the next chunk may start with its LF."""
    return re.sub(r"\r\n|\r(?!\Z)", "\n", text)
