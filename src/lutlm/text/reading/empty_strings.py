"""Telling the empty strings of a sampled language from the blank lines between paragraphs."""

from __future__ import annotations

import itertools
import warnings
from collections import Counter

from lutlm.errors import LutlmWarning
from lutlm.text.reading.decoding import ASCII_SPACE

OPENING_LINES, OPENING_CHARACTERS = 5000, 1 << 20  # that are looked at
# Prose has many words, and keeps meeting new ones. A formal language soon runs out of symbols.
_MOST_SYMBOLS, _MOST_NEW = 300, 0.05
_FEWEST_LINES = 10
_TELLING_PAIRS = 8  # of blank lines, that chance would have put together


def check(opening: list[str], name: str, is_file: bool) -> None:
    """Warn if the blank lines, which are about to be left out, seem to be strings."""
    if share := _share_of_empty_strings([line.strip(ASCII_SPACE) for line in opening], is_file):
        warnings.warn(
            f"{name} looks like strings of a formal language, and about {100 * share:.2g}% of them "
            "are empty. Those are left out, which biases the result; give keep_empty_lines=True, "
            "or --keep-empty-lines. If the blank lines mean nothing, remove them.",
            LutlmWarning,
            stacklevel=2,
        )


def _share_of_empty_strings(lines: list[str], is_file: bool) -> float:
    """0 if the blank lines are only layout."""
    written = [line[:OPENING_CHARACTERS] for line in lines if line]
    # Splitting a text at its line ends leaves a blank line at the end.
    if len(lines) < _FEWEST_LINES or not written or all(lines[:-1]):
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
