"""Telling a column of numbers from numbers that were spoken, where spaces separate both."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from lutlm.formats.fields import parse_number
from lutlm.tasks.tables import looks_like_score

_MANY_LINES = 10  # so many seldom all open with a number by chance
_MOST = 0.75


def opens_with_a_column(ids: list[str], lines: list[list[str]]) -> bool:
    """Whether every line's first word is a score or a count, given each line's utterance.

    A spoken number is mostly shared by an utterance's hypotheses, or is all that parts two of them.
    A score changes when the words do.
    """
    if len(lines) < 2 or not all(words and parse_number(words[0]) is not None for words in lines):
        return False
    numbers, rests = [words[0] for words in lines], [_spoken(words[1:]) for words in lines]
    if len(set(numbers)) == 1:
        return looks_like_score(numbers[0]) and len(set(ids)) > 1
    if numbers == [str(len(rest)) for rest in rests]:
        return True
    are_scores = _mostly(looks_like_score(number) or number == "0" for number in numbers)
    are_many = len(lines) >= _MANY_LINES and _mostly(
        parse_number(word) is None for rest in rests for word in rest
    )
    pairs = itertools.pairwise(
        sorted(zip(ids, numbers, rests, strict=True), key=lambda row: row[0])
    )
    changes = [
        one[1] != other[1] for one, other in pairs if one[0] == other[0] and one[2] != other[2]
    ]
    if len(set(ids)) < len(ids):
        return (are_scores or are_many) and _mostly(changes)
    return are_scores and (are_many or all(number.startswith("-") for number in numbers))


def _spoken(words: list[str]) -> list[str]:
    return [word for word in words if not looks_like_score(word)]


def _mostly(flags: Iterable[bool]) -> bool:
    found = list(flags)
    return sum(found) > _MOST * len(found)
