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
        str | None, Option(help="A text to show; by default, the model's own samples.")
    ] = None,
    against: Annotated[Path | None, Option(help="A second model, to compare with.")] = None,
    field: Field = None,
    encoding: Encoding = None,
) -> None:
    """Write one page that shows a model at work, and what is inside it."""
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
