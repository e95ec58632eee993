"""Random automata, as languages whose truth is known."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from lutlm.automata.algorithms.linear import expected_visits
from lutlm.automata.graph import BYTES_PER_ARC, Graph, vocabulary_of
from lutlm.automata.probabilistic import Automaton
from lutlm.errors import OptionError, require_at_least
from lutlm.support.memory import require_memory

_MEAN_LENGTHS = 1e-3, 1e6
_STOPPING_ODDS = 0.1, 1.9  # of each state, before all are scaled to meet the mean length


def random_automaton(
    states: int,
    symbols: int | Iterable[Any],
    seed: int = 0,
    *,
    mean_length: float = 10.0,
    density: float = 1.0,
    unit: str = "word",
) -> Automaton:
    """A minimal deterministic automaton in which every state can stop, and reach every other.

    It is tight, so it serves as a language whose true distribution is known. One cycle passes
    through all the states, and the other arcs have random targets. Each state's probabilities for
    its symbols are drawn uniformly from the simplex.

    Some of its samples are empty strings. `train`, `ngram.estimate`, `perplexity`, `evaluate` and
    `mix` skip empty lines unless they are given `keep_empty_lines=True`.

    Args:
        states: How many states it has.
        symbols: How many symbols, which are then "0", "1" and so on; or the symbols themselves.
        seed: The same arguments give the same automaton.
        mean_length: The expected number of symbols in a string.
        density: The fraction of the pairs of a state and a symbol that have an arc. It is at
            least 1 / symbols. Below 1, some prefixes are impossible.
        unit: "word" or "char".
    """
    from scipy.optimize import brentq

    alphabet = list(symbols) if isinstance(symbols, Iterable) else range(operator.index(symbols))
    states, size = operator.index(states), len(alphabet)
    _check(states, size, seed, mean_length, density)
    vocabulary, random = vocabulary_of(alphabet, unit), np.random.default_rng(seed)

    # A cycle through all the states comes first, and the other arcs fall anywhere.
    order, targets = random.permutation(states), random.integers(states, size=(states, size))
    on_cycle = order, random.integers(size, size=states)
    ranks = random.random((states, size))
    targets[on_cycle], ranks[on_cycle] = np.roll(order, -1), -1
    chosen = ranks.argsort(axis=None, kind="stable")[: round(density * ranks.size)]
    sources, labels = np.divmod(np.sort(chosen), size)
    weights = random.standard_exponential(len(chosen))  # so each state's are uniform on the simplex
    weights /= np.bincount(sources, weights)[sources]
    odds = random.uniform(*_STOPPING_ODDS, states) / mean_length

    def scaled(log_factor: float) -> Graph:
        stopping = odds * math.exp(log_factor)
        arcs = sources, labels, targets[sources, labels], weights / (1 + stopping[sources])
        return Graph.build(vocabulary, np.arange(states) == 0, stopping / (1 + stopping), arcs)

    def excess(log_factor: float) -> float:
        graph = scaled(log_factor)
        return math.log(expected_visits(graph)[graph.sources] @ graph.weights / mean_length)

    bracket = (-math.log(each) for each in _STOPPING_ODDS)
    return Automaton._of(scaled(brentq(excess, *bracket, xtol=1e-12)))


def _check(states: int, symbols: int, seed: int, mean_length: float, density: float) -> None:
    require_at_least("The number of states", states, 1)
    require_at_least("The number of symbols", symbols, 1)
    require_at_least("The seed", seed, 0)
    shortest, longest = _MEAN_LENGTHS
    if not shortest <= mean_length <= longest:
        raise OptionError(f"The mean length is {mean_length}; give {shortest} to {longest:,.0f}.")
    if not 0 < density <= 1 or round(density * states * symbols) < states:
        raise OptionError(
            f"The density is {density}, and each state needs an arc; give 1/{symbols} to 1."
        )
    require_memory(
        2 * states * symbols * BYTES_PER_ARC,
        f"An automaton of {states:,} states and {symbols:,} symbols",
        "ask for fewer",
    )
