"""The command's entry point, and how errors and warnings are shown."""

from __future__ import annotations

import io
import os
import sys
import warnings
from typing import Annotated, Any

import typer

import lutlm
from lutlm.cli import (
    algorithms,
    convert,
    cost,
    encode,
    finite_state,
    mix,
    ngram,
    pipelines,
    query,
    report,
    train,
)
from lutlm.cli.lists import ListCommand
from lutlm.cli.printing import print_error

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(train.train)
app.command(cls=ListCommand)(ngram.ngram)
app.command(cls=ListCommand)(mix.mix)
app.command()(cost.cost)
app.command()(query.score)
app.command()(query.perplexity)
app.command("next")(query.next_tokens)
app.command()(query.sample)
app.command()(query.info)
app.command()(report.report)
app.command()(pipelines.rescore)
app.command("filter")(pipelines.filter_corpus)
app.command(cls=ListCommand)(convert.convert)
app.command()(finite_state.learn)
app.command()(encode.encode)
app.command()(finite_state.extract)
app.command()(finite_state.check)
app.command()(finite_state.equivalent)
app.add_typer(algorithms.app, name="automaton")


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
    """Train like an RNN, run like a lookup table, check like an automaton."""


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
        print_error(error)
        sys.exit(1)
    except MemoryError:
        sys.exit("lutlm: error: Out of memory; use less text, or a smaller preset or vocabulary.")
    except OSError as error:
        # Python would try the failed output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"lutlm: error: {error}")
