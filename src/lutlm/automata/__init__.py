"""Weighted and probabilistic automata: writing them down, their algorithms, and learning them."""

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.algorithms.best_strings import most_probable_strings
from lutlm.automata.algorithms.connectivity import trim_states
from lutlm.automata.algorithms.determinisation import determinise
from lutlm.automata.algorithms.equivalence import (
    Witness,
    equivalent,
    shortest_differing_prefix,
    shortest_witness,
)
from lutlm.automata.algorithms.extraction import extract
from lutlm.automata.algorithms.generation import random_automaton
from lutlm.automata.algorithms.information import (
    cross_entropy,
    entropy,
    expected_length,
    kl_divergence,
)
from lutlm.automata.algorithms.minimisation import minimise
from lutlm.automata.algorithms.path_sums import push, total_weight
from lutlm.automata.algorithms.product import intersect
from lutlm.automata.algorithms.properties import Properties, check
from lutlm.automata.algorithms.separation import is_separable, separate
from lutlm.automata.algorithms.twins import has_ambiguous_paths, has_twins_property
from lutlm.automata.brackets import dyck
from lutlm.automata.learning.approximation import Approximation, approximate
from lutlm.automata.learning.by_queries import learn_by_queries
from lutlm.automata.learning.from_strings import learn
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.weighted import WeightedAutomaton

__all__ = [
    "Acceptor",
    "Approximation",
    "Automaton",
    "Properties",
    "WeightedAutomaton",
    "Witness",
    "approximate",
    "check",
    "cross_entropy",
    "determinise",
    "dyck",
    "entropy",
    "equivalent",
    "expected_length",
    "extract",
    "has_ambiguous_paths",
    "has_twins_property",
    "intersect",
    "is_separable",
    "kl_divergence",
    "learn",
    "learn_by_queries",
    "minimise",
    "most_probable_strings",
    "push",
    "random_automaton",
    "separate",
    "shortest_differing_prefix",
    "shortest_witness",
    "total_weight",
    "trim_states",
]
