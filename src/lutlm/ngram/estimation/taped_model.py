"""An n-gram model that is too large for memory, on its way to a file."""

from __future__ import annotations

from typing import cast

from lutlm.ngram.estimation.kneser_ney import ScratchLevel
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import Level
from lutlm.text.vocabulary import Vocabulary


class TapedModel(NgramModel):
    """It has no engine, and can only be written: as ARPA, or by `save`."""

    def __init__(self, vocabulary: Vocabulary, levels: list[ScratchLevel]) -> None:
        self._vocabulary, self._checksum = vocabulary, None
        self._levels = [levels[0].read(), *cast(list[Level], levels[1:])]
