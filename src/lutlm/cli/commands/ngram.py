"""`lutlm ngram`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lutlm.cli.arguments import (
    Corpus,
    Encoding,
    Field,
    Fold,
    KeepEmptyLines,
    Prune,
    TokenizerName,
    TokenUnit,
    VocabularySize,
)
from lutlm.cli.lists import numbers_in
from lutlm.cli.printing import counted, working
from lutlm.cli.saving import write_and_say
from lutlm.errors import OptionError
from lutlm.formats.writing import check_output
from lutlm.ngram.estimation.estimator import DEFAULT_ORDER, estimate
from lutlm.tasks.counting import write_ngram
from lutlm.text.sources import corpus_at


def ngram(
    corpus: Corpus,
    output: Annotated[
        Path, Option("--output", "-o", help="The file to write: .lutlm, .arpa or .fst.txt.")
    ],
    order: Annotated[
        int, Option(help="The length of the longest n-grams, from 1 to 1,000.")
    ] = DEFAULT_ORDER,
    prune: Prune = None,
    unit: TokenUnit = "word",
    fold: Fold = None,
    field: Field = None,
    encoding: Encoding = None,
    tokenizer: TokenizerName = None,
    vocabulary_size: VocabularySize = None,
    keep_empty_lines: KeepEmptyLines = False,
    memory: Annotated[
        str | None,
        Option(
            metavar="SIZE",
            help="Count on disk, with at most this much memory: 2G, 500M or 80%. It needs about "
            "100M, plus 500 bytes for each distinct word. The counts go in the folder that "
            "TMPDIR names, at about 80 bytes a token for a 5-gram. The output must be .lutlm "
            "or ARPA.",
        ),
    ] = None,
) -> None:
    """Estimate an n-gram model, as KenLM's lmplz does.

    The method is interpolated modified Kneser-Ney. If the text gives an order no usable discounts,
    they are 0.5, 1 and 1.5, with a warning.

    In place of a corpus of words, you may give one file of its counts, from SRILM's ngram-count
    -write. They must reach the model's order, and none may be cut off.
    """
    if output.name.isdigit():
        raise OptionError(
            f"Unlike lmplz's, -o is the file to write; give --order {output} -o FILE."
        )
    check_output(output)
    paths = [corpus_at(path, field, encoding) for path in corpus]
    options: dict[str, Any] = {
        "prune": numbers_in(prune, int, "--prune") or (),
        "tokenizer": tokenizer,
        "fold": fold,
        "vocabulary_size": vocabulary_size,
        "keep_empty_lines": keep_empty_lines,
    }
    if memory is None:
        with working("Counting"):
            model = estimate(paths, order, unit, **options)
        write_and_say(model, output)
    else:
        with working("Counting"):
            ngrams = write_ngram(paths, output, order, unit, memory=memory, **options)
        print(f"wrote {output} ({counted(ngrams, 'n-gram')})")
