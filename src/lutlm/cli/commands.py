"""All the commands, under their names."""

from __future__ import annotations

from typing import Annotated

import typer

import lutlm
from lutlm.cli import (
    algorithms,
    convert,
    cost,
    encode,
    finite_state,
    keyboard,
    mix,
    ngram,
    pipelines,
    query,
    report,
    train,
)
from lutlm.cli.lists import ListCommand
from lutlm.cli.overlap import guarded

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
app.command()(keyboard.complete)
app.command()(keyboard.layer)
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
for _command in (*app.registered_commands, *algorithms.app.registered_commands):
    _command.callback = _command.callback and guarded(_command.callback)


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
