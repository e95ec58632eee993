"""`lutlm rescore` and `lutlm filter`."""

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
    Encoding,
    Field,
    LayerFile,
    Model,
    ModelFold,
    ModelTokenizer,
    ModelUnit,
    Text,
    Threads,
)
from lutlm.cli.keyboard import with_layer
from lutlm.cli.printing import counted, print_facts
from lutlm.errors import OutputError, TextError
from lutlm.support import files
from lutlm.tasks.documents import Bounds
from lutlm.tasks.filtering import SHARE_KEYS, Filter
from lutlm.tasks.scorer import CASES, Judge
from lutlm.text.reading.paths import STANDARD_INPUT, existing_path, opening_lines
from lutlm.text.reading.records import RECORD_FORMATS, RecordReader
from lutlm.text.tokenizing.tokenizers import split_at_spaces

Case = Annotated[
    str | None, Option(metavar="|".join(CASES), help="Score the text in this case; keep its own.")
]


def rescore(
    model: Model,
    nbest: Annotated[str, Argument(help="Lines of: id, rank, the recogniser's score, words.")],
    tune: Annotated[
        tuple[str, str] | None,
        Option(metavar="NBEST REF", help="A development set to choose the three weights on."),
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="REF", help="Lines of: id, words. Gives the word error rate.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the chosen transcripts to this file.")
    ] = None,
    weight: Annotated[float | None, Option(help="On the model's natural logarithm.")] = None,
    length_bonus: Annotated[float | None, Option(help="Added for each word.")] = None,
    unknown_penalty: Annotated[float | None, Option(help="Taken for each unknown token.")] = None,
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

    Prints the transcripts, or with --reference the word error rate.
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


def filter_corpus(
    model: Model,
    file: Text = STANDARD_INPUT,
    max_perplexity: Annotated[float | None, Option(help="Keep records up to this.")] = None,
    min_perplexity: Annotated[float | None, Option(help="Keep records from this up.")] = None,
    percentile: Annotated[
        float | None, Option(help="Keep this per cent of the records, the least perplexing.")
    ] = None,
    max_unknown: Annotated[
        float | None, Option(metavar="SHARE", help="Keep records with up to this share unknown.")
    ] = None,
    max_repeated: Annotated[
        float | None, Option(metavar="SHARE", help="Keep records with up to this share repeated.")
    ] = None,
    shares: Annotated[
        bool,
        Option("--shares", help="Add the perplexity, and then those two shares of the tokens."),
    ] = False,
    annotate: Annotated[
        bool, Option("--annotate", help="Add the perplexity even when choosing records.")
    ] = False,
    format: Annotated[
        str | None, Option(metavar="|".join(RECORD_FORMATS), help="By default, the file tells.")
    ] = None,
    field: Field = None,
    encoding: Encoding = None,
    key: Annotated[str, Option(help="The JSON field to add.")] = "perplexity",
    unit: ModelUnit = None,
    tokenizer: ModelTokenizer = None,
    fold: ModelFold = None,
    case: Case = None,
    threads: Threads = 1,
) -> None:
    """Add each record's perplexity, or keep records by it.

    The perplexity pays for spelling unknown words, where the model has a speller.
    """
    bounds = Bounds(min_perplexity, max_perplexity, max_unknown, max_repeated)
    chooses = bounds != Bounds() or percentile is not None
    keys = (key, *SHARE_KEYS) if shares else (key,) * (annotate or not chooses)
    reader = RecordReader(field, format, encoding)
    run = Filter(reader, bounds, percentile, keys)
    path = existing_path(file)
    judge = Judge(lutlm.load(model, unit=unit, tokenizer=tokenizer, fold=fold), case, threads)
    for lines in run.run(judge, path):
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
    if chooses or reader.malformed:
        summary = f"kept {run.kept:,} of {counted(reader.read, 'record')}"
        summary += f", up to perplexity {run.bounds.highest:.7g}" * bool(percentile and run.kept)
        summary += f"; left out {reader.malformed:,} malformed" * bool(reader.malformed)
        print(summary, file=sys.stderr)
