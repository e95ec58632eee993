"""Models that hold other models."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from lutlm.automata.exact_model import ExactModel
from lutlm.core import container
from lutlm.core.kinds import model_from
from lutlm.core.model import LanguageModel
from lutlm.errors import LutlmError
from lutlm.support.arrays import arrays_under

DEEPEST_MIXTURE = 100


class CompositeModel(LanguageModel):
    """In a file, each model inside has its arrays in a folder, and an entry in the description."""

    _depth: int  # of the mixtures within each other

    @abstractmethod
    def _full_fingerprint(self) -> bytes:
        """A fingerprint that covers the models inside."""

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


def fingerprint_of(model: LanguageModel) -> bytes:
    """A few bytes that tell a model from any other."""
    if isinstance(model, CompositeModel):
        return model._full_fingerprint()
    if isinstance(model, ExactModel):  # as every wrapped one is
        return model._fingerprint
    return container.fingerprint(model._to_contents())
