"""The errors and warnings that a user can act on. Each message gives a cause and a remedy."""

import difflib
import importlib
from collections.abc import Sequence
from types import ModuleType

MOST_THREADS = 4096
_MOST_TO_LIST = 60  # room for every key of a configuration


class LutlmError(Exception):
    """Base of every error that comes from the input or the set-up, not from a fault in lutlm."""


class TextError(LutlmError, ValueError):
    """Text is missing, empty, damaged or not text at all."""


class ModelFileError(LutlmError, ValueError):
    """A model or checkpoint is missing, damaged, invalid or too new."""


class UnknownKindError(ModelFileError):
    """A file holds a kind of model that a later lutlm made. The message follows its name."""


class StateError(LutlmError, ValueError):
    """A state was given to a model that did not make it."""


class OptionError(LutlmError, ValueError):
    """An argument or environment variable has a value that cannot be used."""


class OutputError(LutlmError, OSError):
    """A file cannot be written."""


class MissingDependencyError(LutlmError, ImportError):
    """The work needs a package that is not installed."""


class TrainingError(LutlmError, RuntimeError):
    """Training cannot start or go on."""


class AutomatonError(LutlmError, ValueError):
    """An automaton is invalid, or lacks a property that the work needs."""


class AssemblyError(LutlmError, ValueError):
    """A transducer is invalid, or machines are wired in a way that cannot run."""


class NetworkError(LutlmError, ValueError):
    """A network's weights are invalid, or its values have left the range of float64."""


class BudgetError(LutlmError, RuntimeError):
    """A search met more states than its budget allows, and has no answer."""


class TooLargeError(LutlmError, MemoryError):
    """The work would not fit in memory, and has not been started."""


class LutlmWarning(UserWarning):
    """The work goes on, but perhaps not as the user meant."""


def require_at_least(name: str, value: float, minimum: float) -> None:
    if not value >= minimum:  # written so that NaN fails
        raise OptionError(f"{name} is {value}; give {minimum} or more.")


def require_threads(threads: int) -> None:
    require_at_least("The number of threads", threads, 1)
    if threads > MOST_THREADS:
        raise OptionError(f"The number of threads is {threads}; give up to {MOST_THREADS:,}.")


def require_choice(
    name: str, value: str, choices: tuple[str, ...], error: type[LutlmError] = OptionError
) -> None:
    if value not in choices:
        raise error(f"The {name} is {value!r}; choose from {', '.join(choices)}.")


def import_extra(module: str, work: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"{work} needs a package that is missing ({error}). Install lutlm's `{extra}` extra: "
            f'in its folder, run pip install ".[{extra}]"'
        ) from error


def suggest(word: object, choices: Sequence[object]) -> str:
    """The end of a message about a word that is none of the choices."""
    by_spelling = {str(choice): choice for choice in choices}
    if nearest := difflib.get_close_matches(str(word).lower(), by_spelling, 1):
        return f"did you mean {by_spelling[nearest[0]]!r}?"
    more = f" and {len(choices) - _MOST_TO_LIST:,} more" * (len(choices) > _MOST_TO_LIST)
    return f"choose from {', '.join(map(repr, choices[:_MOST_TO_LIST]))}{more}."
