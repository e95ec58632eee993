"""What marks the parts of an n-best list: the usual order of its columns, and their headings.

Reading a list has two steps. `nbest_rows` cuts it into rows of cells, and `nbest_columns` then
finds which column is which.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from lutlm.formats.fields import is_index, parse_number
from lutlm.tasks.speech import tables

# Headings, without case or punctuation. Of two in one list, the earlier here is taken.
RANK_NAMES = "rank", "nbest", "n", "hypid", "hypothesisid", "hypidx", "beam", "position", "k"
TOTAL_SCORE_NAMES = "score", "totalscore", "total"
SCORE_NAMES = (
    *TOTAL_SCORE_NAMES,
    *("asrscore", "sumlogprob", "logprob", "loglikelihood", "avglogprob"),
    *("amscore", "acousticscore", "acoustic", "am"),
)
# Beside one of the first, `text` is the reference.
HYPOTHESIS_NAMES = "hypothesis", "hyp", "hyptext", "predtext", "prediction", *tables.TEXT_NAMES
INDEX_NAMES = "", "index", "unnamed0"  # of the column that pandas and R number the rows in

_ZERO_DECIMALS = re.compile(r"[.,]0+$")  # as pandas writes a column of whole numbers


def parse_rank(cell: str) -> int | None:
    cell = _ZERO_DECIMALS.sub("", cell)
    return int(cell) if is_index(cell) else None


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def is_in_usual_order(cells: Sequence[str]) -> bool:
    """Whether a row opens with an id, a rank and a score."""
    return len(cells) > 2 and parse_rank(cells[1]) is not None and is_number(cells[2])


def are_headings(cells: Sequence[str]) -> bool:
    """Whether a row names two or more kinds of column, and holds no number."""
    roles = tables.ID_NAMES, RANK_NAMES, SCORE_NAMES, HYPOTHESIS_NAMES
    roles_named = sum(bool(tables.named(cells, names)) for names in roles)
    return roles_named > 1 and not any(map(is_number, cells))


def allow_usual_order(headings: Sequence[str]) -> bool:
    """Whether the headings, if there are any, fit the order id, rank, score, words."""
    scores, texts = tables.named(headings, SCORE_NAMES), tables.named(headings, HYPOTHESIS_NAMES)
    return len(headings) in (0, 4) and scores in ([], [2]) and texts in ([], [3])
