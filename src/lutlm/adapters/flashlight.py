"""A lutlm model in flashlight-text's decoders, and so in torchaudio's `ctc_decoder`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lutlm.adapters._models import AnyModel, source_of
from lutlm.adapters._words import Context, WordScorer
from lutlm.errors import StateError, import_extra
from lutlm.formats.reading import as_loaded
from lutlm.text.tokenizing.tokenizers import END

import_extra("flashlight.lib.text.decoder", "This adapter", "flashlight")

from flashlight.lib.text.decoder import LM, LMState

__all__ = ["LanguageModel"]

_FINISH = -1  # the child that flashlight keeps for a sentence's end
_WORD_BOUNDARY = "|"


class LanguageModel(LM):
    """In place of `KenLM(path, dictionary)`, and like it in log10.

    `dictionary` is flashlight's, or a list, in the order in which the decoder numbers its entries.
    They are words, or with `lexicon_free` the model's own tokens, where "|" is a character model's
    space. Each decoder needs its own adapter, and a reference to that must be kept: flashlight's
    does not keep it alive.

    For torchaudio's `ctc_decoder(lexicon, tokens, lm=adapter)`, the dictionary is:

    - `create_word_dict(load_words(lexicon))`, whose order is not that of the lexicon's lines;
    - `Dictionary(lm_dict)`, if the decoder is given an `lm_dict`;
    - `Dictionary(tokens)`, with `lexicon_free=True`, if the lexicon is None.
    """

    def __init__(self, model: AnyModel, dictionary: Any, *, lexicon_free: bool = False) -> None:
        LM.__init__(self)
        self._scorer = WordScorer(as_loaded(source_of(model), may_get_pieces=True))
        self._entries = _entries_of(dictionary)
        self._by_token = lexicon_free and not self._scorer.by_word
        known = self._scorer.model.vocabulary
        if self._by_token and " " in known and _WORD_BOUNDARY not in known:
            self._entries = [" " if entry == _WORD_BOUNDARY else entry for entry in self._entries]
        # The context that each state stands for, and the score of the step that led to it.
        self._steps: dict[LMState, tuple[Context, float]] = {}

    def start(self, start_with_nothing: bool) -> LMState:
        state, scorer = LMState(), self._scorer
        self._steps = {state: (scorer.empty if start_with_nothing else scorer.start, 0.0)}
        return state

    def score(self, state: LMState, index: int) -> tuple[LMState, float]:
        if not 0 <= index < len(self._entries):
            raise IndexError(f"The dictionary has no entry {index}; give the decoder's own.")
        return self._step(state, index, self._entries[index])

    def finish(self, state: LMState) -> tuple[LMState, float]:
        return self._step(state, _FINISH, END)

    def _step(self, state: LMState, index: int, entry: str) -> tuple[LMState, float]:
        child = state.child(index)
        if child not in self._steps:
            if state not in self._steps:
                raise StateError(
                    "This state is from before the last start(); give each decoder its own adapter."
                )
            context = self._steps[state][0]
            if self._by_token:
                log10_prob, following = self._scorer.model.step(context.state, entry)
                context = context._replace(state=following)
            else:
                log10_prob, context, _, _ = self._scorer.score(context, entry)
            self._steps[child] = context, log10_prob
        return child, self._steps[child][1]


def _entries_of(dictionary: Any) -> Sequence[str]:
    if hasattr(dictionary, "index_size"):
        return [dictionary.get_entry(index) for index in range(dictionary.index_size())]
    return list(dictionary)
