"""Which model a request means, and its recipe. `train`, `plan` and `cost` all decide here."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

from lutlm.errors import OptionError, TrainingError, require_choice
from lutlm.training.config.fitting import combine, fit_recipe
from lutlm.training.config.presets import FEEDBACK_PRESET_FOR, PRESETS
from lutlm.training.config.recipe import KEY_TYPES, Recipe
from lutlm.training.config.settings import Settings
from lutlm.training.config.sizing import fit_to_size
from lutlm.training.config.tree_recipe import TREE_KEY_TYPES, TreeRecipe, fit_tree_recipe

# A model that has been trained has less to learn, and much to forget.
_ADAPTING_RATE, _ADAPTING_EPOCHS = 0.25, 0.34


@dataclass(frozen=True)
class Resumed:
    """The run in a checkpoint."""

    name: str
    given: Settings
    recipe: Recipe | TreeRecipe


@dataclass(frozen=True)
class Request:
    """All that a recipe depends on, besides the size of the corpus."""

    preset: str
    given: Settings  # the keys that the user has set
    megabytes: float | None = None
    has_teacher: bool = False
    starts_from: Literal["tree", "feedback"] | None = None  # the kind of model to start from
    inherited: Settings = field(default_factory=dict)  # the keys that those two models fix
    resumed: Resumed | None = None
    processes: int = 1

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PRESETS)
        idle = self.given.keys() & {"teacher_share", "drawn_streams"}
        if idle and not self.has_teacher:
            raise OptionError(
                f"The configuration sets {min(idle)}, which needs --teacher; give one."
            )
        if self.megabytes is not None:
            if not 0 < self.megabytes < math.inf:
                raise OptionError(f"The size is {self.megabytes} MB; give a number above 0.")
            if self.starts_from:
                raise OptionError("The given model settles the size; leave out --size.")


@dataclass(frozen=True)
class Choice:
    preset: str
    notice: str | None = None  # why it is not the one that was asked for

    @property
    def needs_torch(self) -> bool:
        return self.preset not in FEEDBACK_PRESET_FOR


def resolve(
    request: Request, tokens: int, vocabulary_size: int, text_bytes: int
) -> Recipe | TreeRecipe:
    """The recipe for a corpus. `text_bytes` is what its vocabulary and tokenizer take in a file."""
    choice, given, sizes = choose(request), request.given, (tokens, vocabulary_size)
    recipe: Recipe | TreeRecipe
    if choice.needs_torch:
        recipe = fit_recipe(choice.preset, given, *sizes, request.has_teacher)
    elif request.megabytes is None:
        recipe = fit_tree_recipe(choice.preset, given, *sizes)
    else:
        recipe = fit_to_size(choice.preset, given, *sizes, request.megabytes, text_bytes)
    if request.starts_from:
        recipe = recipe.with_keys(_for_adapting(recipe, given))
    recipe = recipe.with_keys(request.inherited)
    if resumed := request.resumed:
        # Only the learning rate may change, so that a run that has diverged can go on.
        is_new = given.get("learning_rate") != resumed.given.get("learning_rate")
        rate = (recipe if is_new else resumed.recipe).learning.learning_rate
        recipe = resumed.recipe.with_keys({"learning_rate": rate})
    return _with_even_streams(recipe, request) if isinstance(recipe, Recipe) else recipe


def choose(request: Request) -> Choice:
    """The first step, which needs no text, so that a bad request fails before any is read.

    `fast` and `default` mean the feedback presets wherever the request needs those.
    """
    preset, given = request.preset, request.given
    file, kind = "the model to start from", request.starts_from
    if resumed := request.resumed:
        file, kind = resumed.name, "tree" if isinstance(resumed.recipe, TreeRecipe) else "feedback"
    torch_key = min(given.keys() - TREE_KEY_TYPES.keys(), default=None)
    tree_key = min(given.keys() - KEY_TYPES.keys(), default=None)
    for_torch = _first(
        (preset not in FEEDBACK_PRESET_FOR, f"the preset {preset}"),
        (kind == "feedback", file),
        (request.has_teacher, "--teacher"),
        (torch_key is not None, f"the key {torch_key}"),
    )
    for_tree = _first(
        (kind == "tree", file),
        (request.megabytes is not None, "--size"),
        (tree_key is not None, f"the key {tree_key}"),
    )
    if not for_torch:
        return Choice(preset)
    if for_tree:
        raise OptionError(
            f"Only fast and default can have {for_tree}, but {for_torch} is for a model that "
            "PyTorch trains; leave one of them out."
        )
    chosen = FEEDBACK_PRESET_FOR.get(preset, preset)
    combine(chosen, given)  # which refuses keys that contradict each other
    notice = f"The preset {preset} means {chosen} here, because {for_torch} needs that recipe."
    return Choice(chosen, notice if chosen != preset else None)


def _first(*reasons: tuple[bool, str]) -> str | None:
    return next((reason for holds, reason in reasons if holds), None)


def _for_adapting(recipe: Recipe | TreeRecipe, given: Settings) -> Settings:
    gentler = {
        "learning_rate": _ADAPTING_RATE * recipe.learning.learning_rate,
        "epochs": max(1, round(_ADAPTING_EPOCHS * recipe.learning.epochs)),
        **({"weight_decay": 0.0} if isinstance(recipe, Recipe) else {}),
    }
    return {key: gentler[key] for key in gentler.keys() - given.keys()}


def _with_even_streams(recipe: Recipe, request: Request) -> Recipe:
    """With as many streams for each process."""
    streams, processes = recipe.learning.streams, request.processes
    if request.resumed and streams % processes:
        raise TrainingError(
            f"The run has {streams} streams, which {processes} processes cannot share "
            "evenly; resume with a number that divides them."
        )
    return recipe.with_keys({"streams": -(-streams // processes) * processes})
