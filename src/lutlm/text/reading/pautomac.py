"""PAutomaC's files of strings: `count alphabet_size`, then `length symbol symbol ...` a line."""

from __future__ import annotations

import itertools
import re
import warnings
from collections.abc import Iterator

from lutlm.errors import LutlmWarning, TextError

# Not a blank line, which most readers would leave out.
EMPTY_STRING = "<s> </s>"

_HEADER = re.compile(r"\s*(\d{1,18})\s+(\d{1,7})\s*", re.ASCII)
_NUMBER = re.compile(r"\d{1,18}", re.ASCII)
_LINES_TRIED, _FEWEST_FITTING = 20, 5


def read_header(opening: list[str], name: str) -> tuple[int, int] | None:
    """The count of strings and the alphabet's size, if a file that opens so is PAutomaC's.

    A few plain lines of numbers can fit by chance, and a damaged file must still be recognised.
    """
    first, *lines = [*itertools.islice(filter(str.strip, opening), _LINES_TRIED + 1)] or [""]
    if not (header := _HEADER.fullmatch(first)):
        return None
    count, alphabet_size = int(header[1]), int(header[2])
    fitting = sum(_symbols(line, alphabet_size) is not None for line in lines)
    convinces = count >= fitting >= max(_FEWEST_FITTING, 0.8 * len(lines))
    return (count, alphabet_size) if convinces or ".pautomac." in name.lower() else None


def plain_batches(
    batches: Iterator[list[str]], header: tuple[int, int], name: str
) -> Iterator[list[str]]:
    """The strings as plain lines. `batches` starts at the header."""
    count, alphabet_size = header
    line_number, found = 0, -1
    for batch in batches:
        strings = []
        for line in batch:
            line_number += 1
            if not line.strip():
                continue
            found += 1
            if not found:
                continue
            if (symbols := _symbols(line, alphabet_size)) is None:
                raise TextError(
                    f"{name} holds PAutomaC strings, but line {line_number} is not a length and "
                    f"then that many symbols below {alphabet_size}; correct it, or copy the file "
                    "again."
                )
            strings.append(" ".join(symbols) or EMPTY_STRING)
        if strings:
            yield strings
    if found != count:
        warnings.warn(
            f"{name} promises {count:,} strings and has {found:,}; it may be cut short.",
            LutlmWarning,
            stacklevel=2,
        )


def _symbols(line: str, alphabet_size: int) -> list[str] | None:
    length, *symbols = line.split()
    fits = length == str(len(symbols)) and all(
        _NUMBER.fullmatch(symbol) and int(symbol) < alphabet_size for symbol in set(symbols)
    )
    return symbols if fits else None
