"""Estimating an n-gram model that need not fit in memory, straight into its file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from lutlm.core.tokenizer_sources import TokenizerSource, choose_tokenizer
from lutlm.errors import OutputError
from lutlm.formats import writing
from lutlm.ngram.estimation.budget import MemoryBudget
from lutlm.ngram.estimation.estimator import DEFAULT_ORDER, text_to_count, thresholds_for
from lutlm.ngram.estimation.kneser_ney import kneser_ney_in
from lutlm.ngram.language_model import NgramTrie
from lutlm.ngram.levels import Level
from lutlm.text.ids import in_own_vocabulary
from lutlm.text.sources import TextSource
from lutlm.text.tokenizing.folding import FoldSteps
from lutlm.text.tokens import tokenize


def write_ngram(
    corpus: TextSource,
    output: str | os.PathLike[str],
    order: int = DEFAULT_ORDER,
    unit: str = "word",
    *,
    memory: str | int,
    prune: Sequence[int] = (),
    tokenizer: TokenizerSource | None = None,
    vocabulary_size: int | None = None,
    keep_empty_lines: bool = False,
    fold: FoldSteps = None,
) -> int:
    """Write the model that `lutlm.ngram.estimate` gives, counting on disk. Returns its n-grams.

    `output` is a .lutlm or ARPA file. `memory` is the most to use: "2G", "500M", "80%", or a number
    of bytes. The counts wait in the system's temporary folder, which TMPDIR sets.

    The budget covers the whole process, apart from what a large Python program holds already.
    Learning subwords, or reading one huge line, can pass it before the error comes. The
    temporary files vanish however the program ends.
    """
    budget, output = MemoryBudget(memory), Path(output)
    thresholds = thresholds_for(order, prune)
    if writing.format_of(output, None) not in (writing.LUTLM, writing.ARPA):
        raise OutputError(
            f"{output.name} cannot be written within a budget of memory; write a .lutlm or .arpa "
            "file, and convert that."
        )
    writing.check_output(output)
    chosen = choose_tokenizer(unit, tokenizer, fold)
    text = text_to_count(corpus, order, chosen, vocabulary_size, keep_empty_lines)
    text = text._replace(lines=budget.limiting(text.lines))
    encoded = in_own_vocabulary(tokenize(text, chosen, vocabulary_size), vocabulary_size)
    space = budget.workspace(encoded.vocabulary)
    vocabulary, levels = kneser_ney_in(
        space, encoded.ids, encoded.vocabulary, len(thresholds), thresholds
    )
    del encoded
    # The writers only slice the higher orders' arrays, so those can stay on disk.
    on_disk = cast(list[Level], levels[1:])
    writing.write(NgramTrie(vocabulary, [levels[0].read(), *on_disk], None), output)
    budget.warn_if_passed()
    return sum(len(level.words) for level in levels)
