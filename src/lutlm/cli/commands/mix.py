"""`lutlm mix`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lutlm
from lutlm.cli.arguments import Encoding, Field, KeepEmptyLines
from lutlm.cli.lists import numbers_in
from lutlm.cli.printing import print_table, working
from lutlm.cli.saving import write_and_say
from lutlm.formats.writing import LUTLM, check_model_output
from lutlm.text.sources import corpus_at


def mix(
    models: Annotated[list[Path], Argument(help="Two or more model files, of any kinds.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    tune: Annotated[
        str | None, Option(metavar="FILE", help="Held-out text to choose the weights on.")
    ] = None,
    weights: Annotated[
        str | None,
        Option(metavar="W W...", help="In place of --tune. With neither, all are equal."),
    ] = None,
    keep_empty_lines: KeepEmptyLines = False,
    field: Field = None,
    encoding: Encoding = None,
) -> None:
    """Join models into one that averages their predictions."""
    check_model_output(output)
    given = numbers_in(weights, float, "--weights")
    text = None if tune is None else corpus_at(tune, field, encoding)
    with working("Mixing"):
        mixture = lutlm.mix(models, text, weights=given, keep_empty_lines=keep_empty_lines)
    info = mixture.info()
    rows = [
        [str(path), f"{weight:.4f}"] for path, weight in zip(models, info["weights"], strict=True)
    ]
    rows = [["model", "weight"], *rows]
    if tuning := info["tuning"]:
        perplexities = [f"{each:.2f}" for each in (*tuning["alone"], tuning["perplexity"])]
        rows.append(["mixture", ""])
        rows = [[*row, each] for row, each in zip(rows, ["perplexity", *perplexities], strict=True)]
    print_table([[*row, ""] for row in rows])
    write_and_say(mixture, output, LUTLM)
