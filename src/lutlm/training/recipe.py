"""Presets, and how each fits itself to a corpus."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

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
    feedback_density: float  # the share of blocks that are kept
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


PRESETS = {
    "fast": Recipe(128, 0.0625, 0.5, 64, 0.001, 12, 0.3, 0.02, 0.008, 0.15),
    "default": Recipe(128, 0.25, 1.0, 128, 0.001, 12, 0.3, 0.05, 0.008, 0.15),
    "best": Recipe(512, 0.25, 1.0, 512, 0.0, 12, 0.4, 0.3, 0.004, 0.2),
}


def fit_recipe(preset: str, tokens: int, vocabulary_size: int, epochs: int | None) -> Recipe:
    return dataclasses.replace(PRESETS[preset], epochs=epochs or 12)
