"""What every wrapped model shares: a vocabulary in its maker's order, and no stored form."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NoReturn

from lutlm.automata.exact_model import ExactModel
from lutlm.automata.graph import vocabulary_of
from lutlm.core import container
from lutlm.core.hooks import Traits
from lutlm.errors import OptionError, OutputError
from lutlm.text.tokenizing.tokenizers import END
from lutlm.text.vocabulary import Vocabulary


class WrappedModel(ExactModel):
    _traits = Traits(wrapped=True)

    def __init__(self, tokens: Sequence[str], unit: str) -> None:
        if tokens.count(END) != 1:
            raise OptionError(
                f"The words have {END} {tokens.count(END)} times; give it once, in the place of "
                "the token that ends a string."
            )
        checked = vocabulary_of([token for token in tokens if token != END], unit)
        super().__init__(Vocabulary(checked.tokenizer, tuple(tokens)))
        self._fingerprint = os.urandom(container.FINGERPRINT_BYTES)

    def __deepcopy__(self, memo: object) -> WrappedModel:
        return self

    def _to_contents(self) -> NoReturn:
        raise OutputError(
            "A model from from_functions or from_torch cannot be saved or pickled, alone or inside "
            "another, since a lutlm file holds none of your code or networks. Keep what it was "
            "made of, and wrap that again; or save an automaton from automata.approximate, or a "
            "student from train(teacher=...)."
        )

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> NoReturn:
        raise ValueError("no file holds a wrapped model")
