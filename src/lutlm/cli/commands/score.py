"""`lutlm score`. Scripts call it again and again, so it imports as little as it can."""

from __future__ import annotations

import functools

import numpy as np

import lutlm
from lutlm.cli.arguments import (
    Encoding,
    Field,
    Model,
    ModelFold,
    ModelTokenizer,
    ModelUnit,
    Text,
    Threads,
)
from lutlm.core.evaluating import score_lines
from lutlm.core.model import LanguageModel
from lutlm.core.scores import in_parts
from lutlm.errors import require_threads
from lutlm.support.arrays import Floats
from lutlm.text.mismatch import ENOUGH_TOKENS, MismatchCheck, warn_if_most_are_unknown
from lutlm.text.reading.paths import STANDARD_INPUT
from lutlm.text.sources import corpus_at, lines_in, read_texts


def score(
    model: Model,
    file: Text = STANDARD_INPUT,
    threads: Threads = 1,
    field: Field = None,
    encoding: Encoding = None,
    unit: ModelUnit = None,
    tokenizer: ModelTokenizer = None,
    fold: ModelFold = None,
) -> None:
    """Print the log10 probability of each line or record.

    A total runs from <s> through </s>. Blank lines get one too, so the output lines up with the
    input. An impossible line gets -inf, and a record that cannot be read gets nan. A pipe is
    answered line by line.

    There is a warning if most words are unknown to the model, in a text of 20 or more.
    """
    loaded = lutlm.load(model, unit=unit, tokenizer=tokenizer, fold=fold)
    _print_scores(loaded, file, threads, field, encoding)


def _print_scores(
    model: LanguageModel, file: str, threads: int, field: str | None, encoding: str | None
) -> None:
    """One for each line, or each record. A record that cannot be read gets `nan`."""
    require_threads(threads)
    vocabulary, tokens, unknown = model._vocabulary, 0, 0
    mismatch = MismatchCheck(vocabulary)

    def score(lines: list[str]) -> Floats:
        nonlocal tokens, unknown
        scores = [np.zeros(0)]
        for part in in_parts(functools.partial(score_lines, model), lines, threads):
            scores.append(part.log10_probs)
            tokens += len(part.ids) - len(part.stops)
            unknown += int(np.count_nonzero(part.ids == part.unknown_id))
        return np.concatenate(scores)

    for texts, are_records in read_texts(corpus_at(file, field, encoding)):
        mismatch.see(list(filter(None, texts)))
        if are_records and texts:
            records = [lines_in(text or "") for text in texts]
            scores = score([line for lines in records for line in lines])
            totals = np.add.reduceat(scores, np.cumsum([0, *map(len, records)])[:-1])
            totals[[text is None for text in texts]] = np.nan
        else:
            totals = score(texts)
        print("".join(f"{total:.6f}\n" for total in totals), end="", flush=True)
        if tokens >= ENOUGH_TOKENS and not mismatch.warned:  # a pipe may never end
            mismatch.warned = warn_if_most_are_unknown(vocabulary, unknown, tokens)
    if not mismatch.warned:
        warn_if_most_are_unknown(vocabulary, unknown, tokens)
