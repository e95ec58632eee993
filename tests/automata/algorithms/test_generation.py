import numpy as np
import pytest

from lutlm import automata
from lutlm.automata.algorithms.generation import random_automaton
from lutlm.errors import OptionError
from tests.builders.automata import matrices, minimal_states


@pytest.mark.parametrize(
    ("states", "symbols", "mean_length", "density"),
    [(1, 1, 10, 1), (6, 3, 10, 1), (7, 1, 0.01, 1), (9, 4, 2.5, 0.25), (12, 5, 1000, 0.6)],
)
def test_a_random_automaton_is_as_it_was_asked_for(states, symbols, mean_length, density):
    model = random_automaton(states, symbols, 3, mean_length=mean_length, density=density)
    initial, steps, final = matrices(model)
    visits = np.linalg.solve(np.eye(states) - steps.sum(axis=1).T, initial)
    assert visits @ final == pytest.approx(1)
    assert visits.sum() - 1 == pytest.approx(mean_length, rel=1e-9)
    assert model.is_deterministic and model.states == minimal_states(model) == states
    assert len(model.arcs()) == round(density * states * symbols)
    assert automata.trim_states(model).states == states
    assert automata.check(model).trim == (density == 1)


def test_the_seed_decides():
    first, again, other = (random_automaton(5, "ab", seed) for seed in (1, 1, 2))
    assert first.arcs() == again.arcs() != other.arcs()
    assert first.tokenize("a b") == ["a", "b"] == list(first.alphabet)


@pytest.mark.parametrize(
    "options", [{"states": 0}, {"symbols": 0}, {"density": 0.2}, {"density": 2}, {"mean_length": 0}]
)
def test_what_cannot_be_made_is_refused(options):
    with pytest.raises(OptionError, match=next(iter(options)).replace("_", " ")):
        random_automaton(**{"states": 4, "symbols": 3} | options)
