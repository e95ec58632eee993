"""The manual's table of the two works, and those of their claims that no other test holds."""

import ast
import functools
import inspect
import pkgutil
import re

import numpy as np
import pytest

from lutlm import automata, rnn
from lutlm.automata import Automaton
from tests.builders.automata import all_strings, from_transitions, lines_of
from tests.manual import ROOT, text_of

ROWS = [
    line.strip("|").split(" | ")
    for line in text_of("docs/automata/papers.md").splitlines()
    if line.startswith("| ") and not line.startswith(("| ---", "| in the ", "| **"))
]


@functools.cache
def functions_in(path):
    module = ast.parse((ROOT / path).read_text("utf-8"))
    return {node.name for node in module.body if isinstance(node, ast.FunctionDef)}


def test_every_row_of_the_table_cites_tests_that_exist():
    assert len(ROWS) > 40
    for item, _, tests in ROWS:
        cited = re.findall(r"`(tests/\S+\.py)::(test_\w+)`", tests)
        assert cited and len(cited) == tests.count("`") / 2, item
        assert [name for path, name in cited if name not in functions_in(path)] == []


def test_every_call_in_the_table_takes_the_arguments_shown():
    for item, calls, _ in ROWS:
        cited = re.findall(r"`([^`]+)`", calls)
        assert cited, item
        for text in cited:
            call = ast.parse(text, mode="eval").body
            name = ast.unparse(call.func if isinstance(call, ast.Call) else call)
            found = pkgutil.resolve_name(f"lutlm.{name.removeprefix('lutlm.')}")
            if isinstance(call, ast.Call):
                keywords = {keyword.arg: None for keyword in call.keywords}
                inspect.signature(found).bind_partial(*call.args, **keywords)


@pytest.mark.parametrize("symbols", [2, 10, 1000])
def test_the_family_of_appendix_b_needs_three_units_for_any_alphabet(symbols):
    model = from_transitions([[1] + [2] * (symbols - 1), [-1] * symbols, [-1] * symbols])
    network = rnn.encode(model, "pairs")
    assert network.units == 3 and automata.equivalent(network, model)
    assert network.to_arrays()["input"].tolist() == [
        [1] + [0] * (symbols - 1),
        [0] + [1] * (symbols - 1),
        [0] * symbols,
    ]


def test_the_alphabet_forces_units_only_as_far_as_the_states_grow_with_it():
    for symbols in 2, 20, 200:
        model = from_transitions(np.random.default_rng(0).integers(4, size=(4, symbols)))
        network = rnn.encode(model, "pairs")
        assert rnn.lower_bounds(model).rank <= 4 and network.units <= 4**2 + 1
        assert automata.equivalent(network, model)
    for symbols in 2, 20:
        rows = (np.eye(symbols + 1) + 1) / (symbols + 2)
        bigram = Automaton.from_table(
            np.tile(range(symbols), (symbols + 1, 1)), rows, start=symbols
        )
        bounds = rnn.lower_bounds(bigram)
        assert (bounds.states, bounds.rank_with_bias) == (symbols + 1, symbols)


def test_an_output_bias_is_one_more_unit_that_is_always_on():
    random = np.random.default_rng(0)
    shapes = (3, 3), (3, 2), 3, 3, (3, 3), 3
    recurrent, inputs, bias, initial, output, offsets = (random.normal(size=s) for s in shapes)
    biased = rnn.ElmanNetwork("ab", recurrent, inputs, bias, initial, output, offsets)
    wider = np.pad(recurrent, (0, 1)), np.pad(inputs, ((0, 1), (0, 0))), [*bias, 1], [*initial, 1]
    assert automata.equivalent(biased, rnn.ElmanNetwork("ab", *wider, np.c_[output, offsets]))


def test_a_heaviside_network_may_have_one_state_more_than_its_bits_can_hold():
    network = rnn.ElmanNetwork("ab", [[0]], [[1, 0]], [0], [0.5], [[1], [0], [0]])
    assert automata.extract(network).states == 2**1 + 1


def test_only_an_accessible_and_tight_factorisation_is_unambiguous():
    def model(after_b, trap):
        arcs = [(0, "a", 0, 0.25), (0, "b", 1, 0.25), (1, "a", 1, after_b)]
        return Automaton(
            [*arcs, (1, "b", 1, (1 if trap else 0.5) - after_b)], {0: 0.5, 1: 0.5 * (not trap)}
        )

    lines = lines_of(all_strings("ab", 4))
    for trap in True, False:
        first, second = model(0.1, trap), model(0.3, trap)
        proven = automata.check(first)
        assert proven.accessible and proven.tight == proven.unambiguous == (not trap)
        assert np.allclose(first.score_batch(lines), second.score_batch(lines)) == trap
