"""Reading ARPA files in their many dialects. Native code takes the ordinary entries.

Text before the header, spaces for tabs, blank lines and decimal commas change nothing. `<UNK>` is
`<unk>` if the file lacks that, and with neither, `<unk>` has the log probability -100. A missing
back-off is 0, and one on the top order is never applied.
"""

from __future__ import annotations

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lutlm.errors import ModelFileError, TextError
from lutlm.formats.fields import line_error, parse_number, warn
from lutlm.formats.spellings import tokens_for
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import HIGHEST_ORDER
from lutlm.ngram.tables import NEVER_PREDICTED, NEVER_SEEN, NO_BACKING_OFF, Table, build_levels
from lutlm.support import extension
from lutlm.support.arrays import to_utf8
from lutlm.text.reading.paths import read_file
from lutlm.text.tokenizing.tokenizers import BEGIN, END, UNKNOWN, Tokenizer
from lutlm.text.vocabulary import OUTSIDE, Vocabulary

_OPENING, _CLOSING = "\\data\\", "\\end\\"
_BLANKS = " \t\r"  # lmplz leaves a form feed inside a word
_FIELD = re.compile(f"[^{_BLANKS}]+")
_COUNT = re.compile(r"ngram\s+(\d{1,18})\s*=\s*(\d{1,18})", re.ASCII)
_SECTION = re.compile(r"\\(\d{1,18})-grams:", re.ASCII)
_IRSTLM_FORMAT = re.compile(r"[iq]ARPA\b")
OTHER_UNKNOWN = "<UNK>"
_HIGHEST_WEIGHT = float(np.finfo(np.float32).max)


def looks_like(opening: list[str]) -> bool:
    return any(line.strip() in (_OPENING, "\\1-grams:") for line in opening)


def read(path: Path, tokenizer: Tokenizer) -> NgramModel:
    extension.require("An ARPA file")
    try:
        return _Reader(path).model(tokenizer)
    except TextError as error:
        raise ModelFileError(str(error)) from error


@dataclass
class _Section:
    words: array[int] = field(default_factory=lambda: array("i"))
    weights: array[float] = field(default_factory=lambda: array("f"))  # probability, back-off

    def table(self, order: int) -> Table:
        weights = np.asarray(self.weights, np.float32).reshape(-1, 2)
        weights[weights[:, 1] <= NO_BACKING_OFF, 1] = -math.inf
        return Table(np.asarray(self.words, np.int32).reshape(-1, order), *weights.T)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._line_number = path, 0
        self._order = 0  # of the section that is being read
        self._declared: dict[int, int] = {}
        self._sections: defaultdict[int, _Section] = defaultdict(_Section)
        self._unigrams: dict[str, tuple[float, float]] = {}
        self._unigram_lines, self._closed = 0, False
        self._positive_lines: list[int] = []
        # Known once the unigrams have been read.
        self._words: list[str] = []
        self._ids: dict[str, int] = {}
        self._index: extension.core.WordIndex | None = None
        self._lines = self._unusual_lines()

    def model(self, tokenizer: Tokenizer) -> NgramModel:
        self._skip_preamble()
        for line in self._lines:
            if line == _CLOSING:
                break
            self._take(line)
        else:
            raise self._cut_short()
        self._closed = True
        self._close_unigrams()
        self._index = None
        for _ in self._lines:  # a compressed file's checksum is at its end
            pass
        orders = range(1, max([*self._declared, *self._sections]) + 1)
        tables = [self._sections[order].table(order) for order in orders]
        # KenLM needs a second order, so a unigram model is written with an empty one.
        is_padded = len(tables) == 2 and not len(tables[1].rows) and not tables[0].backoffs.any()
        levels, repeats = build_levels(tables[:1] if is_padded else tables)
        self._warn_of_oddities(tables, repeats)
        tokens = tokens_for(tokenizer, self._words[2:], str(self._path))
        return NgramModel(Vocabulary(tokenizer, (END, UNKNOWN, *tokens)), levels)

    def _unusual_lines(self) -> Iterator[str]:
        """The lines that are not blank, less the entries that the native parser has taken."""
        before = 0
        for lines in read_file(self._path, keep_inner_marks=True, lenient=True):
            at = 0
            while (at := self._take_ordinary(lines, at)) < len(lines):
                self._line_number = before + at + 1
                if line := lines[at].strip(_BLANKS + "\ufeff" * (not self._order)):
                    yield line
                at += 1
            self._line_number = before = before + len(lines)

    def _take_ordinary(self, lines: list[str], first: int) -> int:
        if self._index is None:
            return first
        stop, words, weights = extension.core.parse_entries(self._index, self._order, lines, first)
        self._sections[self._order].words.frombytes(words)
        self._sections[self._order].weights.frombytes(weights)
        return stop

    def _skip_preamble(self) -> None:
        for line in self._lines:
            if line == _OPENING:
                return
            if self._line_number == 1 and _IRSTLM_FORMAT.match(line):
                raise self._error(
                    f"this is IRSTLM's {line[:5]} format, whose numbers mean something else; make "
                    "an ARPA file of it with compile-lm --text=yes."
                )
        raise ModelFileError(
            f"{self._path} has no line that holds only {_OPENING}, so it is not an ARPA file or "
            "has lost its start; copy it again."
        )

    def _take(self, line: str) -> None:
        if section := _SECTION.fullmatch(line):
            self._open_section(self._checked_order(section[1]))
        elif self._order == 1:
            (word,), weights = self._entry(line)
            self._unigrams.setdefault(word, weights)
            self._unigram_lines += 1
        elif self._order:
            words, weights = self._entry(line)
            if stray := next((word for word in words if word not in self._ids), None):
                raise self._error(f"the word {stray[:80]!r} is not among the unigrams; add it.")
            self._sections[self._order].words.extend(map(self._ids.__getitem__, words))
            self._sections[self._order].weights.extend(weights)
        elif count := _COUNT.fullmatch(line):
            self._declared[self._checked_order(count[1])] = int(count[2])
        else:
            raise self._error(f"{line[:80]!r} is not a count such as 'ngram 1=5'; remove it.")

    def _checked_order(self, digits: str) -> int:
        if not 1 <= int(digits) <= HIGHEST_ORDER:
            raise self._error(f"the order is {digits}; give one from 1 to {HIGHEST_ORDER}.")
        return int(digits)

    def _open_section(self, order: int) -> None:
        if (order == 1) != (self._order == 0):
            raise self._error("the unigrams must come first, and once; reorder the sections.")
        if order > 1:
            self._close_unigrams()
        self._order = order

    def _entry(self, line: str) -> tuple[list[str], tuple[float, float]]:
        fields, order = _FIELD.findall(line), self._order
        if not order < len(fields) <= order + 2:
            raise self._error(
                f"an entry of order {order} has {order + 1} or {order + 2} fields, and this one "
                f"has {len(fields)}; correct it."
            )
        log_prob, backoff = map(self._number, (fields[0], [*fields, "0"][order + 1]))
        if log_prob > 0:
            self._positive_lines.append(self._line_number)
        return fields[1 : order + 1], (min(log_prob, 0), backoff)

    def _number(self, text: str) -> float:
        number = parse_number(text)
        if number is None or not number <= _HIGHEST_WEIGHT:
            raise self._error(f"{text[:80]!r} is not a log10 weight; give a number, or -inf.")
        return number if number >= -_HIGHEST_WEIGHT else -math.inf

    def _close_unigrams(self) -> None:
        if self._ids:
            return
        listed = self._unigrams
        if END not in listed:
            raise self._error(
                f"the unigrams end without {END}, so no sentence can have a probability; make the "
                "model again with end-of-sentence markers."
            )
        if BEGIN not in listed:
            warn(f"{self._path} has no {BEGIN}, so sentences start from an empty context.")
        unknown = OTHER_UNKNOWN if OTHER_UNKNOWN in listed and UNKNOWN not in listed else UNKNOWN
        self._words = list(dict.fromkeys([END, unknown, *(w for w in listed if w != BEGIN)]))
        self._ids = {UNKNOWN: 1, OTHER_UNKNOWN: 1}
        self._ids |= {word: number for number, word in enumerate([*self._words, BEGIN])}
        self._index = extension.core.WordIndex(to_utf8(self._words), 0, OUTSIDE)
        weights = {unknown: (NEVER_SEEN, 0.0), BEGIN: (NEVER_PREDICTED, 0.0)} | listed
        for number, word in enumerate([*self._words, BEGIN]):
            self._sections[1].words.append(number)
            self._sections[1].weights.extend(weights[word])

    def _warn_of_oddities(self, tables: list[Table], repeats: int) -> None:
        found = [self._unigram_lines, *(len(table.rows) for table in tables[1:])]
        for order, count in enumerate(found, 1):
            if (declared := self._declared.get(order, 0)) != count:
                warn(
                    f"{self._path} declares {declared:,} entries of order {order} and has "
                    f"{count:,}; the entries are trusted, and not the header's counts."
                )
                break
        if lines := self._positive_lines:
            warn(
                f"{self._path} has a positive log probability on line {lines[0]}, and "
                f"{len(lines):,} in all; each is read as 0."
            )
        if repeats := repeats + self._unigram_lines - len(self._unigrams):
            warn(f"{self._path} repeats n-grams, {repeats:,} in all; the first of each is used.")

    def _error(self, fault: str) -> ModelFileError:
        """A fault on the last line of a file with no end is only a sign that the file was cut."""
        number, self._index = self._line_number, None
        if not self._closed and next(self._lines, None) is None:
            return self._cut_short()
        return line_error(self._path, number, fault)

    def _cut_short(self) -> ModelFileError:
        fault = f"the file stops with no {_CLOSING}, so it is truncated; copy it again."
        return line_error(self._path, self._line_number, fault)
