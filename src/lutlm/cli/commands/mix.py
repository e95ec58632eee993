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
        str | None,
        Option(
            metavar="FILE",
            help="Held-out text. The weights with the lowest perplexity on it are chosen. With "
            "10,000 tokens or more, an n-gram model's weight also depends on how much of the "
            "context it knows.",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        Option(
            metavar="W W...",
            help="The weights, in place of --tune. They are scaled to sum to 1. With neither "
            "option, all are equal.",
        ),
    ] = None,
    keep_empty_lines: KeepEmptyLines = False,
    field: Field = None,
    encoding: Encoding = None,
) -> None:
    """Join models into one that averages their predictions.

    The models must cut text alike, and their vocabularies are joined. Perplexities over different
    vocabularies do not compare, so --tune prints each model's over the joint one. An n-gram model
    that is not normalised is normalised first, unless it is a KenLM binary.
    """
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
