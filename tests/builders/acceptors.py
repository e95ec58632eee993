"""Acceptors for tests, and their languages by a search that shares no code with the library."""

import itertools

import numpy as np

from lutlm.automata.acceptor import Acceptor
from tests.builders.automata import all_strings

STRINGS = ["".join(string) for string in all_strings("ab", 5)]


def random_parts(seed, states=5, epsilons=False):
    """Arcs, finals and starts, often with dead and unreachable states, and at times no start."""
    random, symbols = np.random.default_rng(seed), ["a", "b", ""][: 2 + epsilons]
    every_arc = itertools.product(range(states), symbols, range(states))
    arcs = [arc for arc in every_arc if random.random() < (1.2 if arc[1] else 0.6) / states]
    return arcs, *(np.flatnonzero(random.random(states) < 0.4).tolist() for _ in range(2))


def random_deterministic_parts(seed, states=7, symbols="ab"):
    random = np.random.default_rng(seed)
    arcs = [(q, y, int(random.integers(states))) for q in range(states) for y in symbols]
    finals = np.flatnonzero(random.random(states) < 0.4).tolist()
    return [arc for arc in arcs if random.random() > 0.2 * (seed % 2)], finals, [1]


def acceptor_of(parts, alphabet="ab"):
    return Acceptor(*parts, alphabet=alphabet, unit="char")


def by_search(parts, strings=STRINGS):
    arcs, finals, starts = parts

    def accepts(string):
        seen = [(state, string) for state in starts]
        for state, rest in seen:
            steps = {(t, rest[len(y) :]) for q, y, t in arcs if q == state and rest.startswith(y)}
            seen += steps.difference(seen)
        return any((state, "") in seen for state in finals)

    return list(filter(accepts, strings))


def language(machine, strings=STRINGS):
    return list(filter(machine.accepts, strings))


def a_from_the_end(place):
    """It has place + 1 states, and its minimal deterministic acceptor has 2^place."""
    arcs = [(q, y, q + 1) for q in range(1, place) for y in "ab"]
    return Acceptor([(0, "a", 0), (0, "b", 0), (0, "a", 1), *arcs], place, unit="char")
