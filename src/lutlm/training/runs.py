"""Fitting a recipe to what a run builds on, and to the processes that share it."""

from __future__ import annotations

import dataclasses

from lutlm.errors import TrainingError
from lutlm.training.config import Settings
from lutlm.training.fitting import fit_recipe
from lutlm.training.options import Options
from lutlm.training.recipe import Recipe

# A model that has been trained has less to learn, and much to forget.
_ADAPTING_PACE, _ADAPTING_EPOCHS = 0.25, 0.34


def fit_to_run(options: Options, settled: Settings, tokens: int, vocabulary_size: int) -> Recipe:
    given, is_taught = options.given, options.teacher is not None
    recipe = fit_recipe(options.preset, given, tokens, vocabulary_size, is_taught)
    if options.start_from:
        gentler = {
            "learning_rate": _ADAPTING_PACE * recipe.learning_rate,
            "weight_decay": 0.0,
            "epochs": max(1, round(_ADAPTING_EPOCHS * recipe.epochs)),
        }
        settled = {**{key: gentler[key] for key in gentler.keys() - given.keys()}, **settled}
    return dataclasses.replace(recipe, **settled)


def shared_among(recipe: Recipe, processes: int, is_resumed: bool) -> Recipe:
    """With as many streams for each process."""
    if is_resumed and recipe.streams % processes:
        raise TrainingError(
            f"The run has {recipe.streams} streams, which {processes} processes cannot share "
            "evenly; resume with a number that divides them."
        )
    return dataclasses.replace(recipe, streams=-(-recipe.streams // processes) * processes)
