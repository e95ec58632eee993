"""The text of a training run, ready for batching."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lutlm.errors import LutlmWarning
from lutlm.text import sources
from lutlm.text.id_arrays import (
    RUNS_ON,
    IdFile,
    Ids,
    as_plain,
    sentence_stops,
)
from lutlm.text.ids import (
    held_out_ids,
    in_extended_vocabulary,
    in_given_vocabulary,
    in_own_vocabulary,
    vocabulary_with_speller,
)
from lutlm.text.sources import empty_text_error
from lutlm.text.tokenizing.subwords import SubwordPlan
from lutlm.text.tokenizing.tokenizers import Tokenizer
from lutlm.text.tokens import tokenize
from lutlm.text.vocabulary import Vocabulary
from lutlm.training.config.options import Options
from lutlm.training.data.batches import UnknownSwaps, hold_out, shuffle_sentences

DEFAULT_VOCABULARY_SIZE = 50_000
# An epoch takes blocks of the text in a random order, and reads a round of them at a time.
ROUND_TOKENS, _BLOCK_TOKENS = 1 << 21, 1 << 13
_SAMPLED_ROUNDS = 4
# A model that carries its state must learn to start without one too, as `score` does.
_FRESH_STARTS = 0.02


@dataclass(frozen=True)
class TrainingData:
    vocabulary: Vocabulary
    train: IdFile
    valid: Ids | None
    counts: NDArray[np.int64]
    swaps: UnknownSwaps

    @cached_property
    def round_sizes(self) -> list[int]:
        rounds = -(-len(self.train) // ROUND_TOKENS)
        return [(len(self.train) + number) // rounds for number in range(rounds)]

    def rounds(self, seed: int, epoch: int, first: int = 0) -> Iterator[Ids]:
        """The training ids as one epoch sees them, from one of its rounds on."""
        starts, end = self._block_starts, self.vocabulary.end
        order = np.arange(len(starts) - 1)
        if len(self.round_sizes) > 1:
            np.random.default_rng([seed, epoch, 2]).shuffle(order)
        places = np.append(0, np.diff(starts)[order].cumsum())  # of the blocks, in this order
        spans = list(itertools.pairwise([0, *itertools.accumulate(self.round_sizes)]))
        for number, (start, stop) in enumerate(spans[first:], first):
            lowest, highest = places.searchsorted(start, "right") - 1, places.searchsorted(stop)
            blocks = [self.train.read(*starts[at : at + 2]) for at in order[lowest:highest]]
            ids = np.concatenate(blocks)[start - places[lowest] :][: stop - start]
            random = np.random.default_rng([seed, epoch, *([3, number] if number else [])])
            ids, carried = self.swaps.apply(ids, random), np.flatnonzero(ids == RUNS_ON)
            ids[carried[random.random(len(carried)) < _FRESH_STARTS]] = ids[-1] = end
            yield shuffle_sentences(ids, end, random)

    def sample(self, seed: int) -> Ids:
        """Enough of the text to find classes on."""
        rounds = itertools.islice(self.rounds(seed, 0), _SAMPLED_ROUNDS)
        return np.concatenate([as_plain(ids, self.vocabulary.end) for ids in rounds])

    def describe(self) -> str:
        validation = "" if self.valid is None else f" and {len(self.valid):,} to validate on"
        return (
            f"Read {len(self.train):,} tokens to train on{validation}; "
            f"the vocabulary has {len(self.vocabulary.tokens):,}."
        )

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.vocabulary.to_arrays()["vocabulary"].data)
        for ids in itertools.chain(self.train.parts(), [] if self.valid is None else [self.valid]):
            digest.update(ids.data)
        return digest.hexdigest()

    @cached_property
    def _block_starts(self) -> NDArray[np.int64]:
        """And then the text's length. A block starts with a sentence, unless one fills it."""
        starts, end = [0], self.vocabulary.end
        for first in range(_BLOCK_TOKENS, len(self.train), _BLOCK_TOKENS):
            ids = as_plain(self.train.read(first, first + _BLOCK_TOKENS), end)
            starts.append(first + int(next(iter(sentence_stops(ids, end)), 0)))
        return np.unique([*starts, len(self.train)])


def read_training_data(
    corpus: sources.Resolved,
    valid: sources.Resolved | None,
    unit: str | Tokenizer | SubwordPlan | Vocabulary,
    options: Options,
) -> TrainingData:
    """Take the text through the stages that `lutlm.text` describes. `unit` may be a vocabulary."""
    if valid is not None:
        _warn_of_overlap(corpus, valid)
    text = sources.read_text(corpus, options.keep_empty_lines, options.carry_state)
    if not isinstance(unit, Vocabulary):
        size = options.vocabulary_size
        encoded = in_own_vocabulary(tokenize(text, unit, size), size, DEFAULT_VOCABULARY_SIZE)
    elif options.new_words:
        encoded = in_extended_vocabulary(tokenize(text, unit.tokenizer), unit, options.new_words)
    else:
        encoded = in_given_vocabulary(text, unit)
    train, valid_ids, counts = encoded.ids, None, encoded.counts()
    if isinstance(unit, Vocabulary):
        _require_known_words(counts, encoded.vocabulary, text.name)
    vocabulary = vocabulary_with_speller(encoded, counts)
    if valid is not None:
        name = "The validation text"
        held_out = sources.read_text(valid, options.keep_empty_lines, options.carry_state, name)
        valid_ids = held_out_ids(held_out, vocabulary)
    else:
        train, valid_ids = hold_out(train, vocabulary.end)
        counts = train.counts(vocabulary.end, len(counts))
        if valid_ids is not None and not isinstance(unit, Vocabulary):
            # As they would be in a separate file, tokens that training never sees are unknown.
            valid_ids[counts[as_plain(valid_ids, vocabulary.end)] == 0] = vocabulary.unknown
    if valid_ids is None:
        warnings.warn(
            f"{len(train):,} tokens are too few to hold any out, so training goes without "
            "validation. Give validation text to see a perplexity.",
            LutlmWarning,
            stacklevel=2,
        )
    swaps = UnknownSwaps.plan(counts, vocabulary.end, vocabulary.unknown, encoded.marks_unknowns)
    if isinstance(unit, Vocabulary):  # whose model has learnt `<unk>` already
        swaps = dataclasses.replace(swaps, rate=0.0)
    return TrainingData(vocabulary, train, valid_ids, counts, swaps)


def _require_known_words(counts: NDArray[np.int64], vocabulary: Vocabulary, name: str) -> None:
    if not (words := counts.sum() - counts[vocabulary.end]):
        raise empty_text_error(name)
    if 2 * counts[vocabulary.unknown] > words:
        warnings.warn(
            f"{name} has {counts[vocabulary.unknown] / words:.0%} of its tokens outside the given "
            "model's vocabulary; check the language and the letter case, or give --new-words.",
            LutlmWarning,
            stacklevel=2,
        )


def _warn_of_overlap(corpus: sources.Resolved, valid: sources.Resolved) -> None:
    trained_on = {file.resolve() for file in sources.files_in(corpus)}
    if shared := [file for file in sources.files_in(valid) if file.resolve() in trained_on]:
        warnings.warn(
            f"{shared[0]} is in the corpus as well as the validation text, so the validation "
            "perplexity will be too low; leave it out of the corpus.",
            LutlmWarning,
            stacklevel=2,
        )
