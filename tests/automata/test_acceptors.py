import math

import pytest

import lutlm
from lutlm import automata, rnn
from lutlm.automata import WeightedAutomaton
from lutlm.automata.acceptor import Acceptor
from lutlm.errors import AutomatonError, BudgetError
from tests.builders.acceptors import (
    STRINGS,
    a_from_the_end,
    acceptor_of,
    by_search,
    language,
    random_deterministic_parts,
    random_parts,
)
from tests.builders.automata import all_strings, figure_2, figure_5, leaky


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_every_operation_keeps_the_language(seed):
    parts = random_parts(seed, epsilons=seed % 2)
    acceptor, expected = acceptor_of(parts), by_search(parts)
    assert language(acceptor) == expected
    for operation in automata.trim_states, automata.determinise, automata.minimise:
        result = operation(acceptor)
        assert language(result) == expected and automata.equivalent(result, acceptor)
        assert result.is_deterministic or operation is automata.trim_states
    separated = automata.separate(acceptor)
    assert language(separated) == expected and automata.is_separable(separated)
    other = random_parts(seed + 100)
    both = automata.intersect(acceptor, acceptor_of(other, "ba"))
    assert language(both) == by_search(other, expected)


@pytest.mark.parametrize("seed", range(16))
def test_a_witness_is_a_shortest_string_in_one_language_alone(seed):
    arcs, finals, starts = first = (random_parts if seed % 2 else random_deterministic_parts)(seed)
    second = arcs[:-1], finals, starts
    witness = automata.shortest_witness(acceptor_of(first), acceptor_of(second, "ba"))
    differing = set(by_search(first)) ^ set(by_search(second))
    if differing:
        assert witness.text in differing and len(witness.text) == min(map(len, differing))
    if witness:
        logs = [0 if by_search(parts, [witness.text]) else -math.inf for parts in (first, second)]
        assert [witness.first_log10, witness.second_log10] == logs and logs[0] != logs[1]


def test_the_subset_construction_may_need_every_subset():
    assert automata.minimise(a_from_the_end(6)).states == 2**6
    assert automata.determinise(a_from_the_end(6), budget=64).states == 64
    with pytest.raises(BudgetError, match=r"more than 63 states.*2\^n"):
        automata.determinise(a_from_the_end(6), budget=63)
    with pytest.raises(BudgetError, match="not known"):
        automata.equivalent(a_from_the_end(6), a_from_the_end(6), budget=10)


def test_paths_are_not_counted():
    arcs = [(0, "a", 0), (0, "a", 1), (0, "a", 1), (1, "a", 1)]
    assert automata.minimise(Acceptor(arcs, [0, 1])).arcs() == [(0, "a", 0)]
    with pytest.raises(BudgetError):
        automata.determinise(WeightedAutomaton(arcs, [0, 1]), budget=50)


def test_the_empty_language_and_the_empty_string():
    nothing = [Acceptor([], [], []), Acceptor([(0, "a", 0)], []), Acceptor([(0, "a", 1)], 2)]
    empty_string = Acceptor([], 0)
    assert empty_string.accepts("") and not empty_string.accepts("a")
    for acceptor in nothing:
        assert automata.minimise(acceptor).states == 0 and not acceptor.accepts("")
        assert automata.equivalent(acceptor, nothing[0])
        assert automata.shortest_witness(acceptor, empty_string).text == ""


def test_ways_to_write_states():
    pairs = Acceptor([((0, 0), "a", (0, 1)), ("far", "b", (0, 1))], (0, 1), [(0, 0), "far"])
    assert pairs.state_names == ("(0, 0)", "far", "(0, 1)")
    assert (pairs.initial.tolist(), pairs.final.tolist()) == ([1, 1, 0], [0, 0, 1])
    assert language(pairs, ["", "a", "b", "c", "a b", "a </s> a", b"b"]) == ["a", "b", b"b"]
    assert Acceptor([(0, "a", 1), (1, None, 2)], (2, 3), (0, 2)).final.tolist() == [0, 1, 1, 1]
    assert "<svg" in pairs._repr_svg_() and "Acceptor: 3 states, 2 arcs" in repr(pairs)
    with pytest.raises(AutomatonError, match="Weights need a WeightedAutomaton"):
        Acceptor([(0, "a", 1, 0.5)], [1])
    with pytest.raises(AutomatonError, match="give a list of states"):
        Acceptor([(0, "a", 1)], {1: 0})


@pytest.mark.parametrize("model", [figure_2(), figure_5(), leaky(), rnn.encode(figure_2())])
def test_the_support_has_the_strings_of_weight_above_zero(model):
    strings, support = ["".join(s) for s in all_strings("abc", 4)], Acceptor.of(model)
    assert language(support, strings) == [s for s in strings if model.score(s) > -math.inf]
    assert automata.equivalent(model, automata.minimise(support))


def test_intersecting_keeps_the_weights_however_many_paths_accept():
    has_b = [(0, "a", 0), (0, "b", 0), (0, "b", 1), (1, "a", 1), (1, "b", 1)]
    kept = automata.intersect(figure_2(), Acceptor(has_b, 1, unit="char"))
    expected = [figure_2().score(s) if "b" in s else -math.inf for s in STRINGS]
    assert list(map(kept.log10_weight, STRINGS)) == pytest.approx(expected)


def test_an_acceptor_is_no_model_to_mix():
    with pytest.raises(lutlm.LutlmError, match="an Acceptor has none"):
        lutlm.mix([Acceptor([(0, "a", 0)], final=[0]), automata.dyck(1, 1)])
