"""The guard by which no command reads what it writes, or replaces what it reads."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from lutlm.errors import OutputError, TextError
from lutlm.text.reading import paths
from lutlm.text.reading.decoding import NotTextError
from lutlm.text.reading.paths import FileIdentity, FilePath, identity_of
from lutlm.text.reading.records import is_parquet
from lutlm.text.reading.sniffing import model_format_of

_OUTPUTS = "output", "target"
# Any other argument that is a `Path` is an input too.
_INPUTS_AS_STRINGS = (
    *("config", "corpus", "file", "nbest", "reference", "sentences", "tokenizer", "tune"),
    *("valid", "words"),
)
# These give back the model that they were given, improved, so they may do so in its place.
_UPDATED = {
    "convert": "source",
    "train": "start_from",
    **dict.fromkeys(("determinise", "minimise", "push", "separate", "trim"), "automaton"),
}


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    name = command.__name__

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        outputs = [path for key in _OUTPUTS if (path := arguments.get(key))]
        outputs += [beside for path in outputs for beside in _written_beside(path, name)]
        strings = (*_INPUTS_AS_STRINGS, *["text"] * (name == "report"))
        given = [
            (key, each)
            for key, value in arguments.items()
            for each in (value if isinstance(value, list | tuple) else [value])
            if each and key not in _OUTPUTS and (key in strings or isinstance(each, Path))
        ]
        _refuse_replacing([path for key, path in given if key != _UPDATED.get(name)], outputs)
        with _kept_apart([path for _, path in given], outputs):
            command(**arguments)

    return run


@contextlib.contextmanager
def _kept_apart(inputs: Iterable[FilePath], outputs: Iterable[Path]) -> Iterator[None]:
    """A file that is being written is refused as an input, and left out of a folder."""
    streams = {_identity_behind(sys.stdout), _identity_behind(sys.stderr)} - {None}
    for path in inputs:
        if _identity_of_input(path) in streams:
            raise OutputError(
                f"{paths.name_of(path)} is one of the inputs, and the command's output is sent to "
                "it too; send that to another file."
            )
    with paths.being_written(filter(None, [*streams, *map(identity_of, outputs)])):
        yield


def _refuse_replacing(inputs: list[FilePath], outputs: list[Path]) -> None:
    for output in outputs:
        if (identity := identity_of(output)) is None:
            continue
        if identity in map(_identity_of_input, inputs):
            raise OutputError(
                f"{output} is one of the inputs, so it is left alone; choose another output."
            )
        for folder in filter(paths.is_folder, map(Path, inputs)):
            if identity in map(identity_of, paths.files_under(folder)) and _is_text(output):
                raise OutputError(
                    f"{output} is one of the inputs, in {folder}, so it is left alone; choose "
                    "another output, or delete it first."
                )


def _written_beside(output: Path, command: str) -> list[Path]:
    # Here, since a command that writes nothing starts much sooner without the writers.
    from lutlm.formats.openfst import symbol_tables
    from lutlm.formats.writing import OPENFST, format_of

    if command == "train":
        return [checkpoint_of(output)]
    with contextlib.suppress(OutputError):  # which the command will raise in its turn
        if command not in ("layer", "mix", "rescore") and format_of(output, None) == OPENFST:
            return [symbol_tables.usual_path(output)]
    return []


def checkpoint_of(output: Path) -> Path:
    return output.parent / f"{output.name}.checkpoint"


def _is_text(path: Path) -> bool:
    """A model in a corpus's folder is what an earlier run left there."""
    if is_parquet(path):
        return True
    try:
        opening = paths.opening_lines(path)
    except TextError as error:
        return not isinstance(error, NotTextError)
    return bool(opening) and path.suffix != ".syms" and model_format_of(opening) is None


def _identity_of_input(path: FilePath) -> FileIdentity | None:
    is_piped = os.fspath(path) == paths.STANDARD_INPUT
    return _identity_behind(sys.stdin) if is_piped else identity_of(path)


def _identity_behind(stream: IO[str] | None) -> FileIdentity | None:
    with contextlib.suppress(OSError, ValueError):  # it may be no real file
        return identity_of(stream.fileno()) if stream else None
    return None
