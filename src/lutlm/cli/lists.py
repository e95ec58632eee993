"""Options that take several numbers, as `lmplz --prune 0 0 1` does."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

from typer.core import TyperCommand

from lutlm.errors import OptionError

_Number = TypeVar("_Number", int, float)
_LIST_OPTIONS = "--prune", "--weights"
_NUMBER = re.compile(r"[0-9]*[.,]?[0-9]+(e-?[0-9]+)?")


class ListCommand(TyperCommand):
    """Joins the numbers after such an option into its one value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {flag for each in self.params for flag in each.opts if flag in _LIST_OPTIONS}
        joined: list[str] = []
        for argument in args:
            if len(joined) > 1 and joined[-2] in lists and _NUMBER.fullmatch(argument):
                joined[-1] += f" {argument}"
            elif argument.partition("=")[0] in lists:
                joined += argument.split("=", 1)
            else:
                joined.append(argument)
        return super().parse_args(ctx, joined)


def numbers_in(
    text: str | None, parse: Callable[[str], _Number], option: str
) -> list[_Number] | None:
    if text is None:
        return None
    # Where spaces separate the numbers, a comma inside one is its decimal point.
    plain = re.sub(r"(?<=\d),(?=\d)", ".", text) if " " in text else text
    try:
        return list(map(parse, plain.replace(",", " ").split()))
    except ValueError:
        kind = "whole numbers" if parse is int else "numbers"
        raise OptionError(f"{option} is {text!r}; give {kind}, separated by spaces.") from None
