"""A run's whole state, kept in the same container as a model."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm import container
from lutlm.errors import ModelFileError, TrainingError
from lutlm.formats.reading import CHECKPOINT_KIND
from lutlm.training.recipe import Options, Recipe

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

_GROUPS = ("weights", "learning_state", "best_weights")


@dataclass
class Position:
    step: int = 0
    progress: float = 0.0  # 0 to 1, by steps or by the clock, whichever is further on
    seconds: float = 0.0
    # (progress, validation perplexity) at each validation so far
    curve: list[list[float]] = dataclasses.field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    options: Options
    recipe: Recipe  # stored whole, so that a run goes on unchanged if the presets change
    text_fingerprint: str
    position: Position
    word_class: NDArray[np.int64]
    weights: Arrays
    learning_state: Arrays
    best_weights: Arrays  # from the lowest point of the curve; empty before the first

    def save(self, path: Path) -> None:
        description = {
            "options": dataclasses.asdict(self.options),
            "recipe": dataclasses.asdict(self.recipe),
            "text_fingerprint": self.text_fingerprint,
            "position": dataclasses.asdict(self.position),
        }
        arrays = {"word_class": self.word_class}
        for group in _GROUPS:
            arrays |= {f"{group}/{name}": array for name, array in getattr(self, group).items()}
        container.write(path, container.Contents(CHECKPOINT_KIND, description, arrays))

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        try:
            contents = container.read(path)
        except ModelFileError as error:
            raise ModelFileError(f"{error} To start afresh, delete it.") from error
        if contents.kind != CHECKPOINT_KIND:
            raise ModelFileError(f"{path} is a finished model, not a checkpoint; train afresh.")
        groups: dict[str, dict[str, NDArray[Any]]] = {group: {} for group in _GROUPS}
        with container.reporting_invalid(str(path)):
            for key, array in contents.arrays.items():
                if "/" in key:
                    group, name = key.split("/")
                    groups[group][name] = array
            return cls(
                Options(**contents.description["options"]),
                Recipe(**contents.description["recipe"]),
                contents.description["text_fingerprint"],
                Position(**contents.description["position"]),
                contents.arrays["word_class"],
                **groups,
            )

    def require_options(self, options: Options, path: Path) -> None:
        for name, saved in dataclasses.asdict(self.options).items():
            if saved != getattr(options, name):
                raise TrainingError(
                    f"{path} is from a run with {name}={saved!r}, not {getattr(options, name)!r}; "
                    "resume with the same options, or train afresh."
                )

    def require_text(self, text_fingerprint: str, path: Path) -> None:
        if text_fingerprint != self.text_fingerprint:
            raise TrainingError(
                f"{path} is from a run on other text; resume with the same corpus and validation "
                "text, or train afresh."
            )
