"""Elman networks: exact encodings of automata as such networks, and rounding them to automata."""

from lutlm.rnn.encodings.bounds import LowerBounds, lower_bounds
from lutlm.rnn.encodings.encoder import METHODS, Size, encode, sizes
from lutlm.rnn.encodings.stack import dyck_network
from lutlm.rnn.network import ElmanNetwork
from lutlm.rnn.quantised import QuantisedNetwork, learn_codebooks, quantise
from lutlm.rnn.quantisers import Codebook, Grid
from lutlm.rnn.threshold import ThresholdNetwork

__all__ = [
    "METHODS",
    "Codebook",
    "ElmanNetwork",
    "Grid",
    "LowerBounds",
    "QuantisedNetwork",
    "Size",
    "ThresholdNetwork",
    "dyck_network",
    "encode",
    "learn_codebooks",
    "lower_bounds",
    "quantise",
    "sizes",
]
