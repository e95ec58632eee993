"""`lutlm filter`."""

from __future__ import annotations

import sys
from typing import Annotated

from typer import Option

import lutlm
from lutlm.cli.arguments import (
    Case,
    Encoding,
    Field,
    Model,
    ModelFold,
    ModelTokenizer,
    ModelUnit,
    Text,
    Threads,
)
from lutlm.cli.printing import counted
from lutlm.tasks.documents import Bounds
from lutlm.tasks.filtering import SHARE_KEYS, Filter
from lutlm.tasks.scorer import Judge
from lutlm.text.reading.paths import STANDARD_INPUT, existing_path
from lutlm.text.reading.records import RECORD_FORMATS, RecordReader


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
