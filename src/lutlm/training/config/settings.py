"""Reading a preset or a configuration, and refusing one that cannot be meant."""

from __future__ import annotations

import functools
import itertools
import os
import re
import sys
import typing
from collections.abc import Mapping
from importlib import resources
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec import inspect

from lutlm.errors import OptionError, suggest
from lutlm.text.reading import paths
from lutlm.training.config.ranges import UNBOUNDED
from lutlm.training.config.recipe import KEY_TYPES
from lutlm.training.config.tree_recipe import TREE_KEY_TYPES

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Settings: TypeAlias = Mapping[str, Any]
ConfigSource: TypeAlias = str | os.PathLike[str] | Settings | None

_TYPES = TREE_KEY_TYPES | KEY_TYPES
ALL_KEYS = tuple(_TYPES)
TAUGHT, LARGE = "taught", "large"
MOST_NESTING = 32

_MOST_CHARACTERS = 100_000
_STRING_OR_COMMENT = re.compile(
    r"""(?s)"{3}(?:\\.|[^\\])*?"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#[^\n]*"""
)


@functools.cache
def preset_settings(preset: str, cases: tuple[str, ...] = ()) -> Settings:
    """A preset may have sections of keys for a run with a teacher, and for a large corpus."""
    file = resources.files("lutlm.training.config.presets") / f"{preset}.toml"
    keys = tomllib.loads(file.read_text("utf-8"))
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
    checked = {}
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
        plain = value.item() if isinstance(value, np.generic) else value
        kind = _TYPES[key]
        if type(None) in typing.get_args(kind):  # a user says None by leaving the key out
            kind = typing.get_args(kind)[0]
        try:
            msgspec.convert(plain, kind)
        except msgspec.ValidationError as error:
            remedy = _remedy(key, plain, inspect.type_info(kind))
            raise OptionError(f"{origin} has {show(key, value)}; {remedy}") from error
        checked[key] = plain  # not the converted value, so that a model records what was given
    return checked


def _remedy(key: str, value: object, kind: inspect.Type) -> str:
    """For a value that msgspec has refused."""
    if isinstance(kind, inspect.LiteralType):
        return suggest(value, typing.get_args(_TYPES[key]))  # msgspec sorts the choices
    if not isinstance(kind, inspect.IntType | inspect.FloatType):
        return "give true or false."
    if isinstance(kind, inspect.IntType) and type(value) is not int:
        return "give a whole number."
    if type(value) not in (int, float):
        return "give a number."
    if value == kind.gt:
        return f"give more than 0{', or write feedback = false' * (key == 'feedback_density')}."
    lowest = kind.ge or 0
    return (
        f"give {lowest} or more."
        if kind.le in (None, UNBOUNDED)
        else f"give {lowest} to {kind.le}."
    )
