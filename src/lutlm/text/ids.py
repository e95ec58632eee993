"""The third stage: a text as ids, in a vocabulary that is chosen for it or is given."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lutlm.text.id_arrays import RUNS_ON, IdFile, Ids, join_into_documents
from lutlm.text.mismatch import MismatchCheck
from lutlm.text.sources import Text, empty_text_error
from lutlm.text.speller import learn_speller
from lutlm.text.tokenizing.tokenizers import END, UNKNOWN, SubwordTokenizer
from lutlm.text.tokens import END_NUMBER, UNKNOWN_NUMBER, Tokens
from lutlm.text.vocabulary import Vocabulary

_MOST_DROPPED = 20_000
_MOST_TO_SPELL = 50_000
_FEWEST_FOR_NEW_WORD = 2


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    ids: IdFile
    marks_unknowns: bool  # the text itself has `<unk>` in it
    dropped: tuple[str, ...] = ()  # an even sample of the tokens that the vocabulary lacks

    def counts(self) -> NDArray[np.int64]:
        return self.ids.counts(self.vocabulary.end, len(self.vocabulary.tokens))


def in_own_vocabulary(
    tokens: Tokens, size: int | None = None, usual_size: int | None = None
) -> Corpus:
    """The vocabulary is `</s>`, `<unk>`, and then the other tokens from the most frequent down.

    `size` counts them all, and None sets no limit. `usual_size` serves in place of None, unless the
    vocabulary has been limited already: the text has its own `<unk>`, or is cut by SentencePiece.
    """
    tokenizer, numbering, counts = tokens.tokenizer, tokens.numbering, tokens.counts.copy()
    marks_unknowns = bool(counts[UNKNOWN_NUMBER])
    if size is None and not marks_unknowns and not isinstance(tokenizer, SubwordTokenizer):
        size = usual_size
    counts[[END_NUMBER, UNKNOWN_NUMBER]] = len(tokens.stream) + 1
    ranked = np.argsort(-counts, kind="stable")[: len(counts) - numbering.unused]
    kept = ranked[:size]
    rarer = ranked[len(kept) :]
    new_ids = np.full(len(counts), UNKNOWN_NUMBER, np.int32)
    new_ids[kept] = np.arange(len(kept))
    words = numbering.tokens(kept.tolist())
    if tokens.habits:
        tokenizer = dataclasses.replace(tokenizer, habits=tokens.habits.habits(set(words)))
    dropped = numbering.tokens(rarer[:: 1 + len(rarer) // _MOST_DROPPED].tolist())
    ids = _renumbered(tokens.stream, new_ids)
    return Corpus(Vocabulary(tokenizer, words), ids, marks_unknowns, dropped)


def in_extended_vocabulary(tokens: Tokens, given: Vocabulary, new_words: int) -> Corpus:
    """The given vocabulary gains so many of the most frequent tokens that it lacks."""
    corpus = in_own_vocabulary(tokens)
    own = corpus.vocabulary
    frequent = itertools.compress(own.tokens, corpus.counts() >= _FEWEST_FOR_NEW_WORD)
    new = [token for token in frequent if token not in given.ids][:new_words]
    habits = given.tokenizer.habits.extended(own.tokenizer.habits, new)
    tokenizer = dataclasses.replace(given.tokenizer, habits=habits)
    vocabulary = dataclasses.replace(given.extended(new), tokenizer=tokenizer)
    ids = _renumbered(corpus.ids, vocabulary.ids_of(own.tokens))
    return Corpus(vocabulary, ids, marks_unknowns=True)


def in_given_vocabulary(text: Text, vocabulary: Vocabulary) -> Corpus:
    ids = IdFile()
    for part in _encode(text, vocabulary):
        ids.append(part)
    return Corpus(vocabulary, ids, marks_unknowns=True)


def held_out_ids(text: Text, vocabulary: Vocabulary) -> Ids:
    """All at once, for a text that is small enough to be scored again and again."""
    if not (parts := list(_encode(text, vocabulary))):
        raise empty_text_error(text.name)
    return np.concatenate(parts)


def vocabulary_with_speller(corpus: Corpus, counts: NDArray[np.int64]) -> Vocabulary:
    """New words are spelt most like rare ones, so a speller is learnt from those."""
    vocabulary, spells_marker = corpus.vocabulary, not corpus.marks_unknowns
    if vocabulary.speller:
        return vocabulary
    if vocabulary.tokenizer.cuts_words:  # only characters are unknown, so there is no spelling
        speller = learn_speller((), [counts @ vocabulary.sizes / counts.sum()], spells_marker)
    else:
        words = [token for token in vocabulary.tokens if token not in (END, UNKNOWN)]
        speller = learn_speller([*words[-_MOST_TO_SPELL:], *corpus.dropped], (), spells_marker)
    return dataclasses.replace(vocabulary, speller=speller)


def _encode(text: Text, vocabulary: Vocabulary) -> Iterator[Ids]:
    mismatch = MismatchCheck(vocabulary)
    for part in text.parts():
        mismatch.see(part.sentences)
        ids, stops = vocabulary.encode(part.sentences)
        if part.closes:
            join_into_documents(ids, stops, part.closes, vocabulary.end)
        yield ids


def _renumbered(ids: IdFile, new_ids: Ids) -> IdFile:
    # RUNS_ON is negative, so as an index it counts from the table's end.
    table, renumbered = np.append(new_ids, np.full(-RUNS_ON, RUNS_ON, np.int32)), IdFile()
    for part in ids.parts():
        renumbered.append(table[part])
    return renumbered
