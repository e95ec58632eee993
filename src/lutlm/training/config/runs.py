"""Fitting a recipe to what a run builds on, and to the processes that share it."""

from __future__ import annotations

import dataclasses

from lutlm.errors import TrainingError
from lutlm.training.config.options import Options
from lutlm.training.config.recipe import Recipe
from lutlm.training.config.settings import Settings
from lutlm.training.config.tree_recipe import TreeRecipe

# A model that has been trained has less to learn, and much to forget.
_ADAPTING_PACE, _ADAPTING_EPOCHS = 0.25, 0.34


def building_on(
    recipe: Recipe | TreeRecipe, options: Options, settled: Settings
) -> Recipe | TreeRecipe:
    """With the keys that a teacher or a model to start from settles."""
    if options.start_from:
        gentler = {
            "learning_rate": _ADAPTING_PACE * recipe.learning_rate,
            "epochs": max(1, round(_ADAPTING_EPOCHS * recipe.epochs)),
            **({"weight_decay": 0.0} if isinstance(recipe, Recipe) else {}),
        }
        settled = {
            **{key: gentler[key] for key in gentler.keys() - options.given.keys()},
            **settled,
        }
    return dataclasses.replace(recipe, **settled)


def shared_among(recipe: Recipe, processes: int, is_resumed: bool) -> Recipe:
    """With as many streams for each process."""
    if is_resumed and recipe.streams % processes:
        raise TrainingError(
            f"The run has {recipe.streams} streams, which {processes} processes cannot share "
            "evenly; resume with a number that divides them."
        )
    return dataclasses.replace(recipe, streams=-(-recipe.streams // processes) * processes)
