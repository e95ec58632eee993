"""Models that hold other models, and reading a model of any kind from a file's contents."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lutlm import container
from lutlm.errors import LutlmError, UnknownKindError
from lutlm.kinds import class_of
from lutlm.model import LanguageModel
from lutlm.text.unicode_tables import arrays_under

DEEPEST_MIXTURE = 100


class Composite(LanguageModel):
    """In a file, each model inside has its arrays in a folder, and an entry in the description."""

    _depth: int  # of the mixtures within each other

    @staticmethod
    def _inner(
        contents: container.Contents, folder: str, entry: Mapping[str, Any]
    ) -> LanguageModel:
        arrays = arrays_under(folder, contents.arrays)
        return model_from(container.Contents(entry["kind"], entry["description"], arrays))


def require_shallow(depth: int, error: type[LutlmError]) -> None:
    if depth > DEEPEST_MIXTURE:
        raise error(
            f"The mixtures lie {depth:,} deep within each other, and the limit is "
            f"{DEEPEST_MIXTURE}; give all the models to one mixture."
        )


def stored_depth(contents: container.Contents) -> int:
    """Of a mixture, without opening any of its models."""
    depth, level = 0, [contents.description]
    while mixtures := [each["models"] for each in level if "models" in each]:
        depth, level = depth + 1, [entry["description"] for each in mixtures for entry in each]
    return depth


def model_from(contents: container.Contents) -> LanguageModel:
    composites = {each.kind: each for each in Composite.__subclasses__()}
    kind: type[LanguageModel] | None = composites.get(contents.kind) or class_of(contents.kind)
    if kind is None:
        raise UnknownKindError(f"holds an unknown kind of model, {contents.kind!r}; upgrade lutlm.")
    return kind._from_contents(contents)
