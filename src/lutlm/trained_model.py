"""What assemblies and float baselines share: states that are bytes, and a record of training."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from lutlm import container
from lutlm.model import LanguageModel, State, refuse_foreign_state
from lutlm.text.lexicon import Lexicon

CURVE = "curve"  # in the record: (progress, validation perplexity) pairs


class TrainedModel(LanguageModel):
    """A state is the model's fingerprint, then a memory of fixed size."""

    _start: bytes
    _forgets = True

    def __init__(
        self, lexicon: Lexicon, training: Mapping[str, Any] | None, carries_state: bool
    ) -> None:
        """`training` is a record for `info`; it has no effect on any score."""
        super().__init__(lexicon)
        self._training, self._carries_state = dict(training or {}), carries_state
        self._fingerprint = container.fingerprint(self._contents_with(training={}))

    @abstractmethod
    def _contents_with(self, training: Mapping[str, Any]) -> container.Contents: ...

    def _description(self, training: Mapping[str, Any]) -> dict[str, Any]:
        description = {"unit": self._lexicon.tokenizer.unit, "training": training}
        return description | ({"carries_state": True} if self._carries_state else {})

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
