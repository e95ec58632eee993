"""Telling the empty strings of a sampled language from the blank lines between paragraphs."""

from __future__ import annotations

import itertools
import warnings
from collections import Counter
from collections.abc import Iterator

from lutlm.errors import LutlmWarning
from lutlm.text.reading.decoding import ASCII_SPACE

_MOST_LINES, _MOST_CHARACTERS = 5000, 1 << 20  # that are looked at
# Prose has many words, and keeps meeting new ones. A formal language soon runs out of symbols.
_MOST_SYMBOLS, _MOST_NEW = 300, 0.05
_FEWEST_LINES = 10
_TELLING_PAIRS = 8  # of blank lines, that chance would have put together


def noticing(lines: Iterator[str], name: str, is_file: bool) -> Iterator[str]:
    """The same lines, with a warning first if the blank ones seem to be strings."""
    opening, size = [], 0
    for line in itertools.islice(lines, _MOST_LINES):
        opening.append(line)
        if (size := size + len(line)) > _MOST_CHARACTERS:
            break
    if share := _share_of_empty_strings([line.strip(ASCII_SPACE) for line in opening], is_file):
        warnings.warn(
            f"{name} looks like strings of a formal language, and about {100 * share:.2g}% of them "
            "are empty. Those are left out, which biases the result; give keep_empty_lines=True, "
            "or --keep-empty-lines. If the blank lines mean nothing, remove them.",
            LutlmWarning,
            stacklevel=2,
        )
    yield from opening
    yield from lines


def _share_of_empty_strings(lines: list[str], is_file: bool) -> float:
    """0 if the blank lines are only layout."""
    written = [line[:_MOST_CHARACTERS] for line in lines if line]
    if (
        len(lines) < _FEWEST_LINES or not written or all(lines[:-1])
    ):  # splitting a text leaves one at its end
        return 0
    text = " ".join(written)
    has_words = any(" " in line or "\t" in line for line in written)
    symbols = Counter(text.split() if has_words else text)
    new = sum(count == 1 for count in symbols.values())
    if len(symbols) > _MOST_SYMBOLS or (is_file and new > _MOST_NEW * symbols.total()):
        return 0
    share = 1 - len(written) / len(lines)
    has_pairs = any(not (first or second) for first, second in itertools.pairwise(lines))
    are_separators = is_file and not has_pairs and share**2 * len(lines) >= _TELLING_PAIRS
    return 0 if are_separators else share
