"""The `.lutlm` file: named arrays and JSON, in safetensors' layout, with a version and checksum.

It knows no kind of model. `docs/file-format.md` describes the bytes.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import math
import mmap
import os
import re
import struct
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import ModelFileError, OptionError, OutputError, UnknownKindError
from lutlm.support import files

_Data: TypeAlias = bytes | mmap.mmap

FORMAT_VERSION = 2
FINGERPRINT_BYTES = 8
MOST_HEADER_BYTES = 100_000_000  # as in safetensors; parsed JSON takes many times its size

_LENGTH = struct.Struct("<Q")
# Every version's header opens with these bytes, so that the checksum has a fixed place.
_OPENING = b'{"__metadata__":{"format":"lutlm","sha256":"'
_BLANK_CHECKSUM = b"0" * 64
_CHECKSUM_START = _LENGTH.size + len(_OPENING)
_CHECKSUM_STOP = _CHECKSUM_START + len(_BLANK_CHECKSUM)
_SIZE_FIELD = re.compile(rb'","bytes":"(\d{20})"')
_FIXED_BYTES = _CHECKSUM_STOP + len('","bytes":""') + 20
_KIND_FIELD = re.compile(rb',"version":"\d+","kind":"([a-z-]+)"')
_KIND_FIELD_BYTES = 64
_ROWS_PER_PART = 1 << 18
_DTYPES = {
    "I8": "i1",
    "U8": "u1",
    "I16": "<i2",
    "I32": "<i4",
    "I64": "<i8",
    "F32": "<f4",
    "F64": "<f8",
}
_DTYPE_NAMES = {np.dtype(code): name for name, code in _DTYPES.items()}
_REMEDY = "copy the file again, or make the model again."


@dataclass(frozen=True)
class Contents:
    kind: str
    description: Mapping[str, Any]  # anything that JSON can hold
    arrays: Mapping[str, NDArray[Any]]
    checksum: bytes | None = None  # known only if these are the contents of a file
    version: int = 1  # the first that can hold them, so that an older lutlm opens all it can


def to_bytes(contents: Contents) -> bytes:
    return b"".join(_signed_parts(contents))


def size(contents: Contents) -> int:
    return sum(map(len, _parts(contents)))


def fingerprint(contents: Contents) -> bytes:
    """A few bytes of the checksum, with which a state names the model that made it."""
    parts = _parts(contents)
    checksum = contents.checksum or _checksum(next(parts), parts)
    return bytes.fromhex(checksum.decode())[:FINGERPRINT_BYTES]


def from_bytes(data: _Data, name: str) -> Contents:
    """The arrays are read-only views of `data`; `name` is for messages."""
    _check_opening(data[:_FIXED_BYTES], name)
    _check_whole(data, name)
    with reporting_invalid(name):
        body = _LENGTH.size + _LENGTH.unpack_from(data)[0]
        if body > MOST_HEADER_BYTES:
            raise ValueError(f"its header claims over {MOST_HEADER_BYTES:,} bytes")
        entries = dict(json.loads(data[_LENGTH.size : body]))
        metadata = entries.pop("__metadata__")
        version = int(metadata["version"])
        if not 1 <= version <= FORMAT_VERSION:
            raise ModelFileError(
                f"{name} has format version {version}, but this lutlm reads up to version "
                f"{FORMAT_VERSION}; upgrade lutlm."
            )
        arrays = {key: _view(memoryview(data)[body:], entry) for key, entry in entries.items()}
        description = dict(json.loads(metadata["description"]))
        checksum = data[_CHECKSUM_START:_CHECKSUM_STOP]
        return Contents(str(metadata["kind"]), description, arrays, checksum, version)


@contextlib.contextmanager
def reporting_invalid(name: str) -> Iterator[None]:
    """Report whatever goes wrong in interpreting a file's contents as a fault of that file."""
    try:
        yield
    except UnknownKindError as error:
        raise ModelFileError(f"{name} {error}") from error
    except (ModelFileError, OptionError):  # a bad setting is no fault of the file's
        raise
    except RecursionError as error:
        cause: object = f"it is nested past Python's limit of {sys.getrecursionlimit():,} calls"
        raise ModelFileError(f"{name} is invalid ({cause}); {_REMEDY}") from error
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ModelFileError(f"{name} is invalid ({cause}); {_REMEDY}") from error


def read(path: Path, mapped_kinds: Collection[str] = ()) -> Contents:
    """A file of one of `mapped_kinds` is mapped into memory, where processes share it."""
    with _opened(path) as stream:
        head = stream.read(_FIXED_BYTES + _KIND_FIELD_BYTES)
        _check_opening(head, str(path))  # before reading what may be a huge corpus
        kind = _KIND_FIELD.match(head, _FIXED_BYTES)
        mapped = _map(stream) if kind and kind[1].decode() in mapped_kinds else None
        data = mapped or _whole(stream, head)
    return from_bytes(data, str(path))


def map_bytes(path: Path) -> NDArray[np.uint8]:
    """Of a model in another program's format, mapped as ours are."""
    with _opened(path) as stream:
        return np.frombuffer(_map(stream) or stream.read(), np.uint8)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with files.open_replaceable(path) as stream:
            yield stream
    except FileNotFoundError as error:
        raise ModelFileError(f"{path} does not exist; check the path.") from error
    except OSError as error:
        raise ModelFileError(
            f"{path} cannot be read ({error.strerror}); give a model file that you may read."
        ) from error


def write(path: Path, contents: Contents) -> None:
    files.replace({path: _signed_parts(contents)})


def is_container(path: Path) -> bool:
    """Whether a file starts as ours do, whole or not."""
    with path.open("rb") as stream:
        return stream.read(_CHECKSUM_START)[_LENGTH.size :] == _OPENING


def _whole(stream: BinaryIO, head: bytes) -> bytes:
    if not stream.seekable():
        return head + stream.read()
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    return stream.read(size)  # with its size known, nothing is copied


def _map(stream: BinaryIO) -> mmap.mmap | None:
    with contextlib.suppress(OSError, ValueError):  # a pipe cannot be mapped
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    return None


def _parts(contents: Contents) -> Iterator[memoryview]:
    """The header with a blank checksum, and then the arrays' bytes, which are not copied.

    They are taken a slice at a time, so an array may lie on disk and be larger than memory.
    """
    # Widest items first, so that every array is aligned with no gaps between them.
    arrays = sorted(contents.arrays.items(), key=lambda item: (-item[1].itemsize, item[0]))
    entries, offset = {}, 0
    for name, array in arrays:
        entries[name] = {
            "dtype": _DTYPE_NAMES[array.dtype],
            "shape": array.shape,
            "data_offsets": [offset, offset := offset + array.nbytes],
        }

    def header(file_bytes: int) -> bytes:
        metadata = {
            "format": "lutlm",
            "sha256": _BLANK_CHECKSUM.decode(),
            "bytes": f"{file_bytes:020}",
            "version": str(contents.version),
            "kind": contents.kind,
            "description": json.dumps(contents.description, sort_keys=True),
        }
        text = json.dumps({"__metadata__": metadata, **entries}, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 8)
        return _LENGTH.pack(len(text)) + text

    yield memoryview(header(len(header(0)) + offset))
    for _, array in arrays:
        rows = array if array.shape else np.ravel(array)
        for first in range(0, len(rows), _ROWS_PER_PART):
            yield np.ravel(rows[first : first + _ROWS_PER_PART]).view(np.uint8).data


def _signed_parts(contents: Contents) -> Iterator[bytes | memoryview]:
    header = next(bodies := _parts(contents))
    if len(header) > MOST_HEADER_BYTES:
        raise OutputError(
            f"The model's description is over {MOST_HEADER_BYTES:,} bytes, so it could not be read "
            "back; shorten its states' names, or write it as OpenFst text."
        )
    signed = header[:_CHECKSUM_START], _checksum(header, bodies), header[_CHECKSUM_STOP:]
    return itertools.chain(signed, itertools.islice(_parts(contents), 1, None))


def _checksum(first: memoryview, others: Iterable[memoryview] = ()) -> bytes:
    digest = hashlib.sha256(first[:_CHECKSUM_START])
    for part in itertools.chain([memoryview(_BLANK_CHECKSUM), first[_CHECKSUM_STOP:]], others):
        digest.update(part)
    return digest.hexdigest().encode()


def _check_opening(data: bytes, name: str) -> None:
    opening = data[_LENGTH.size : _CHECKSUM_START]
    if not _OPENING.startswith(opening):
        raise ModelFileError(
            f"{name} is not a lutlm model, or its start is damaged; give a .lutlm file, an ARPA "
            "file, a KenLM binary, OpenFst text or a PAutomaC model."
        )
    if data and not opening:
        raise ModelFileError(f"{name} is cut short, or is not a lutlm model; {_REMEDY}")
    if len(data) < _FIXED_BYTES:
        raise ModelFileError(f"{name} is {'cut short' if data else 'empty'}; {_REMEDY}")


def _check_whole(data: _Data, name: str) -> None:
    if data[_CHECKSUM_START:_CHECKSUM_STOP] == _checksum(memoryview(data)):
        return
    field = _SIZE_FIELD.match(data[:_FIXED_BYTES], _CHECKSUM_STOP)
    if field and len(data) < int(field[1]):
        raise ModelFileError(
            f"{name} is cut short: it has {len(data):,} of its {int(field[1]):,} bytes; {_REMEDY}"
        )
    raise ModelFileError(f"{name} is damaged: its checksum does not match; {_REMEDY}")


def _view(body: memoryview, entry: Mapping[str, Any]) -> NDArray[Any]:
    dtype, shape = np.dtype(_DTYPES[entry["dtype"]]), entry["shape"]
    start, stop = entry["data_offsets"]
    if not all(type(number) is int and number >= 0 for number in (*shape, start, stop)):
        raise ValueError("an array's shape or place is not made of whole numbers")
    if stop > len(body) or stop - start != math.prod(shape) * dtype.itemsize:
        raise ValueError("an array does not fit its place in the file")
    return np.require(np.frombuffer(body[start:stop], dtype).reshape(shape), requirements="A")
