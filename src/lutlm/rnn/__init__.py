"""Elman networks with Heaviside or ReLU units, and exact encodings of automata as such networks."""

from lutlm.rnn.bounds import LowerBounds, lower_bounds
from lutlm.rnn.encoding import METHODS, Size, encode, sizes
from lutlm.rnn.network import ElmanNetwork
from lutlm.rnn.stack import dyck_network

__all__ = [
    "METHODS",
    "ElmanNetwork",
    "LowerBounds",
    "Size",
    "dyck_network",
    "encode",
    "lower_bounds",
    "sizes",
]
