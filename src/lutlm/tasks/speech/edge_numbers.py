"""Telling a column of numbers from numbers that were spoken, where spaces separate both."""

from __future__ import annotations

import warnings

from lutlm.errors import LutlmWarning
from lutlm.formats.fields import parse_number
from lutlm.tasks.speech.tables import looks_like_score

FIRST, LAST = 0, -1  # the edges of a line's words
_MANY_LINES = 10  # so many seldom all have a number by chance
_MOST = 0.75


def numbers_at(edge: int, lines: list[list[str]]) -> list[str]:
    """Empty unless every line has one."""
    if all(words and parse_number(words[edge]) is not None for words in lines):
        return [words[edge] for words in lines]
    return []


def has_column_at(edge: int, ids: list[str], lines: list[list[str]]) -> bool:
    """Whether that word of every line is a score, a time or a count, given each line's utterance.

    A spoken number is mostly shared by an utterance's hypotheses.
    """
    if not (numbers := numbers_at(edge, lines)) or all(len(words) == 1 for words in lines):
        return False
    are_many = len(lines) >= _MANY_LINES
    differ = len(set(zip(ids, numbers, strict=True))) > max(_MOST * len(ids), len(set(ids)))
    if sum(map(looks_like_score, numbers)) > _MOST * (len(numbers) - numbers.count("0")):
        return edge == FIRST or are_many or differ or numbers[0].startswith("-")
    counts = [str(sum(not looks_like_score(word) for word in words) - 1) for words in lines]
    are_digit_strings = all(parse_number(word) is not None for words in lines for word in words)
    is_count = numbers == counts and len(set(counts)) > 1
    return is_count or (are_many and differ and not are_digit_strings)


def warn_of_numbers(name: str, edge: int, fate: str) -> None:
    warnings.warn(
        f"In {name} every line's words {'open' if edge == FIRST else 'close'} with a number, "
        f"which is {fate}. To leave no doubt, separate the columns with tabs.",
        LutlmWarning,
        stacklevel=2,
    )
