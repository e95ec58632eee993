"""`lutlm ngram`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from lutlm.cli.arguments import (
    Corpus,
    Field,
    Fold,
    KeepEmptyLines,
    Prune,
    TokenizerName,
    TokenUnit,
    VocabularySize,
)
from lutlm.cli.lists import numbers_in
from lutlm.cli.printing import working, write_and_say
from lutlm.errors import OptionError
from lutlm.formats.writing import check_output
from lutlm.ngram.estimation import DEFAULT_ORDER, estimate
from lutlm.text.sources import corpus_at


def ngram(
    corpus: Corpus,
    output: Annotated[
        Path, Option("--output", "-o", help="The file to write: .lutlm, .arpa or .fst.txt.")
    ],
    order: Annotated[int, Option(help="The length of the longest n-grams.")] = DEFAULT_ORDER,
    prune: Prune = None,
    unit: TokenUnit = "word",
    fold: Fold = None,
    field: Field = None,
    tokenizer: TokenizerName = None,
    vocabulary_size: VocabularySize = None,
    keep_empty_lines: KeepEmptyLines = False,
) -> None:
    """Estimate an n-gram model by modified Kneser-Ney, as lmplz does."""
    if output.name.isdigit():
        raise OptionError(
            f"Unlike lmplz's, -o is the file to write; give --order {output} -o FILE."
        )
    check_output(output)
    paths = [corpus_at(path, field) for path in corpus]
    thresholds = numbers_in(prune, int, "--prune")
    with working("Counting"):
        model = estimate(
            paths,
            order,
            unit,
            prune=thresholds or (),
            tokenizer=tokenizer,
            fold=fold,
            vocabulary_size=vocabulary_size,
            keep_empty_lines=keep_empty_lines,
        )
    write_and_say(model, output)
