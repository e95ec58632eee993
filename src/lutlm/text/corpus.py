"""Reading a corpus, in one pass, into a vocabulary and an array of ids."""

from __future__ import annotations

import itertools
import json
import sys
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import TextError
from lutlm.text.lexicon import Lexicon
from lutlm.text.subwords import learn_subwords
from lutlm.text.tokenizers import BEGIN, END, PLAIN_TOKENIZERS, UNKNOWN, SubwordTokenizer, Tokenizer

Ids = NDArray[np.int32]  # sentence after sentence, each closed by `</s>`
Stops = NDArray[np.int64]  # the offset just past each line

DEFAULT_VOCABULARY_SIZE = 50_000
_END_ID, _UNKNOWN_ID = 0, 1


@dataclass(frozen=True)
class Corpus:
    lexicon: Lexicon  # `</s>`, `<unk>`, then the other tokens from the most frequent down
    ids: Ids
    marks_unknowns: bool  # the text itself has `<unk>` in it


def read_corpus(
    lines: Iterable[str],
    unit: str | Tokenizer,
    vocabulary_size: int | None,
    name: str,
    usual_size: int = DEFAULT_VOCABULARY_SIZE,
) -> Corpus:
    """`vocabulary_size` counts `</s>` and `<unk>`; `name` is for messages.

    `usual_size` serves where no size is given and the text has no `<unk>` of its own.
    """
    tokenizer = PLAIN_TOKENIZERS.get(unit) if isinstance(unit, str) else unit
    if isinstance(tokenizer, SubwordTokenizer):
        pieces = [piece for piece in tokenizer.tokens if piece != BEGIN]
        return _count(lines, tokenizer, vocabulary_size, sys.maxsize, name, pieces)
    if tokenizer is not None:
        return _count(lines, tokenizer, vocabulary_size, usual_size, name)
    # The pieces must be learnt before the text is cut, and a stream cannot be read twice.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as spool:
        spool.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

        def replay() -> Iterator[str]:
            spool.seek(0)
            return map(json.loads, spool)

        subwords = learn_subwords(replay(), vocabulary_size)
        if subwords is None:
            raise empty_text_error(name)
        return read_corpus(replay(), subwords, None, name)


def sentence_stops(ids: Ids, end: int) -> Stops:
    """The offset just past each sentence."""
    return np.flatnonzero(ids == end).astype(np.int64) + 1


def empty_text_error(name: str) -> TextError:
    return TextError(f"{name} is empty: it has no words. Give text with one sentence a line.")


def _count(
    lines: Iterable[str],
    tokenizer: Tokenizer,
    vocabulary_size: int | None,
    usual_size: int,
    name: str,
    known_tokens: Iterable[str] = (),
) -> Corpus:
    first_seen: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    number = first_seen.__getitem__
    for token in (END, UNKNOWN, *known_tokens):
        number(token)
    stream = array("i")
    for line in lines:
        stream.extend(map(number, tokenizer.split(line)))
        stream.append(_END_ID)
    ids = np.asarray(stream, np.int32)
    tokens = list(first_seen)
    counts = np.bincount(ids, minlength=len(tokens))
    if counts[_END_ID] == len(ids):
        raise empty_text_error(name)

    marks_unknowns = bool(counts[_UNKNOWN_ID])
    if vocabulary_size is None:
        vocabulary_size = len(tokens) if marks_unknowns else usual_size
    counts[[_END_ID, _UNKNOWN_ID]] = len(ids) + 1
    kept = np.argsort(-counts, kind="stable")[:vocabulary_size]
    renumbered = np.full(len(tokens), _UNKNOWN_ID, np.int32)
    renumbered[kept] = np.arange(len(kept))
    lexicon = Lexicon(tokenizer, tuple(tokens[old] for old in kept))
    return Corpus(lexicon, renumbered[ids], marks_unknowns)
