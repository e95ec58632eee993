"""The perplexity of documents, by which a corpus is filtered."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from lutlm.arrays import Floats
from lutlm.errors import OptionError
from lutlm.model import LanguageModel, refuse_single_line
from lutlm.tasks.judge import Judge
from lutlm.text.sources import ASCII_SPACE, as_text


def document_perplexities(
    model: LanguageModel, documents: Iterable[str], *, case: str | None = None, threads: int = 1
) -> Floats:
    """Each document's perplexity, over its lines that are not blank.

    `case` is "lower" or "upper", to change the text to that before it is scored.
    """
    refuse_single_line(documents)
    judge = Judge(model, case, threads)
    result = perplexities_by(judge, map(as_text, documents))
    judge.finish()
    return result


def perplexities_by(judge: Judge, documents: Iterable[str]) -> Floats:
    """A document with no words is one empty sentence."""
    scores = judge.score_documents(
        [
            [line for line in each.split("\n") if line.strip(ASCII_SPACE)] or [""]
            for each in documents
        ]
    )
    with np.errstate(over="ignore"):
        return np.asarray(10.0 ** (-scores.log10_probs / scores.tokens))


def bounds_of(lowest: float | None, highest: float | None) -> tuple[float, float]:
    lowest, highest = lowest or 0, math.inf if highest is None else highest
    if not 0 <= lowest <= highest:
        raise OptionError(
            f"No perplexity lies from {lowest} to {highest}; give a minimum that is 0 or more and "
            "not above the maximum."
        )
    return lowest, highest
