"""`ThresholdNetwork`: a network whose last unit says whether a string is accepted."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from lutlm.core import container
from lutlm.rnn.encodings.plan import Parts
from lutlm.rnn.network import ElmanNetwork
from lutlm.text.sources import as_text

STORED_KIND = "threshold-network"  # so that it opens as this class, with `accepts`


class ThresholdNetwork(ElmanNetwork):
    """What `encode` makes of an `Acceptor`. The last layer of its read-out is the accepting unit.

    As a language model it finds all symbols equally likely, and `</s>` too while that unit is
    active. So its possible strings are the accepted ones, and their probabilities mean no more.
    """

    def accepts(self, line: str | bytes) -> bool:
        """Whether the accepting unit is active after the string."""
        ids, stops = self._vocabulary.encode([as_text(line)])
        # A written </s> is no symbol, though scoring would start a new sentence at it.
        is_one_string = self._vocabulary.end not in ids[:-1]
        return is_one_string and bool(self._score_ids(ids, stops)[0] > -math.inf)

    def __repr__(self) -> str:
        return f"<lutlm ThresholdNetwork: {self.units:,} units, {len(self.alphabet):,} symbols>"

    def _to_contents(self) -> container.Contents:
        return dataclasses.replace(super()._to_contents(), kind=STORED_KIND)


def with_accepting_unit(parts: Parts, symbols: int) -> Parts:
    """Make a unit of an output of one row, which is above 0 in the final states alone."""
    is_end = np.arange(symbols + 1) == symbols
    return parts | {
        "readout": [*parts.get("readout", ()), (parts["output"], np.zeros(1))],
        "output": is_end[:, None],
        "output_bias": ~is_end,
        "projection": "normalise",
    }
