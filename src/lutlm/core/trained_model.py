"""What assemblies and float baselines share: states that are bytes, and a record of training."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from lutlm.core import container
from lutlm.core.hooks import State, Traits, refuse_foreign_state
from lutlm.core.model import LanguageModel
from lutlm.text.vocabulary import Vocabulary

CURVE = "curve"  # in the record: (progress, validation perplexity) pairs


class TrainedModel(LanguageModel):
    """A state is the model's fingerprint, then a memory of fixed size."""

    _start: bytes

    def __init__(
        self, vocabulary: Vocabulary, training: Mapping[str, Any] | None, carries_state: bool
    ) -> None:
        """`training` is a record for `info`; it has no effect on any score."""
        super().__init__(vocabulary)
        self._training, self._traits = dict(training or {}), Traits(carries_state, forgets=True)
        self._fingerprint = container.fingerprint(self._contents_with(training={}))

    @abstractmethod
    def _contents_with(self, training: Mapping[str, Any]) -> container.Contents: ...

    def _description(self, training: Mapping[str, Any]) -> dict[str, Any]:
        description = {"unit": self._vocabulary.tokenizer.unit, "training": training}
        return description | ({"carries_state": True} if self._traits.carries_state else {})

    def _training_facts(self) -> dict[str, Any]:
        return {name: value for name, value in self._training.items() if name != CURVE}

    def start(self) -> State:
        return self._start

    def _memory(self, state: State) -> bytes:
        if (
            type(state) is bytes
            and len(state) == len(self._start)
            and state.startswith(self._fingerprint)
        ):
            return state[container.FINGERPRINT_BYTES :]
        refuse_foreign_state()

    def _to_contents(self) -> container.Contents:
        return self._contents_with(self._training)
