"""A run's whole state, kept in the same container as a model.

The description has the run's `options`, its `position`, and a SHA-256 of its text as
`text_fingerprint`. No random state is stored, because each step's follows from the seed and the
step's number.

For the default model it has the whole `tree_recipe`. The arrays under `network/` are then those
of `Network` in `training/native/network.py`, and any under `best/` are the stages of the best
model so far.

For another model it has the whole `recipe`. The arrays are `word_class` and three groups:
`weights/`, `best_weights/` and `learning_state/`, which has Adam's moments, the pruning masks,
and the streams' states in the network and any teacher.

If the recipe has no `family` the arrays have older names, and in version 1 the presets `fast`
and `default` mean `feedback-128` and `feedback-256`. Loading translates both.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

from lutlm.core import container
from lutlm.errors import ModelFileError, TrainingError
from lutlm.formats.reading import CHECKPOINT_KIND
from lutlm.training.config.options import Options
from lutlm.training.config.presets import FEEDBACK_PRESET_FOR
from lutlm.training.config.recipe import Recipe
from lutlm.training.config.settings import MOST_NESTING
from lutlm.training.config.tree_recipe import TreeRecipe

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

_TREE = "tree_recipe"
_MAY_CHANGE = "learning_rate"  # so that a run that has diverged can go on
# From the names in a checkpoint whose recipe has no `family`.
_RENAMINGS = {
    r"(?<=/)mask\.feedback$": "layers.0.feedback.sparsifier.mask",
    r"(?<=/)mask\.class_weights$": "class_weights.sparsifier.mask",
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
    recipe: Recipe | TreeRecipe  # stored whole, so that a run survives a change of the presets
    text_fingerprint: str
    position: Position
    arrays: Arrays

    def save(self, path: Path) -> None:
        description = {
            "options": dataclasses.asdict(self.options),
            _TREE if isinstance(self.recipe, TreeRecipe) else "recipe": self.recipe.to_keys(),
            "text_fingerprint": self.text_fingerprint,
            "position": dataclasses.asdict(self.position),
        }
        container.write(
            path, container.Contents(CHECKPOINT_KIND, description, self.arrays, version=2)
        )

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        try:
            contents = container.read(path)
        except ModelFileError as error:
            raise ModelFileError(f"{error} To start afresh, delete it.") from error
        if contents.kind != CHECKPOINT_KIND:
            raise ModelFileError(f"{path} is a finished model, not a checkpoint; train afresh.")
        description, arrays = contents.description, contents.arrays
        with container.reporting_invalid(str(path)):
            _require_shallow(description)
            options = Options(**description["options"])
            recipe: Recipe | TreeRecipe
            if _TREE in description:
                recipe = TreeRecipe.from_keys(description[_TREE])
            else:
                recipe = Recipe.from_keys(description["recipe"])
                # In version 1, `fast` and `default` were the names of the feedback presets.
                preset = FEEDBACK_PRESET_FOR.get(options.preset, options.preset)
                options = dataclasses.replace(options, preset=preset)
                if "family" not in description["recipe"]:
                    arrays = {_renamed(name): array for name, array in arrays.items()}
            position = Position(**description["position"])
            return cls(options, recipe, description["text_fingerprint"], position, arrays)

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

    def require_text(self, text_fingerprint: str, path: Path) -> None:
        if text_fingerprint != self.text_fingerprint:
            raise TrainingError(
                f"{path} is from a run on other text; resume with the same corpus and validation "
                "text, or train afresh."
            )


def _require_shallow(value: object, depth: int = 0) -> None:
    if depth > MOST_NESTING:
        raise ValueError(f"it is nested past the limit of {MOST_NESTING} deep")
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _require_shallow(each, depth + 1)


def _renamed(name: str) -> str:
    for old, new in _RENAMINGS.items():
        name = re.sub(old, new, name)
    return name
