"""Presets, and how each fits itself to a corpus."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

from lutlm.assembly.stages import BLOCK_ROWS
from lutlm.errors import OptionError, require_at_least
from lutlm.text.tokenizers import UNITS

_HIGHEST_SEED = (1 << 63) - 1


@dataclass(frozen=True)
class Options:
    """The user's choices that shape the model."""

    preset: str
    unit: str
    seed: int
    epochs: int | None
    vocabulary_size: int | None
    keep_empty_lines: bool

    def __post_init__(self) -> None:
        for name, choices in (("preset", PRESETS), ("unit", UNITS)):
            if getattr(self, name) not in choices:
                raise OptionError(
                    f"There is no {name} {getattr(self, name)!r}; choose from {', '.join(choices)}."
                )
        if not 0 <= self.seed <= _HIGHEST_SEED:
            raise OptionError(f"The seed is {self.seed}; give one from 0 to {_HIGHEST_SEED}.")
        if self.epochs is not None:
            require_at_least("The number of epochs", self.epochs, 1)
        if self.vocabulary_size is not None:
            require_at_least("The vocabulary size", self.vocabulary_size, 3)


@dataclass(frozen=True)
class Recipe:
    """Everything about a run that does not come from the text."""

    machines: int
    gate_feedback: bool  # whether gates, like values, read the previous states
    feedback_density: float  # the share of blocks that are kept
    classes: int
    class_density: float
    word_columns: int  # how many machines a word's logit reads, from the first on
    row_cost: float  # see `classes.find_classes`
    epochs: int
    input_dropout: float
    output_dropout: float
    learning_rate: float
    weight_decay: float
    streams: int = 128
    window: int = 32  # the tokens of each stream in a batch


# The presets were tuned on Penn Treebank as `fit_recipe` gives them to it: it falls just short of
# this size, and so gets half the streams.
_TUNED_TOKENS, _TUNED_VOCABULARY = 930_000, 10_000
PRESETS = {
    "fast": Recipe(
        machines=128,
        gate_feedback=False,
        feedback_density=3 / 32,
        classes=64,
        class_density=14 / 32,
        word_columns=64,
        row_cost=0.002,
        epochs=20,
        input_dropout=0.28,
        output_dropout=0.06,
        learning_rate=0.016,
        weight_decay=0.15,
    ),
    "default": Recipe(
        machines=256,
        gate_feedback=False,
        feedback_density=6 / 64,
        classes=64,
        class_density=16 / 64,
        word_columns=96,
        row_cost=0.002,
        epochs=12,
        input_dropout=0.3,
        output_dropout=0.12,
        learning_rate=0.01,
        weight_decay=0.2,
    ),
    "best": Recipe(
        machines=512,
        gate_feedback=False,
        feedback_density=0.25,
        classes=96,
        class_density=1.0,
        word_columns=512,
        row_cost=0.0,
        epochs=8,
        input_dropout=0.4,
        output_dropout=0.35,
        learning_rate=0.006,
        weight_decay=0.35,
    ),
}

# Up to this size each token is a class of its own, which makes the softmax a plain one.
_FLAT_VOCABULARY = 128
_SMALL_VOCABULARY = 1000
_MOST_DROPOUT = 0.6
_MOST_STREAMS = 512


def fit_recipe(preset: str, tokens: int, vocabulary_size: int, epochs: int | None) -> Recipe:
    """Scale a preset from the corpus it was tuned on to this one."""
    tuned = PRESETS[preset]
    size = tokens / _TUNED_TOKENS
    # A small text cannot teach many machines, and needs small batches to give enough steps.
    machines = min(tuned.machines, _power_of_two(max(64, math.sqrt(tokens))))
    streams = min(_MOST_STREAMS, _power_of_two(max(4, tuned.streams * math.sqrt(size))))
    learning_rate = tuned.learning_rate * math.sqrt(min(1, streams / tuned.streams))
    # Weights fade over the same number of epochs, however many steps an epoch has.
    decay = min(4, streams / tuned.streams / size) * tuned.learning_rate / learning_rate
    # Dropout follows the number of weights for each token.
    crowding = (
        _weights(machines, vocabulary_size) / _weights(tuned.machines, _TUNED_VOCABULARY) / size
    )
    dropout = min(crowding, crowding**0.25)
    recipe = dataclasses.replace(
        tuned,
        machines=machines,
        classes=_count_classes(tuned.classes, vocabulary_size),
        word_columns=min(machines, tuned.word_columns),
        epochs=epochs or max(1, round(tuned.epochs * min(size**-0.7, 1))),
        input_dropout=min(_MOST_DROPOUT, dropout * tuned.input_dropout),
        output_dropout=min(_MOST_DROPOUT, dropout * tuned.output_dropout),
        learning_rate=learning_rate,
        weight_decay=decay * tuned.weight_decay,
        streams=streams,
    )
    if vocabulary_size > _SMALL_VOCABULARY:
        return recipe
    # With so few tokens the output layer is cheap, and what there is to learn lies in the context,
    # which heavy decay keeps the machines from learning.
    return dataclasses.replace(
        recipe,
        gate_feedback=True,
        feedback_density=max(0.25, tuned.feedback_density),
        class_density=1.0,
        word_columns=machines,
        weight_decay=min(2, decay) * tuned.weight_decay,
    )


def _count_classes(tuned_classes: int, vocabulary_size: int) -> int:
    if vocabulary_size <= _FLAT_VOCABULARY:
        return vocabulary_size
    wanted = tuned_classes * math.sqrt(vocabulary_size / _TUNED_VOCABULARY)
    # The kernels take a block of rows at a time, so a block part filled would save nothing.
    return BLOCK_ROWS * max(1, round(wanted / BLOCK_ROWS))


def _power_of_two(at_most: float) -> int:
    return 1 << int(math.log2(at_most))


def _weights(machines: int, vocabulary_size: int) -> int:
    return machines * (vocabulary_size + 8 * machines)
