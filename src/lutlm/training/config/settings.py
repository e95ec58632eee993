"""Reading a preset or a configuration, and refusing one that cannot be meant."""

from __future__ import annotations

import functools
import itertools
import math
import numbers
import os
import re
import sys
import typing
from collections.abc import Mapping
from importlib import resources
from typing import Any, Literal, TypeAlias

from lutlm.assembly.compiled.stages import HIGHEST_LEVEL, MANY_GATES, MAX_WIDTH, MOST_SYMBOLS
from lutlm.assembly.compiled.tree_stages import LONGEST_RUN
from lutlm.errors import OptionError, suggest
from lutlm.text.reading import paths
from lutlm.training.config.recipe import DROPOUTS, KEYS, Recipe
from lutlm.training.config.tree_recipe import TREE_KEYS, TreeRecipe

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Settings: TypeAlias = Mapping[str, Any]
ConfigSource: TypeAlias = str | os.PathLike[str] | Settings | None

PRESETS = ("fast", "default", "best", "feedback-128", "feedback-256", "slides-4", "slides-10")
# The two that need no PyTorch, and what each means for a request that does.
FEEDBACK_PRESETS = {"fast": "feedback-128", "default": "feedback-256"}
ALL_KEYS = tuple(dict.fromkeys(TREE_KEYS + KEYS))
TAUGHT, LARGE = "taught", "large"
MOST_NESTING = 32

_MOST_CHARACTERS = 100_000
_STRING_OR_COMMENT = re.compile(
    r"""(?s)"{3}(?:\\.|[^\\])*?"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#[^\n]*"""
)
_SHARES = ("density", "feedback_density", "class_density")
_RANGES: dict[str, tuple[float, float]] = {
    "machines": (1, MAX_WIDTH),
    "units": (1, MAX_WIDTH),
    "embedding": (1, MAX_WIDTH),
    "layers": (1, 256),
    "teacher_share": (0, 1),
    "output_density": (0, 1),
    "output_codes": (2, HIGHEST_LEVEL),
    "drawn_streams": (0, 100),
    "codes": (2, MOST_SYMBOLS),
    "gate_codes": (2, MANY_GATES),
    "streams": (1, 1 << 16),
    "window": (1, 1 << 16),
    **dict.fromkeys(_SHARES, (0, 1)),
    "rows": (1, 1 << 24),
    "longest_run": (1, LONGEST_RUN),
    **dict.fromkeys((*DROPOUTS, "dropout"), (0, 0.99)),
}
_ABOVE_ZERO = (*_SHARES, "learning_rate", "layer_pace")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


@functools.cache
def preset_settings(preset: str, cases: tuple[str, ...] = ()) -> Settings:
    """A preset may have a section for each case, with the keys that differ in it."""
    text = (
        resources.files("lutlm.training.config")
        .joinpath(f"presets/{preset}.toml")
        .read_text("utf-8")
    )
    keys = tomllib.loads(text)
    sections = {case: keys.pop(case, {}) for case in (TAUGHT, LARGE)}
    for case in cases:
        keys |= sections[case]
    return _checked(keys, f"The preset {preset}")


def read_config(config: ConfigSource) -> dict[str, Any]:
    """The keys that a TOML file or a mapping sets, each of the right type and within its range."""
    if config is None or isinstance(config, Mapping):
        return _checked(config or {}, "The configuration")
    path = paths.existing_path(os.fspath(config))
    if os.path.isdir(path):
        raise OptionError(f"{path} is a folder; give a TOML file as the configuration.")
    text, remedy = "", 'Write a key on each line, as in quantiser = "codebook".'
    for lines in paths.read_batches(path):
        if len(text := text + "".join(f"{line}\n" for line in lines)) > _MOST_CHARACTERS:
            raise OptionError(
                f"{path} is over a configuration's limit of {_MOST_CHARACTERS:,} characters. "
                f"{remedy}"
            )
    if _nesting(text) > MOST_NESTING:
        raise OptionError(f"{path} is nested past the limit of {MOST_NESTING} deep. {remedy}")
    try:
        settings = tomllib.loads(text)
    except ValueError as error:  # not always the parser's own: Python limits a number's digits
        raise OptionError(f"{path} is not TOML: {error}. {remedy}") from error
    return _checked(settings, str(path))


def show(key: str, value: object) -> str:
    """As TOML has it."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f'{key} = "{text}"' if isinstance(value, str) else f"{key} = {text}"


def _nesting(toml: str) -> int:
    """Found first, as the parser recurses into brackets and is quadratic in a key's dots."""
    bare = _STRING_OR_COMMENT.sub("", toml)
    depths = itertools.accumulate((mark in "[{") - (mark in "]}") for mark in bare)
    return max(*depths, *(key.count(".") for key in re.split("[,=\n]", bare)), 0)


def _checked(settings: Settings, origin: str) -> dict[str, Any]:
    types, checked = typing.get_type_hints(TreeRecipe) | typing.get_type_hints(Recipe), {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            raise OptionError(f"{origin} has a section, [{key}]; put every key at the top level.")
        if key in ("preset", "unit", "seed", "minutes", "vocabulary_size", "size", "threads"):
            flag = key.replace("_", "-")
            raise OptionError(f"{origin} sets {key}, which is no key; give it as --{flag}.")
        if key not in ALL_KEYS:
            raise OptionError(f"{origin} has an unknown key, {key!r}; {suggest(key, ALL_KEYS)}")
        if isinstance(value, list | tuple):
            raise OptionError(f"{origin} has a list for {key}; give one value.")
        if remedy := _fault(key, value, types[key]):
            raise OptionError(f"{origin} has {show(key, value)}; {remedy}")
        checked[key] = value.item() if hasattr(value, "item") else value  # NumPy's numbers
    return checked


def _fault(key: str, value: Any, kind: Any) -> str | None:
    if typing.get_origin(kind) is Literal:
        choices = typing.get_args(kind)
        is_chosen = value in choices and not isinstance(value, float)
        return None if is_chosen else suggest(value, choices)
    kind = kind if kind in _KINDS else int  # `int | None`, where None is to leave the key out
    wanted = {bool: bool, int: numbers.Integral, float: numbers.Real}[kind]
    if not isinstance(value, wanted) or isinstance(value, bool) != (kind is bool):
        return f"give {_KINDS[kind]}."
    if kind is bool:
        return None
    number: Any = value
    lowest, highest = _RANGES.get(key, (1 if kind is int else 0, math.inf))
    if key in _ABOVE_ZERO and number == 0:
        return (
            "give more than 0" + ", or write feedback = false" * (key == "feedback_density") + "."
        )
    if lowest <= number <= highest and number < math.inf:
        return None
    return f"give {lowest} or more." if highest == math.inf else f"give {lowest} to {highest}."
