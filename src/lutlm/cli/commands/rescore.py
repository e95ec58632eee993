"""`lutlm rescore`."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import sys
from collections.abc import Container
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lutlm
from lutlm import tasks
from lutlm.cli.arguments import (
    AsJson,
    Case,
    Encoding,
    LayerFile,
    Model,
    ModelFold,
    ModelTokenizer,
    ModelUnit,
    Threads,
)
from lutlm.cli.commands.keyboard import with_layer
from lutlm.cli.printing import print_facts
from lutlm.errors import OutputError, TextError
from lutlm.support import files
from lutlm.text.reading.paths import opening_lines
from lutlm.text.tokenizing.tokenizers import split_at_spaces


def rescore(
    model: Model,
    nbest: Annotated[
        str,
        Argument(
            help="Lines of: an utterance's id, a rank, the recogniser's score (higher is better), "
            "the words."
        ),
    ],
    tune: Annotated[
        tuple[str, str] | None,
        Option(
            metavar="NBEST REF",
            help="A development list and its references. The three weights with the fewest word "
            "errors on it are chosen.",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        Option(
            metavar="REF",
            help="The true transcripts, as lines of an id and the words, or in sclite's trn or STM "
            "form.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Write the chosen transcripts to this file. It replaces no other kind of file.",
        ),
    ] = None,
    weight: Annotated[
        float | None,
        Option(
            help="Multiplies the model's natural logarithm. The default, 0.4, suits scores that "
            "are natural logarithms too."
        ),
    ] = None,
    length_bonus: Annotated[
        float | None, Option(help="Added for each word; -0.4 by default.")
    ] = None,
    unknown_penalty: Annotated[
        float | None, Option(help="Subtracted for each unknown token; 6 by default.")
    ] = None,
    layer: LayerFile = None,
    unit: ModelUnit = None,
    tokenizer: ModelTokenizer = None,
    fold: ModelFold = None,
    case: Case = None,
    encoding: Encoding = None,
    threads: Threads = 1,
    as_json: AsJson = False,
) -> None:
    """Choose the best hypotheses of an n-best list.

    Each utterance gets the hypothesis with the highest total:

    \b
      score + weight * ln p + length_bonus * words - unknown_penalty * unknown

    It prints the transcripts, or writes them with -o. With --reference it prints word error rates
    in per cent: wer; wer_before, of the hypotheses ranked first; wer_oracle, of the best in each
    list; and with --tune, wer_tuning.

    Columns may be separated by tabs, spaces, commas, semicolons or |, and a row of headings may
    name them in any order.
    """
    if output is not None:
        files.check_writable(output)
    asked = {"weight": weight, "length_bonus": length_bonus, "unknown_penalty": unknown_penalty}
    given = {name: value for name, value in asked.items() if value is not None}
    weights = tasks.Weights(**given) if given else None
    result = tasks.rescore(
        with_layer(lutlm.load(model, unit=unit, tokenizer=tokenizer, fold=fold), layer),
        nbest,
        reference,
        tune=tune,
        weights=weights,
        case=case,
        encoding=encoding,
        threads=threads,
    )
    rates = {name: rate for name, rate in vars(result).items() if isinstance(rate, float)}
    facts = rates | dataclasses.asdict(result.weights) | {"utterances": len(result.transcripts)}
    text = "".join(
        f"{name} {words}".rstrip(" ") + "\n" for name, words in result.transcripts.items()
    )
    if output is not None:
        _require_replaceable(output, result.transcripts)
        parts = [text.encode("utf-8", "backslashreplace")]
        files.replace({output: files.compressed_as_named(output, parts)})
    if output is not None or reference is not None:
        print_facts(facts, as_json)
    elif as_json:
        print_facts(facts | {"transcripts": result.transcripts}, as_json)
    else:
        print(text, end="")
        with contextlib.redirect_stdout(sys.stderr):
            print_facts(facts, as_json)


def _require_replaceable(output: Path, utterances: Container[str]) -> None:
    if not output.exists():
        return
    with contextlib.suppress(TextError):
        rows = filter(None, map(split_at_spaces, opening_lines(output)))
        openings = (
            itertools.accumulate(row, "{} {}".format) for row in rows
        )  # ids may have spaces
        if all(any(each in utterances for each in row) for row in openings):
            return
    raise OutputError(
        f"{output} exists and is not transcripts of these utterances, so it is left alone; choose "
        "another output, or delete it first."
    )
