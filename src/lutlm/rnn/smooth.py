"""The weights of a network with sigmoid or tanh units, which no encoding of an automaton has."""

from __future__ import annotations

from typing import Any

import numpy as np

from lutlm.errors import NetworkError, require_choice
from lutlm.rnn import weights
from lutlm.text.vocabulary import Vocabulary

ACTIVATIONS = "sigmoid", "tanh"
STORED_KIND = "smooth-network"  # a lutlm without these units then asks to be upgraded
_AS_RELU: dict[str, Any] = {"activation": "relu"}  # shapes and values have the same rules


class SmoothWeights(weights.Weights):
    def __post_init__(self) -> None:
        require_choice("activation", self.activation, ACTIVATIONS, NetworkError)
        weights.Weights(**vars(self) | _AS_RELU)
        if self.activation == "tanh" and self.rescale:
            raise NetworkError(
                "Tanh units may sum to 0, so they cannot be rescaled; leave that out."
            )
        if self.activation == "tanh" and np.isneginf(self.output.data).any():
            raise NetworkError(
                "`output` holds -inf, of which a tanh unit below 0 makes a logit of +inf; forbid "
                "the token with `mask`, or with -inf in `output_bias`."
            )


def assemble(vocabulary: Vocabulary, **given: Any) -> weights.Weights:
    parts = vars(weights.assemble(vocabulary, **given | _AS_RELU))
    return SmoothWeights(**parts | {"activation": given["activation"]})
