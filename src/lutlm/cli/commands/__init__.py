"""All the commands, under their names. Each is imported only when it is asked for."""

from __future__ import annotations

import gc
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import lutlm
from lutlm.cli.lists import ListCommand
from lutlm.cli.overlap import guarded

# A module of this folder, and in it a function or a group of commands. `--help` keeps this order.
COMMANDS = {
    "train": "train:train",
    "ngram": "ngram:ngram",
    "mix": "mix:mix",
    "cost": "cost:cost",
    "score": "score:score",
    "perplexity": "query:perplexity",
    "next": "query:next_tokens",
    "complete": "keyboard:complete",
    "layer": "keyboard:layer",
    "sample": "query:sample",
    "info": "query:info",
    "report": "report:report",
    "rescore": "rescore:rescore",
    "filter": "filter:filter_corpus",
    "convert": "convert:convert",
    "learn": "finite_state:learn",
    "encode": "encode:encode",
    "extract": "finite_state:extract",
    "check": "finite_state:check",
    "equivalent": "finite_state:equivalent",
    "automaton": "automaton:app",
}
_PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None}


class _LazyCommands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        found = pkgutil.resolve_name(f"{__name__}.{COMMANDS[name]}")
        holder = typer.Typer(**_PLAIN)
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=name)
            return typer.main.get_group(holder).commands[name]
        holder.command(name, cls=ListCommand)(guarded(found))
        return typer.main.get_command(holder)

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _LazyCommands()
        super().__init__(**settings)


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    **_PLAIN,
)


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
    """Train like an RNN, run like a lookup table, check like an automaton.

    No command replaces a file that it reads. The exceptions are those that give back the model
    that they were given: an exact convert, train --start-from, and automaton's trim, push,
    minimise, determinise and separate.
    """
    if not gc.isenabled():  # `main` paused the collector, and by now the command is imported
        gc.freeze()
        gc.enable()
