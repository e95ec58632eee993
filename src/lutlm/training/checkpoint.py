"""A run's whole state, kept in the same container as a model."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm import container
from lutlm.errors import ModelFileError, TrainingError
from lutlm.formats.reading import CHECKPOINT_KIND
from lutlm.training.options import Options
from lutlm.training.recipe import Recipe

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

_GROUPS = ("weights", "learning_state", "best_weights")
_MAY_CHANGE = "learning_rate"  # so that a run that has diverged can go on
# From the names in a checkpoint whose recipe has no `family`.
_RENAMINGS = {
    r"^mask\.feedback$": "layers.0.feedback.sparsifier.mask",
    r"^mask\.class_weights$": "class_weights.sparsifier.mask",
    r"machines\.(projection|feedback)$": r"layers.0.\1.weights",
    r"machines\.(bias|cell)$": r"layers.0.\1",
    r"class_weights$": "class_weights.weights",
}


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
                    if "family" not in contents.description["recipe"]:
                        for old, new in _RENAMINGS.items():
                            name = re.sub(old, new, name)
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
        saved, asked = (
            vars(each) | {"config": None, **each.given} for each in (self.options, options)
        )
        for name in saved | asked:
            if saved.get(name) != asked.get(name) and name != _MAY_CHANGE:
                raise TrainingError(
                    f"{path} is from a run with {name}={saved.get(name)!r}, not "
                    f"{asked.get(name)!r}; resume with the same options, or train afresh."
                )

    def recipe_under(self, options: Options, fitted: Recipe) -> Recipe:
        """The recipe to go on with. `fitted` is what a fresh run with these options would have."""
        if options.given.get(_MAY_CHANGE) == self.options.given.get(_MAY_CHANGE):
            return self.recipe
        return dataclasses.replace(self.recipe, learning_rate=fitted.learning_rate)

    def require_text(self, text_fingerprint: str, path: Path) -> None:
        if text_fingerprint != self.text_fingerprint:
            raise TrainingError(
                f"{path} is from a run on other text; resume with the same corpus and validation "
                "text, or train afresh."
            )
