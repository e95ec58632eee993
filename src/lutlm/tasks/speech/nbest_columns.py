"""Finding which columns of an n-best list hold the id, the rank, the score and the words."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from lutlm.errors import LutlmWarning, TextError
from lutlm.tasks.speech import tables
from lutlm.tasks.speech.nbest_layout import (
    HYPOTHESIS_NAMES,
    INDEX_NAMES,
    RANK_NAMES,
    SCORE_NAMES,
    TOTAL_SCORE_NAMES,
    is_number,
)
from lutlm.tasks.speech.tables import OPENING_LINES, Row, named


class Columns(NamedTuple):
    ids: list[int]  # it may take several to name an utterance
    rank: int | None
    score: int
    words: list[int]  # several if each word has its own cell


def find_columns(headings: list[str], rows: list[Row], name: str) -> Columns:
    """Headings choose first. What they do not name goes by the order id, rank, score, words."""
    free = tables.filled_columns(rows)  # those that have no role yet
    numeric = [column for column in free if _is_mostly_numbers(rows[:OPENING_LINES], column)]

    def take(choices: Sequence[int]) -> int | None:
        chosen = next((column for column in choices if column in free), None)
        if chosen is not None:
            free.remove(chosen)
        return chosen

    # By their headings
    text = take(sorted(named(headings, HYPOTHESIS_NAMES), key=numeric.__contains__))
    score = take(named(headings, SCORE_NAMES))
    rank = take([column for column in named(headings, RANK_NAMES) if column in numeric])
    free[:] = (column for column in free if column not in named(headings, INDEX_NAMES))
    ids = [column for column in named(headings, tables.ID_NAMES) if column in free]
    if text is None and ids[1:] and set(free) <= {*ids, *numeric}:
        text = take(named(headings, ["utterance", "utt"]))  # beside another id, it is the words
        ids = [column for column in ids if column != text]
    free[:] = (column for column in free if column not in ids)

    # By their order
    ids, rank = _ids_and_rank(rows, ids, rank, numeric) if ids else ([take(free) or 0], rank)
    after_id = ids[-1] + 1
    if rank is None and score in (None, after_id + 1) and (not headings or after_id in numeric):
        rank = take([after_id])
    if score is None and (score := take(numeric)) is None:
        raise TextError(
            f"{name}, line {rows[0].number}: this is not an id, a whole-number rank, a score and "
            "the words; give those four, separated by tabs, or name the columns id, score and text."
        )
    words = [text] if text is not None else tables.columns_of_words(rows, free, name)

    spare = [
        column for column in free if column not in words and tables.holds_numbers(rows, column)
    ]
    if spare and score not in named(headings, TOTAL_SCORE_NAMES):
        warnings.warn(
            f"{name} has a second score, or another number, in column {spare[0] + 1}. It is left "
            f"out, and column {score + 1} is taken as the recogniser's score. To choose, add the "
            "scores up, or add a row of headings that calls one `score`. If it was spoken, put "
            "it with the words, and separate the columns with tabs.",
            LutlmWarning,
            stacklevel=4,
        )
    return Columns(ids, rank, score, words)


def _is_mostly_numbers(rows: list[Row], column: int) -> bool:
    return 2 * sum(is_number(row.cell(column)) for row in rows) >= len(rows)


def _ids_and_rank(
    rows: list[Row], ids: list[int], rank: int | None, numeric: list[int]
) -> tuple[list[int], int | None]:
    """Of several ids, one may be the hypothesis's own, or it may take all to name an utterance."""
    if len(ids) == 1:
        return ids, rank

    def distinct(*columns: int) -> int:
        return len({tuple(map(row.cell, columns)) for row in rows})

    for own in sorted(ids, key=lambda column: (column in numeric, column), reverse=True):
        others = [column for column in ids if column != own]
        are_ranked = rank is None or distinct(*others, rank) == len(rows)
        if distinct(*others) < distinct(*ids) == len(rows) and are_ranked:
            ids, rank = others, own if rank is None and own in numeric else rank
            break
    enough = ([column] for column in ids if distinct(column) == distinct(*ids))
    return next(enough, sorted(ids)), rank
