"""The command's entry point, and how errors and warnings are shown."""

from __future__ import annotations

import io
import os
import sys
import warnings
from typing import Annotated, Any

import typer

import lutlm
from lutlm.cli import query, train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train.train, query.score, query.perplexity, query.sample, query.info):
    app.command()(command)
app.command("next")(query.next_tokens)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lutlm {lutlm.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Language models that train like an RNN and run like a lookup table."""


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"lutlm: warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Input is read as UTF-8 whatever the locale, so output is written as that too.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            app(prog_name="lutlm")
        finally:
            sys.stdout.flush()
    except lutlm.LutlmError as error:
        sys.exit(f"lutlm: error: {error}")
    except MemoryError:
        sys.exit("lutlm: error: Out of memory; use less text, or a smaller preset or vocabulary.")
    except OSError as error:
        # Python would try the failed output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"lutlm: error: {error}")
