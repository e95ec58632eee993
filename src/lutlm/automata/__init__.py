"""Weighted and probabilistic automata: writing them down, their algorithms, and learning them."""

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.approximation import Approximation, approximate
from lutlm.automata.best_strings import most_probable_strings
from lutlm.automata.brackets import dyck
from lutlm.automata.connectivity import trim_states
from lutlm.automata.determinisation import determinise
from lutlm.automata.equivalence import (
    Witness,
    equivalent,
    shortest_differing_prefix,
    shortest_witness,
)
from lutlm.automata.extraction import extract
from lutlm.automata.generation import random_automaton
from lutlm.automata.information import cross_entropy, entropy, expected_length, kl_divergence
from lutlm.automata.learning import learn
from lutlm.automata.minimisation import minimise
from lutlm.automata.path_sums import push, total_weight
from lutlm.automata.probabilistic import Automaton
from lutlm.automata.product import intersect
from lutlm.automata.properties import Properties, check
from lutlm.automata.query_learning import learn_by_queries
from lutlm.automata.separation import is_separable, separate
from lutlm.automata.twins import has_ambiguous_paths, has_twins_property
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
