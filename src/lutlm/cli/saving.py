"""Writing the model that a command has made, and saying so."""

from __future__ import annotations

from pathlib import Path

from lutlm import formats
from lutlm.automata.acceptor import Acceptor
from lutlm.automata.finite import FiniteAutomaton
from lutlm.automata.kinds import AnyAutomaton
from lutlm.cli.printing import counted
from lutlm.errors import OutputError
from lutlm.formats.writing import LUTLM, check_output, format_of
from lutlm.ngram.backoff_model import BackoffModel


def write_and_say(model: Acceptor | AnyAutomaton, path: Path, format: str | None = None) -> None:
    formats.write(model, path, format)
    size = ""
    if isinstance(model, FiniteAutomaton):
        size = f" ({counted(model.states, 'state')}, {counted(model._graph.arcs, 'arc')})"
    elif isinstance(model, BackoffModel):
        size = f" ({counted(sum(model._counts()), 'n-gram')})"
    print(f"wrote {path}{size}")


def check_network_output(output: Path) -> None:
    if format_of(output, None) != LUTLM:
        raise OutputError(f"A network can be written only as a .lutlm file, not as {output.name}.")
    check_output(output)
