"""Programs written against a released lutlm keep working, so its public names are pinned.

After adding to the interface, run `python -m tests.test_public_interface` to pin that too.
"""

import importlib
import inspect
import re
from pathlib import Path

import typer.main

from lutlm import LanguageModel
from lutlm.cli.commands import app

PINNED = Path(__file__).with_name("public_interface.txt")
HEADER = Path(__file__).parents[1] / "native/include/lutlm.h"
PACKAGES = ["", ".assembly", ".automata", ".formats", ".ngram", ".rnn", ".tasks"]
ADAPTERS = ["datatrove", "flashlight", "kenlm", "pyctcdecode", "transformers"]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("lutlm")


def parameters_of(name, function):
    """A line for each, so that adding an optional one changes no line."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = "" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"{place}: "
        if each.name != "self":
            shown = re.sub(" at 0x[0-9a-fA-F]+", "", str(each.replace(annotation=each.empty)))
            yield f"{name}({where}{shown})"


def describe(name, thing):
    yield name
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from parameters_of(name, thing)
    elif inspect.isclass(thing) and is_ours(thing):
        owners = [base for base in thing.__mro__ if is_ours(base)]
        if LanguageModel in owners[1:]:  # its own lines cover what it passes on
            yield f"{name} is a LanguageModel"
            owners = [base for base in owners if base not in LanguageModel.__mro__]
        members = {key for base in owners for key in (*vars(base), *inspect.get_annotations(base))}
        if "__init__" in members and not inspect.isabstract(thing):
            yield from parameters_of(name, thing.__init__)
        for member in members:
            if not member.startswith("_"):
                yield from describe(f"{name}.{member}", getattr(thing, member, None))


def commands(name, command):
    yield name
    for each in command.params:
        flags = [flag for flag in (*each.opts, *each.secondary_opts) if flag.startswith("-")]
        yield from (f"{name} {flag}" for flag in flags or [each.name.upper()])
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", inner)


def c_declarations():
    code = re.sub(r"/\*.*?\*/|#.*?\n", "", HEADER.read_text(), flags=re.DOTALL)
    return [
        " ".join(each.split())
        for each in re.findall(r"(?:LUTLM_API|(?=typedef))(.*?);", code, re.DOTALL)
    ]


def interface():
    lines = set(commands("$ lutlm", typer.main.get_command(app)))
    lines.update(f"lutlm.h: {declaration}" for declaration in c_declarations())
    for suffix in [*PACKAGES, *(f".adapters.{name}" for name in ADAPTERS)]:
        module = importlib.import_module(f"lutlm{suffix}")
        for name in module.__all__:
            lines.update(describe(f"{module.__name__}.{name}", getattr(module, name)))
    return lines


def test_the_interface_is_the_pinned_one():
    pinned, now = set(PINNED.read_text("utf-8").splitlines()), interface()
    optional = {re.sub(r"=.*\)$", ")", line) for line in now}  # an argument may gain a default
    assert sorted(pinned - now - optional) == [], "these would break programs that use them"
    assert sorted(now - pinned) == [], "pin these, or make them private"


if __name__ == "__main__":
    old = set(PINNED.read_text("utf-8").splitlines()) if PINNED.exists() else set()
    PINNED.write_text("\n".join(sorted(old | interface())) + "\n", "utf-8")
