"""`lutlm report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

import lutlm
from lutlm.cli.arguments import Encoding, Field, Model
from lutlm.errors import OptionError
from lutlm.support import files
from lutlm.text.sources import corpus_at


def report(
    model: Model,
    output: Annotated[Path, Option("--output", "-o", help="The page to write: a .html file.")],
    text: Annotated[
        str | None, Option(help="The text to show. By default, 12 of the model's own samples.")
    ] = None,
    against: Annotated[
        Path | None,
        Option(
            help="A second model. The page shows which wins on each token, or on each line if they "
            "cut text differently."
        ),
    ] = None,
    field: Field = None,
    encoding: Encoding = None,
) -> None:
    """Write a web page that shows a model at work.

    The page is one file that works offline. It shows the model's size and cost, and the first 3,000
    tokens of the text coloured by surprise. Pointing at a token gives the five likeliest in its
    place.

    For a trained model it shows the stages, the wires and the validation curve. For any one machine
    it shows the table, the state along the text, how long it remembers, and the tokens that move it
    most. Memory is measured in 300 trials: one token is replaced at random, and both versions run
    on for 20 tokens with no end of sentence. The tokens that move it are the best of the 2,000 most
    frequent, each tried in 8 places.

    For an automaton or a network it shows the graph, up to 30 states and 120 arcs, and the
    matrices, up to 128 states or 1,024 units.
    """
    from lutlm.report.page import Named, render  # `lutlm --help` starts sooner without it

    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{output} exists and is not a page; give a name that ends in .html.")
    files.check_writable(output)
    are_namesakes = against is not None and against.name == model.name

    def named(path: Path) -> Named:
        return Named(str(path) if are_namesakes else path.name, lutlm.load(path))

    path = None if text is None else corpus_at(text, field, encoding)
    files.replace({output: [render(named(model), path, named(against) if against else None)]})
    print(f"wrote {output}")
