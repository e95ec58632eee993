"""Writing files so that a failure at any point leaves the old ones whole."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from lutlm.errors import OutputError

_GZIP = 16 + zlib.MAX_WBITS
_REPLACES_OPEN_FILES = sys.platform != "win32"
_DELETE_ON_CLOSE = 0x40  # `os.O_TEMPORARY`, which only Windows has


def replace(contents: Mapping[Path, Iterable[bytes | memoryview]]) -> None:
    """Write every file's parts aside, and only then move each into its place."""
    with contextlib.ExitStack() as stack:
        moves = []
        for path, parts in contents.items():
            temporary, target = stack.enter_context(_temporary_beside(path))
            with _named_when_whole(temporary) as stream:
                stream.writelines(parts)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            moves.append((temporary, target))
        if _REPLACES_OPEN_FILES:
            for temporary, target in moves:
                os.replace(temporary, target)
        else:
            _move_past_open_files(moves)


def open_replaceable(path: Path) -> BinaryIO:
    """For reading a file that stays open or mapped, without keeping `replace` from it."""
    if sys.platform == "win32":  # where `open` forbids deletion, and `mmap` copies its handle
        import ctypes
        import msvcrt
        from ctypes.wintypes import DWORD, HANDLE

        create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        create.restype = HANDLE
        generic_read, share_read_write_delete, open_existing = DWORD(1 << 31), 7, 3
        handle = create(
            str(path), generic_read, share_read_write_delete, None, open_existing, 0, None
        )
        if handle == HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        return open(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT), "rb")
    return path.open("rb")


def compressed_as_named(path: Path, parts: Iterable[bytes]) -> Iterator[bytes]:
    if path.suffix.lower() != ".gz":
        yield from parts
        return
    compressor = zlib.compressobj(wbits=_GZIP)
    yield from map(compressor.compress, parts)
    yield compressor.flush()


def check_writable(path: Path) -> None:
    """Fail now as `replace` would fail later."""
    with _temporary_beside(path) as (temporary, _):
        temporary.touch(exist_ok=False)


def _move_past_open_files(moves: list[tuple[Path, Path]]) -> None:
    """Windows replaces no open file, but renames one if all who have it open allow deletion."""
    if len(moves) == 1:
        with contextlib.suppress(PermissionError):
            return os.replace(*moves[0])  # with no moment at which the name is missing
    asides = {target: new.with_suffix(".old") for new, target in moves if target.exists()}
    with contextlib.ExitStack() as undoing:
        for source, destination in [*asides.items(), *moves]:
            try:
                os.replace(source, destination)
            except PermissionError as error:
                raise OutputError(
                    f"{source if source in asides else destination} cannot be replaced "
                    f"({error.strerror}); close any program that has it open, or choose another "
                    "path."
                ) from error
            undoing.callback(os.replace, destination, source)
        undoing.pop_all()
    for aside in asides.values():
        with contextlib.suppress(OSError):
            aside.chmod(stat.S_IREAD | stat.S_IWRITE)
            # A mapped file cannot be deleted, but it can be marked to go when it is last closed.
            os.close(os.open(aside, os.O_RDONLY | _DELETE_ON_CLOSE))


@contextlib.contextmanager
def _named_when_whole(path: Path) -> Iterator[BinaryIO]:
    """Where a file can be made with no name, as on Linux, even a kill leaves none of it behind."""
    with contextlib.ExitStack() as stack:
        try:
            own_files = os.open("/proc/self/fd", os.O_RDONLY)
            stack.callback(os.close, own_files)
            unnamed = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
        except (AttributeError, OSError):
            unnamed = None
        stream = path.open("xb+") if unnamed is None else os.fdopen(unnamed, "wb+")
        stack.enter_context(stream)
        yield stream
        if unnamed is not None:
            try:
                os.link(str(unnamed), path, src_dir_fd=own_files)
            except OSError:  # a sandbox may forbid links, and the work must not be lost
                stream.seek(0)
                with path.open("xb") as named:
                    shutil.copyfileobj(stream, named)
                    named.flush()
                    os.fsync(named.fileno())


@contextlib.contextmanager
def _temporary_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))  # write through a link, not over it
    if os.path.exists(target) and not os.path.isfile(target):
        raise OutputError(f"{path} is a folder or a device; give the name of a file to write.")
    if not os.path.isdir(target.parent):
        raise OutputError(
            f"{path} cannot be written: the folder {target.parent} does not exist. "
            "Create it, or choose another path."
        )
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield temporary, target
    except OutputError:  # it already names the file at fault, which may be another
        raise
    except OSError as error:
        raise OutputError(
            f"{path} cannot be written ({error.strerror}); choose a folder that you may write "
            "to and that has free space."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
