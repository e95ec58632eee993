"""The arguments of `train` that a checkpoint records, since a resumed run must repeat them."""

from __future__ import annotations

from dataclasses import dataclass, field

from lutlm.errors import OptionError, require_at_least, require_choice
from lutlm.text.tokenizing.tokenizers import UNITS
from lutlm.training.config.presets import PRESETS
from lutlm.training.config.settings import Settings

_HIGHEST_SEED = (1 << 63) - 1


@dataclass(frozen=True)
class Options:
    preset: str
    unit: str
    seed: int
    epochs: int | None
    vocabulary_size: int | None
    keep_empty_lines: bool
    config: Settings = field(default_factory=dict)
    carry_state: bool = False
    teacher: str | None = None  # this and the next are those models' fingerprints
    start_from: str | None = None
    size: float | None = None  # in MB
    fold: str = ""  # the steps, with commas
    new_words: int = 0
    byte_fallback: bool = False  # so that a run which began without it can go on

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PRESETS)
        require_choice("unit", self.unit, tuple(UNITS))
        if not 0 <= self.seed <= _HIGHEST_SEED:
            raise OptionError(f"The seed is {self.seed}; give one from 0 to {_HIGHEST_SEED}.")
        if self.epochs is not None:
            require_at_least("The number of epochs", self.epochs, 1)
        if self.vocabulary_size is not None:
            require_at_least("The vocabulary size", self.vocabulary_size, 3)
        if (self.teacher or self.start_from) and self.vocabulary_size is not None:
            raise OptionError("The given model settles the vocabulary; leave out its size.")
        require_at_least("The number of new words", self.new_words, 0)
        if self.new_words and (self.teacher or not self.start_from):
            raise OptionError(
                "--new-words adds to the vocabulary of the model to start from; give "
                "--start-from, and no --teacher."
            )

    @property
    def given(self) -> Settings:
        """The keys of the recipe that the user has set."""
        return {**self.config, **({"epochs": self.epochs} if self.epochs else {})}
