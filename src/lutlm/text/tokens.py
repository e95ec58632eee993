"""The second stage: cutting a text into tokens, before its vocabulary is known."""

from __future__ import annotations

import contextlib
import errno
import itertools
import json
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import OutputError
from lutlm.support import extension
from lutlm.support.arrays import to_utf8
from lutlm.text.id_arrays import IdFile, Ids, Stops, join_into_documents
from lutlm.text.mismatch import MismatchCheck
from lutlm.text.sources import Text, empty_text_error
from lutlm.text.tokenizing.choosing import tokenizer_for
from lutlm.text.tokenizing.habits import HabitCounter
from lutlm.text.tokenizing.subwords import SubwordPlan, learn_subwords
from lutlm.text.tokenizing.text_unit import TextTokenizer
from lutlm.text.tokenizing.tokenizers import (
    BEGIN,
    END,
    UNKNOWN,
    SubwordTokenizer,
    Tokenizer,
    WordTokenizer,
)

END_NUMBER, UNKNOWN_NUMBER = 0, 1


@dataclass(frozen=True)
class Tokens:
    """A whole text. Strings would be too large, so each token is stored as its number."""

    tokenizer: Tokenizer
    numbering: _Numbering | _WordNumbering
    stream: IdFile
    counts: NDArray[np.int64]  # for each number
    habits: HabitCounter | None  # if the tokenizer loses something of how the text is written


def tokenize(
    text: Text, unit: str | Tokenizer | SubwordPlan, subword_pieces: int | None = None
) -> Tokens:
    """`subword_pieces` is how many to learn, if they are yet to be learnt."""
    tokenizer = tokenizer_for(unit) if isinstance(unit, str) else unit
    if isinstance(tokenizer, Tokenizer):
        return _cut(text, tokenizer)
    # The pieces must be learnt before the text is cut, and a stream cannot be read twice.
    with _temporary_file() as copy:
        for line in text.lines:
            copy.write(json.dumps(line, ensure_ascii=False) + "\n")
        copy.seek(0)
        subwords = learn_subwords(map(json.loads, copy), subword_pieces, tokenizer)
        if subwords is None:
            raise empty_text_error(text.name)
        copy.seek(0)
        return _cut(text._replace(lines=map(json.loads, copy)), subwords)


def _cut(text: Text, tokenizer: Tokenizer) -> Tokens:
    is_native = isinstance(tokenizer, WordTokenizer) and not extension.MISSING
    numbering = _WordNumbering(tokenizer) if is_native else _Numbering(tokenizer)
    habits = None
    if isinstance(tokenizer, TextTokenizer) or (tokenizer.folding and not tokenizer.cuts_words):
        habits = HabitCounter(tokenizer.finder, tokenizer.folding)
    stream, mismatch = IdFile(), MismatchCheck(tokenizer)
    for part in text.parts():
        mismatch.see(part.sentences)
        if habits:
            habits.add_sample(part.lines)
        numbers, stops = numbering.encode(part.sentences)
        if part.closes:
            join_into_documents(numbers, stops, part.closes, END_NUMBER)
        stream.append(numbers)
    counts = stream.counts(END_NUMBER, len(numbering))
    if counts[END_NUMBER] == len(stream):
        raise empty_text_error(text.name)
    return Tokens(tokenizer, numbering, stream, counts, habits)


class _Numbering:
    """Gives each token the next number when it is first seen. Subword pieces all have one."""

    unused = 0  # how many numbers stand for no token

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        pieces = tokenizer.tokens if isinstance(tokenizer, SubwordTokenizer) else []
        for token in (END, UNKNOWN, *pieces):
            if token != BEGIN:
                _ = self._numbers[token]

    def __len__(self) -> int:
        return len(self._numbers)

    def encode(self, lines: list[str]) -> tuple[Ids, Stops]:
        numbers, stops, number_of = array("i"), array("q"), self._numbers.__getitem__
        for line in lines:
            numbers.extend(map(number_of, self._tokenizer.split(line)))
            numbers.append(END_NUMBER)
            stops.append(len(numbers))
        return np.asarray(numbers, np.int32), np.asarray(stops, np.int64)

    def tokens(self, numbers: list[int]) -> tuple[str, ...]:
        return tuple(map(list(self._numbers).__getitem__, numbers))


class _WordNumbering:
    """The same for words, natively."""

    unused = 1  # it keeps a number for `<s>`, which is the only one that is never seen

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._index = extension.core.WordIndex(to_utf8([END, UNKNOWN]), END_NUMBER, UNKNOWN_NUMBER)
        self._folding = tokenizer.folding

    def __len__(self) -> int:
        return len(self._index)

    def encode(self, lines: list[str]) -> tuple[Ids, Stops]:
        folded = list(map(self._folding, lines)) if self._folding else lines
        return self._index.encode_adding(folded)

    def tokens(self, numbers: list[int]) -> tuple[str, ...]:
        return tuple(self._index.word(each).decode("utf-8", "surrogatepass") for each in numbers)


@contextlib.contextmanager
def _temporary_file() -> Iterator[IO[str]]:
    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OutputError(
            f"The text cannot be kept in {tempfile.gettempdir()} ({error.strerror}); set TMPDIR "
            "to a folder with room for a copy of it."
        ) from error
