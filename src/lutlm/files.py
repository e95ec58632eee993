"""Writing files so that a failure at any point leaves the old ones whole."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from lutlm.errors import OutputError

_GZIP = 16 + zlib.MAX_WBITS


def replace(contents: Mapping[Path, Iterable[bytes | memoryview]]) -> None:
    """Write every file's parts aside, and only then move each into its place."""
    with contextlib.ExitStack() as stack:
        moves = []
        for path, parts in contents.items():
            temporary, target = stack.enter_context(_temporary_beside(path))
            with temporary.open("xb") as stream:
                stream.writelines(parts)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            moves.append((temporary, target))
        for temporary, target in moves:
            os.replace(temporary, target)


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
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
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
