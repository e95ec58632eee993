"""The command's entry point, and how errors and warnings are shown."""

from __future__ import annotations

import contextlib
import gc
import io
import os
import sys
import warnings
from typing import Any

from lutlm.cli.printing import print_error
from lutlm.errors import LutlmError


def _run() -> None:
    # What is imported lives to the end. Searching it for garbage, now and again at exit, would
    # take a tenth of a short command's time.
    gc.disable()
    try:
        from lutlm.cli.commands import app

        app(prog_name="lutlm")
    finally:
        gc.enable()
        sys.stdout.flush()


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
        _run()
    except KeyboardInterrupt:
        sys.exit(130)
    except LutlmError as error:
        print_error(error)
        sys.exit(1)
    except MemoryError:
        sys.exit("lutlm: error: Out of memory; use less text, or a smaller preset or vocabulary.")
    except OSError as error:
        # Python would try the failed output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"lutlm: error: {error}")
