"""Which model a request means, and its recipe. `train`, `plan` and `cost` all decide here."""

from __future__ import annotations

from dataclasses import dataclass

from lutlm.errors import OptionError, require_choice
from lutlm.training.config.fitting import combine, fit_recipe
from lutlm.training.config.recipe import KEYS, Recipe
from lutlm.training.config.settings import FEEDBACK_PRESETS, PRESETS, Settings
from lutlm.training.config.sizing import fit_to_size
from lutlm.training.config.tree_recipe import TREE_KEYS, TreeRecipe, fit_tree_recipe


@dataclass(frozen=True)
class Request:
    preset: str
    given: Settings
    is_taught: bool = False
    megabytes: float | None = None
    # A file to resume or start from: what to call it, and whether it holds the default model.
    file: tuple[str, bool] | None = None


@dataclass(frozen=True)
class Choice:
    preset: str
    notice: str | None = None  # why it is not the one that was asked for

    @property
    def needs_torch(self) -> bool:
        return self.preset not in FEEDBACK_PRESETS


def choose(request: Request) -> Choice:
    """`fast` and `default` mean the feedback recipes wherever the request needs those."""
    preset, given = request.preset, request.given
    require_choice("preset", preset, PRESETS)
    older_key = min(given.keys() - set(TREE_KEYS), default=None)
    name, holds_tree = request.file or ("", None)
    if preset not in FEEDBACK_PRESETS:
        cause = f"the preset {preset}"
    elif holds_tree is False:
        cause = name
    elif request.is_taught or older_key:
        cause = "--teacher" if request.is_taught else f"the key {older_key}"
    else:
        return Choice(preset)

    newer_key = min(given.keys() - set(KEYS), default=None)
    for is_asked, what in (
        (holds_tree, name),
        (request.megabytes is not None, "--size"),
        (newer_key, f"the key {newer_key}"),
    ):
        if is_asked:
            raise OptionError(
                f"Only fast and default can have {what}, but {cause} is for a model that PyTorch "
                "trains; leave one of them out."
            )
    chosen = FEEDBACK_PRESETS.get(preset, preset)
    combine(chosen, given)  # which refuses keys that contradict each other
    notice = f"The preset {preset} means {chosen} here, because {cause} needs that recipe."
    return Choice(chosen, notice if chosen != preset else None)


def resolve(
    request: Request, tokens: int, vocabulary_size: int, text_bytes: int = 0
) -> Recipe | TreeRecipe:
    """The recipe for a corpus. `text_bytes` is what its vocabulary and tokenizer take in a file."""
    choice, sizes = choose(request), (tokens, vocabulary_size)
    if choice.needs_torch:
        return fit_recipe(choice.preset, request.given, *sizes, request.is_taught)
    if request.megabytes is None:
        return fit_tree_recipe(choice.preset, request.given, *sizes)
    return fit_to_size(choice.preset, request.given, *sizes, request.megabytes, text_bytes)
