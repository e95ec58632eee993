"""The text of a training run, ready for batching."""

from __future__ import annotations

import hashlib
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lutlm.errors import LutlmWarning
from lutlm.text import sources
from lutlm.text.corpus import Ids, empty_text_error, read_corpus
from lutlm.text.lexicon import Lexicon
from lutlm.text.tokenizers import Tokenizer
from lutlm.training.batches import UnknownSwaps, hold_out, shuffle_sentences


@dataclass(frozen=True)
class TrainingData:
    lexicon: Lexicon
    train: Ids
    valid: Ids | None
    swaps: UnknownSwaps

    def epoch(self, seed: int, number: int) -> Ids:
        """The training ids as one epoch sees them."""
        random = np.random.default_rng([seed, number])
        return shuffle_sentences(self.swaps.apply(self.train, random), self.lexicon.end, random)

    def describe(self) -> str:
        validation = "" if self.valid is None else f" and {len(self.valid):,} to validate on"
        return (
            f"Read {len(self.train):,} tokens to train on{validation}; "
            f"the vocabulary has {len(self.lexicon.tokens):,}."
        )

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.lexicon.to_arrays()["vocabulary"].data)
        for ids in (self.train, self.valid):
            if ids is not None:
                digest.update(ids.data)
        return digest.hexdigest()


def read_training_data(
    corpus: sources.Resolved,
    valid: sources.Resolved | None,
    unit: str | Tokenizer,
    vocabulary_size: int | None,
    keep_empty_lines: bool,
) -> TrainingData:
    if valid is not None:
        _warn_of_overlap(corpus, valid)
    lines = sources.read_lines(corpus, keep_empty_lines=keep_empty_lines)
    text = read_corpus(lines, unit, vocabulary_size, sources.describe(corpus))
    lexicon = text.lexicon
    if valid is None:
        train_ids, valid_ids = _hold_out(text.ids, lexicon)
    else:
        train_ids = text.ids
        valid_ids, _ = lexicon.encode(sources.read_lines(valid, keep_empty_lines=keep_empty_lines))
        if not len(valid_ids):
            raise empty_text_error(sources.describe(valid, "The validation text"))
    swaps = UnknownSwaps.plan(train_ids, lexicon.end, lexicon.unknown, text.marks_unknowns)
    return TrainingData(lexicon, train_ids, valid_ids, swaps)


def _warn_of_overlap(corpus: sources.Resolved, valid: sources.Resolved) -> None:
    trained_on = {file.resolve() for file in sources.files_in(corpus)}
    if shared := [file for file in sources.files_in(valid) if file.resolve() in trained_on]:
        warnings.warn(
            f"{shared[0]} is in the corpus as well as the validation text, so the validation "
            "perplexity will be too low; leave it out of the corpus.",
            LutlmWarning,
            stacklevel=2,
        )


def _hold_out(ids: Ids, lexicon: Lexicon) -> tuple[Ids, Ids | None]:
    train, valid = hold_out(ids, lexicon.end)
    if valid is None:
        warnings.warn(
            f"{len(ids):,} tokens are too few to hold any out, so training goes without "
            "validation. Give validation text to see a perplexity.",
            LutlmWarning,
            stacklevel=2,
        )
        return train, None
    # As they would be in a separate file, tokens that training never sees are unknown.
    unseen = np.bincount(train, minlength=len(lexicon.tokens)) == 0
    return train, np.where(unseen[valid], np.int32(lexicon.unknown), valid)
