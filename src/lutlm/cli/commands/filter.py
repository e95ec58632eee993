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
from lutlm.tasks.scorer import Scorer
from lutlm.text.reading.paths import STANDARD_INPUT, existing_path
from lutlm.text.reading.records import RECORD_FORMATS, RecordReader


def filter_corpus(
    model: Model,
    file: Text = STANDARD_INPUT,
    max_perplexity: Annotated[
        float | None, Option(help="Keep records whose perplexity is at most this.")
    ] = None,
    min_perplexity: Annotated[
        float | None, Option(help="Keep records whose perplexity is at least this.")
    ] = None,
    percentile: Annotated[
        float | None,
        Option(
            help="Keep this per cent of all the records, and their ties: those with the lowest "
            "perplexity that are within the other bounds. The records go through a temporary "
            "file, and take 16 bytes of memory each."
        ),
    ] = None,
    max_unknown: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Keep records in which at most this fraction of the tokens, from 0 to 1, is "
            "unknown. A subword that is a bare byte counts as unknown.",
        ),
    ] = None,
    max_repeated: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Keep records in which at most this fraction of the tokens, from 0 to 1, is "
            "repeated. A token is repeated if it is in a run of 3 words, 6 subwords or 16 "
            "characters that came earlier in the record.",
        ),
    ] = None,
    shares: Annotated[
        bool,
        Option(
            "--shares",
            help="Add the perplexity and those two fractions, as unknown_share and repeated_share.",
        ),
    ] = False,
    annotate: Annotated[
        bool, Option("--annotate", help="Add the perplexity even when choosing records.")
    ] = False,
    format: Annotated[
        str | None,
        Option(
            metavar="|".join(RECORD_FORMATS),
            help="The input's format. By default its name tells, or else its first lines.",
        ),
    ] = None,
    field: Field = None,
    encoding: Encoding = None,
    key: Annotated[str, Option(help="The JSON field to put the perplexity in.")] = "perplexity",
    unit: ModelUnit = None,
    tokenizer: ModelTokenizer = None,
    fold: ModelFold = None,
    case: Case = None,
    threads: Threads = 1,
) -> None:
    """Add each record's perplexity, or keep records by it.

    A record is a line of text, or a record of JSON Lines, Parquet or CSV. Records keep their order
    and spelling, blank lines are dropped, and a table's row is printed as a line of JSON. With no
    bound, every record is printed with its perplexity: as a field, or before the line with a tab.

    The perplexity pays for spelling out unknown words, where the model has a speller. A bound suits
    only the model that it was chosen for.

    A malformed record is left out with a warning. That is an error only if no record could be read.
    """
    bounds = Bounds(min_perplexity, max_perplexity, max_unknown, max_repeated)
    chooses = bounds != Bounds() or percentile is not None
    keys = (key, *SHARE_KEYS) if shares else (key,) * (annotate or not chooses)
    reader = RecordReader(field, format, encoding)
    run = Filter(reader, bounds, percentile, keys)
    path = existing_path(file)
    scorer = Scorer(lutlm.load(model, unit=unit, tokenizer=tokenizer, fold=fold), case, threads)
    for lines in run.run(scorer, path):
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
    if chooses or reader.malformed:
        summary = f"kept {run.kept:,} of {counted(reader.read, 'record')}"
        summary += f", up to perplexity {run.bounds.highest:.7g}" * bool(percentile and run.kept)
        summary += f"; left out {reader.malformed:,} malformed" * bool(reader.malformed)
        print(summary, file=sys.stderr)
