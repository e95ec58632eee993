"""Reading a corpus, in one pass, into a vocabulary and ids."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import itertools
import json
import sys
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import OutputError, TextError
from lutlm.support import extension
from lutlm.text.fitness import Watcher
from lutlm.text.id_file import IdFile
from lutlm.text.reading.decoding import ASCII_SPACE
from lutlm.text.tokenizing.folding import Folding
from lutlm.text.tokenizing.habits import HabitCounter
from lutlm.text.tokenizing.subwords import SubwordPlan, learn_subwords
from lutlm.text.tokenizing.text_unit import TextTokenizer
from lutlm.text.tokenizing.tokenizers import (
    BEGIN,
    END,
    PLAIN_TOKENIZERS,
    UNKNOWN,
    SubwordTokenizer,
    Tokenizer,
    WordTokenizer,
)
from lutlm.text.tokenizing.unicode_tables import to_utf8
from lutlm.text.vocabulary import Vocabulary

Ids = NDArray[np.int32]  # sentence after sentence, each closed by `</s>`
Stops = NDArray[np.int64]  # the offset just past each line

RUNS_ON = -2  # in the ids of documents: a `</s>` after which the state runs on
DEFAULT_VOCABULARY_SIZE = 50_000
_END_ID, _UNKNOWN_ID = 0, 1
_MOST_DROPPED = 20_000
_CHARACTERS_PER_PART = 1 << 18
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary  # `</s>`, `<unk>`, then the other tokens from the most frequent down
    stored: IdFile
    marks_unknowns: bool  # the text itself has `<unk>` in it
    dropped: tuple[str, ...] = ()  # an even sample of the tokens that were not kept

    @cached_property
    def ids(self) -> Ids:
        return self.stored.read()


def cutting_by(unit: str, folding: Folding) -> Tokenizer | SubwordPlan:
    if unit == SubwordTokenizer.unit:
        return SubwordPlan(folding)
    plain = TextTokenizer() if unit == TextTokenizer.unit else PLAIN_TOKENIZERS[unit]
    return dataclasses.replace(plain, folding=folding)


def read_corpus(
    lines: Iterable[str],
    unit: str | Tokenizer | SubwordPlan,
    vocabulary_size: int | None,
    name: str,
    usual_size: int = DEFAULT_VOCABULARY_SIZE,
    documents: bool = False,
) -> Corpus:
    """`vocabulary_size` counts `</s>` and `<unk>`; `name` is for messages.

    `usual_size` serves where no size is given and the text has no `<unk>` of its own. With
    `documents`, the state runs on from line to line, up to a blank one.
    """
    tokenizer = cutting_by(unit, Folding()) if isinstance(unit, str) else unit
    if isinstance(tokenizer, SubwordTokenizer):
        pieces = [piece for piece in tokenizer.tokens if piece != BEGIN]
        return _count(lines, tokenizer, vocabulary_size, sys.maxsize, name, documents, pieces)
    if isinstance(tokenizer, Tokenizer):
        return _count(lines, tokenizer, vocabulary_size, usual_size, name, documents)
    # The pieces must be learnt before the text is cut, and a stream cannot be read twice.
    with _spool() as spool:
        spool.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

        def replay() -> Iterator[str]:
            spool.seek(0)
            return map(json.loads, spool)

        subwords = learn_subwords(replay(), vocabulary_size, tokenizer)
        if subwords is None:
            raise empty_text_error(name)
        return read_corpus(replay(), subwords, None, name, documents=documents)


def encode_text(
    lines: Iterable[str], vocabulary: Vocabulary, documents: bool = False
) -> Iterator[Ids]:
    """The ids in a vocabulary that is given, a part at a time."""
    encode = Watcher.of_scoring(vocabulary).before(vocabulary.encode)
    return encode_parts(lines, encode, vocabulary.end, documents)


def as_plain(ids: Ids, end: int) -> Ids:
    return np.where(ids == RUNS_ON, np.int32(end), ids)


def count_tokens(ids: IdFile, end: int, vocabulary_size: int) -> NDArray[np.int64]:
    each = (np.bincount(as_plain(part, end), minlength=vocabulary_size) for part in ids.parts())
    return sum(each, np.zeros(vocabulary_size, np.int64))


def sentence_stops(ids: Ids, end: int) -> Stops:
    """The offset just past each sentence, or each document where the state runs on."""
    return np.flatnonzero(ids == end).astype(np.int64) + 1


def empty_text_error(name: str) -> TextError:
    return TextError(f"{name} is empty: it has no words. Give text with one sentence a line.")


@contextlib.contextmanager
def _spool() -> Iterator[IO[str]]:
    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as spool:
            yield spool
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OutputError(
            f"The text cannot be kept in {tempfile.gettempdir()} ({error.strerror}); set TMPDIR "
            "to a folder with room for a copy of it."
        ) from error


def _count(
    lines: Iterable[str],
    tokenizer: Tokenizer,
    vocabulary_size: int | None,
    usual_size: int,
    name: str,
    documents: bool,
    known_tokens: Iterable[str] = (),
) -> Corpus:
    is_native = isinstance(tokenizer, WordTokenizer) and not extension.MISSING
    numbering = (
        _WordNumbering(tokenizer.folding) if is_native else _Numbering(tokenizer, known_tokens)
    )
    watcher = None
    if isinstance(tokenizer, TextTokenizer) or (tokenizer.folding and not tokenizer.cuts_words):
        watcher = HabitCounter(tokenizer.finder, tokenizer.folding)
        lines = watcher.watching(lines)
    encode = Watcher.of_learning(tokenizer).before(numbering.encode)
    stream = IdFile(encode_parts(lines, encode, _END_ID, documents))
    counts = count_tokens(stream, _END_ID, len(numbering))
    if counts[_END_ID] == len(stream):
        raise empty_text_error(name)

    marks_unknowns = bool(counts[_UNKNOWN_ID])
    if vocabulary_size is None:
        vocabulary_size = len(counts) if marks_unknowns else usual_size
    counts[[_END_ID, _UNKNOWN_ID]] = len(stream) + 1
    # The native numbering keeps an id for `<s>`, which is the only one there that is never seen.
    ranked = np.argsort(-counts, kind="stable")[: len(counts) - is_native]
    kept, rarer = ranked[:vocabulary_size], ranked[vocabulary_size:]
    renumbered = np.full(len(counts) - RUNS_ON, _UNKNOWN_ID, np.int32)
    renumbered[kept], renumbered[RUNS_ON] = np.arange(len(kept)), RUNS_ON
    tokens = numbering.tokens(kept.tolist())
    if watcher:
        tokenizer = dataclasses.replace(tokenizer, habits=watcher.habits(set(tokens)))
    dropped = numbering.tokens(rarer[:: 1 + len(rarer) // _MOST_DROPPED].tolist())
    stored = IdFile(renumbered[part] for part in stream.parts())
    return Corpus(Vocabulary(tokenizer, tokens), stored, marks_unknowns, dropped)


class _Numbering:
    """Gives each token the next id when it is first seen."""

    def __init__(self, tokenizer: Tokenizer, known_tokens: Iterable[str]) -> None:
        self._tokenizer = tokenizer
        self._ids: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        for token in (END, UNKNOWN, *known_tokens):
            _ = self._ids[token]

    def __len__(self) -> int:
        return len(self._ids)

    def encode(self, lines: list[str]) -> tuple[Ids, Stops]:
        ids, stops, number = array("i"), array("q"), self._ids.__getitem__
        for line in lines:
            ids.extend(map(number, self._tokenizer.split(line)))
            ids.append(_END_ID)
            stops.append(len(ids))
        return np.asarray(ids, np.int32), np.asarray(stops, np.int64)

    def tokens(self, ids: list[int]) -> tuple[str, ...]:
        return tuple(map(list(self._ids).__getitem__, ids))


class _WordNumbering:
    """The same for words, natively."""

    def __init__(self, folding: Folding) -> None:
        self._index = extension.core.WordIndex(to_utf8([END, UNKNOWN]), _END_ID, _UNKNOWN_ID)
        self._folding = folding

    def encode(self, lines: list[str]) -> tuple[Ids, Stops]:
        return self._index.encode_adding(
            list(map(self._folding, lines)) if self._folding else lines
        )

    def __len__(self) -> int:
        return len(self._index)

    def tokens(self, ids: list[int]) -> tuple[str, ...]:
        return tuple(self._index.word(each).decode("utf-8", "surrogatepass") for each in ids)


def encode_parts(
    lines: Iterable[str],
    encode: Callable[[list[str]], tuple[Ids, Stops]],
    end: int,
    documents: bool,
) -> Iterator[Ids]:
    if not documents:
        yield from (encode(batch)[0] for batch in _in_parts(lines, len))
        return
    pairs = itertools.pairwise(itertools.chain(lines, [""]))
    sentences = ((line, _is_blank(after)) for line, after in pairs if not _is_blank(line))
    for marked in _in_parts(sentences, lambda sentence: len(sentence[0])):
        ids, stops = encode([line for line, _ in marked])
        ids[ids == end] = RUNS_ON
        ids[stops[[closes for _, closes in marked]] - 1] = end
        yield ids


def _in_parts(items: Iterable[_Item], length: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    part, characters = [], 0
    for item in items:
        part.append(item)
        if (characters := characters + length(item) + 1) >= _CHARACTERS_PER_PART:
            yield part
            part, characters = [], 0
    if part:
        yield part


def _is_blank(line: str) -> bool:
    return not line.strip(ASCII_SPACE)
