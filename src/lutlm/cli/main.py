"""The command's entry point, and how errors and warnings are shown."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import lutlm
from lutlm.cli.overlap import kept_apart
from lutlm.cli.printing import print_error
from lutlm.cli.scores import print_scores
from lutlm.text.reading.paths import STANDARD_INPUT


def _run(arguments: list[str]) -> None:
    # Scripts call `score` again and again, and Typer would take a third of each call's time.
    is_plain = len(arguments) in (2, 3) and not any(each.startswith("-") for each in arguments)
    if is_plain and arguments[0] == "score":
        model, file = (*arguments, STANDARD_INPUT)[1:3]
        with kept_apart([model, file]):
            print_scores(lutlm.load(Path(model)), file, threads=1)
    else:
        from lutlm.cli.commands import app

        app(prog_name="lutlm")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    with contextlib.suppress(OSError):
        print(f"lutlm: warning: {message}", file=sys.stderr)


def _settle_streams() -> None:
    """`print` takes a closed standard error for standard output."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", errors="ignore")  # noqa: SIM115
    if sys.stdout is None:
        sys.exit(
            f"lutlm: error: Standard output is closed; to discard it, send it to {os.devnull}."
        )
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Input is read as UTF-8 whatever the locale, so output is written as that too.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def main() -> None:
    warnings.showwarning = _show_warning
    _settle_streams()
    try:
        try:
            _run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except lutlm.LutlmError as error:
        print_error(error)
        sys.exit(1)
    except MemoryError:
        sys.exit("lutlm: error: Out of memory; use less text, or a smaller preset or vocabulary.")
    except OSError as error:
        # Python would try the failed output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"lutlm: error: {error}")
