"""Shallow fusion: a lutlm model's predictions added to a transformer's while it generates."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.adapters._models import AnyModel, source_of, written_tokens
from lutlm.core.hooks import State
from lutlm.errors import OptionError, import_extra
from lutlm.formats.reading import as_loaded
from lutlm.text.tokenizing.hugging_face import HuggingFaceTokenizer
from lutlm.text.tokenizing.tokenizers import UNKNOWN

import_extra("torch", "This adapter", "transformers")
import_extra("transformers", "This adapter", "transformers")

import torch
import transformers

__all__ = ["LogitsProcessor"]

_MARKER = re.compile(r"<\|.*\|>")  # such as Whisper's timestamps, which it does not call special


class LogitsProcessor(transformers.LogitsProcessor):
    """Adds `weight` times the natural logarithm of the model's probability to each token's score.

    `model` must have been trained with this `tokenizer`. Its end token is `</s>`; give
    `eos_token_id` where generation ends on others. Tokens that the model never saw share its
    probability for `<unk>`. Special tokens are not text, so their scores are left as they are, as
    are those of Whisper's timestamps. A row's state follows from its ids, so beam search, padding
    and prompts need no care.
    """

    def __init__(
        self,
        model: AnyModel,
        tokenizer: Any,
        weight: float = 0.1,
        *,
        eos_token_id: int | list[int] | None = None,
    ) -> None:
        if not 0 <= weight < math.inf:
            raise OptionError(f"The weight is {weight}; give a number that is 0 or more.")
        self._model, self.weight = as_loaded(source_of(model)), weight
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # a processor holds one
        theirs = HuggingFaceTokenizer.from_object(tokenizer)
        foreign_tokens = set(written_tokens(self._model)) - set(theirs.tokens.values())
        if foreign_tokens or self._model._vocabulary.tokenizer.unit != theirs.unit:
            raise OptionError(
                "The model was not trained over this tokenizer's tokens; make it again with "
                "`lutlm train --tokenizer` or `lutlm ngram --tokenizer`."
            )
        ends = getattr(tokenizer, "eos_token_id", None) if eos_token_id is None else eos_token_id
        if ends is None:
            raise OptionError("The tokenizer names no end token; give eos_token_id.")
        self._ends, self._tokens = np.atleast_1d(ends).tolist(), theirs.tokens
        added = theirs.backend.get_added_tokens_decoder()
        unknown = getattr(tokenizer, "unk_token_id", None)
        self._restarts = {n for n, token in added.items() if token.special and n != unknown}
        self._restarts |= set(self._ends)
        markers = {number for number, token in added.items() if _MARKER.fullmatch(token.content)}
        self._not_text = (markers | self._restarts) - set(self._ends)
        self._columns: tuple[NDArray[np.int32], NDArray[np.float64]] | None = None
        self._states: dict[tuple[int, ...], State] = {}  # of the last call's rows

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if not self.weight:
            return scores
        # Beams change places and drafts are taken back, so only a row's ids tell its state.
        rows = list(map(tuple, input_ids.tolist()))
        self._states = states = {row: self._state_after(row) for row in set(rows)}
        logs = {row: self._logs(state, scores.shape[-1]) for row, state in states.items()}
        bonus = torch.from_numpy(self.weight * np.stack([logs[row] for row in rows]))
        return scores + bonus.to(scores.dtype).to(scores.device)

    def _state_after(self, row: tuple[int, ...]) -> State:
        state, rest = self._states.get(row[:-1]), row[-1:]
        if state is None:
            state, rest = self._model.start(), row
        for number in rest:
            if number in self._restarts:  # the prompt's opening, padding, or an earlier text's end
                state = self._model.start()
            elif number not in self._not_text:
                state = self._model.step(state, self._tokens.get(number, UNKNOWN))[1]
        return state

    def _logs(self, state: State, width: int) -> NDArray[np.float64]:
        if self._columns is None or len(self._columns[0]) != width:
            self._columns = self._plan_columns(width)
        places, offsets = self._columns
        with np.errstate(divide="ignore"):
            logs = np.append(np.log(self._model.distribution(state)), [0.0, -math.inf])
        return np.asarray(logs[places] + offsets)

    def _plan_columns(self, width: int) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """For each of their tokens: its place among `_logs`' values, and what to add to that."""
        vocabulary = self._model._vocabulary
        places = vocabulary.ids_of(self._tokens.get(number, UNKNOWN) for number in range(width))
        places[[number for number in self._ends if number < width]] = vocabulary.end
        places[[number for number in self._not_text if number < width]] = len(vocabulary.tokens)
        unseen = places == vocabulary.unknown
        return places, -math.log(max(1, unseen.sum())) * unseen
