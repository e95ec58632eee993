import itertools
import math

import numpy as np
import pytest

import lutlm
from lutlm import automata, rnn
from lutlm.automata import Automaton
from lutlm.errors import AutomatonError, BudgetError, OptionError, TooLargeError
from lutlm.support import memory
from tests.builders.automata import (
    all_strings,
    figure_2,
    figure_5,
    from_transitions,
    lines_of,
    log10,
    minimal_states,
    probes,
    quadratic,
    random_deterministic,
    random_nondeterministic,
    weights_by_matrices,
    with_copied_states,
)

GENERAL = [method for method in rnn.METHODS if method not in ("shift", "forward")]
OPTIONS = [
    {"activation": activation, "projection": projection}
    for activation in ("heaviside", "relu")
    for projection in ("softmax", "sparsemax")
]


def assert_exact(model, network):
    strings = probes(model)
    expected = pytest.approx(log10(weights_by_matrices(model, strings)), abs=1e-9)
    assert network.score_batch(lines_of(strings)) == expected


def ngram(order, symbols, row):
    contexts = all_strings(range(symbols), order - 1)
    transitions = [[contexts.index((*c, y)[1 - order :]) for y in range(symbols)] for c in contexts]
    return Automaton.from_table(transitions, [row(context) for context in contexts])


def bigram():
    rows = (np.eye(11) + 1) / 12
    return ngram(2, 10, lambda context: rows[context[0] if context else 10])


@pytest.mark.slow
@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options.values()))
@pytest.mark.parametrize("method", GENERAL)
def test_every_probability_is_kept_and_extraction_gives_the_minimal_automaton(method, options):
    for seed, (states, symbols) in enumerate([(1, 1), (2, 3), (5, 1), (7, 5), (18, 2), (13, 8)]):
        model = random_deterministic(seed, states, symbols)
        padded = with_copied_states(model, 2, seed)
        network = rnn.encode(padded, method, permutations=2, **options)
        assert_exact(model, network)
        extracted = automata.extract(network)
        assert extracted.states == minimal_states(model)
        assert automata.equivalent(extracted, model)


@pytest.mark.slow
@pytest.mark.parametrize("model", [random_deterministic(1), bigram(), quadratic(40, 3)])
@pytest.mark.parametrize("activation", [None, "relu"])
def test_sizes_are_those_of_the_built_networks(model, activation):
    for method, size in rnn.sizes(model, activation=activation, permutations=2).items():
        info = rnn.encode(model, method, activation=activation, permutations=2).info()
        facts = size.units, size.readout_units, size.substeps
        assert facts == (info["units"], info["readout_units"], info["substeps"])
        assert info["bytes"] < size.bytes_to_build + 3000  # the header is the rest


def test_minskys_matrices_are_as_published():
    arrays = rnn.encode(figure_2(), "minsky").to_arrays()

    def rows(name):
        return " ".join("".join(str(int(x)) for x in row) for row in arrays[name])

    assert rows("recurrent") == "000000 000000 110000 001100 001100 110011"
    assert rows("input") == "00 00 10 01 10 01"
    assert arrays["bias"].tolist() == [-1] * 6
    assert arrays["initial"].tolist() == [1, 0, 0, 0, 0, 0]
    assert np.exp(arrays["output"][:, 4]) == pytest.approx([0, 0.7, 0.3])
    assert not arrays["mask"].any() and not arrays["output_bias"].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "units"),
    [
        (figure_2(), [6, 5, 6, 5, 5]),
        (from_transitions([[1] + [2] * 99, [-1] * 100, [-1] * 100]), [300, 101, 3, 3, 3]),
        (bigram(), [110, 11, 111, 11, 11]),
        (automata.dyck(2, 3), [60, 29, 29, 29, 23]),
        (quadratic(17, 4), [68, 37, 66, 37, 32, 120, 149]),
        (quadratic(101, 10), [1010, 511, 1002, 511, 201, 1004, 1047]),
        (quadratic(257, 16), [4112, 2065, 4098, 2065, 515, 2831, 2777]),
    ],
)
def test_worked_unit_counts(model, units):
    sizes = rnn.sizes(model, permutations=1)
    methods = ["minsky", "compact", "pairs", "lines", "grid", "dewdney", "indyk"][: len(units)]
    assert [sizes[method].units for method in methods] == units
    smallest = rnn.encode(model, permutations=1).info()
    assert smallest["units"] + smallest["readout_units"] <= min(units)


@pytest.mark.slow
def test_digits_cost_sub_steps_and_a_readout_where_a_grid_needs_neither():
    model = quadratic(257, 16)
    sizes = rnn.sizes(model, permutations=1)
    found = [
        (sizes[m].readout_units, sizes[m].substeps) for m in ("grid", "dewdney", "indyk", "bits")
    ]
    assert found == [(0, 1), (257, 3), (257, 4), (257, 16)] and sizes["bits"].units == 1468
    assert automata.equivalent(model, rnn.encode(model, "grid"))


def test_separable_encodings_have_their_stated_sizes():
    sizes = rnn.sizes(figure_2())
    assert (sizes["separable"].units, sizes["separable-bits"].units) == (2 * 3 + 1, 3 * (2 + 1))
    assert rnn.encode(quadratic(17, 4), "separable").to_arrays()["input"].shape[1] == 2


@pytest.mark.slow
def test_large_automata_stay_within_the_bounds_on_size():
    sizes = rnn.sizes(random_deterministic(0, 10_000, 2), permutations=2)
    assert sizes["dewdney"].units == pytest.approx(3400, rel=0.05)
    assert sizes["indyk"].units == pytest.approx(2900, rel=0.05)
    wide = rnn.sizes(random_deterministic(0, 300, 26), permutations=1)
    assert wide["grid"].units == pytest.approx(870, rel=0.05)
    assert wide["bits"].units < wide["indyk"].units / 2


@pytest.mark.slow
@pytest.mark.parametrize("method", ["dewdney", "indyk", "bits"])
@pytest.mark.parametrize("options", OPTIONS[::3])
def test_without_its_readout_a_network_keeps_the_language(method, options):
    for seed in range(4):
        model = random_deterministic(seed, 30, 3, missing=0.3)
        network, strings = rnn.encode(model, method, readout=False, **options), probes(model)
        possible = np.isfinite(network.score_batch(lines_of(strings)))
        assert possible.tolist() == (weights_by_matrices(model, strings) > 0).tolist()
        assert "language only" in network.info()["method"]


@pytest.mark.parametrize(("order", "symbols"), list(itertools.product([2, 3, 4], [1, 2, 3])))
@pytest.mark.parametrize("options", OPTIONS[::3])
def test_the_shift_register_holds_any_ngram_table(order, symbols, options):
    random = np.random.default_rng(order)
    model = ngram(order, symbols, lambda _: random.dirichlet(np.full(symbols + 1, 3)))
    network = rnn.encode(model, "shift", **options)
    assert_exact(model, network)
    is_direct = order == 2 or symbols == 1
    assert network.units == (order - 1) * (symbols if is_direct else symbols.bit_length())
    assert network.info()["readout_units"] == (0 if is_direct else model.states)


def test_an_additive_ngram_table_needs_no_readout():
    terms = np.random.default_rng(0).normal(size=(2, 3, 4))

    def row(context):
        odds = np.exp(sum((terms[age, y] for age, y in enumerate(context[::-1])), np.zeros(4)))
        return odds / odds.sum()

    network = rnn.encode(model := ngram(3, 3, row))
    assert (network.info()["method"], network.units, network.info()["readout_units"]) == (
        "shift",
        6,
        0,
    )
    assert_exact(model, network)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_forward_network_scores_nondeterministic_automata(seed):
    model = random_nondeterministic(seed, 5, 3)
    network = rnn.encode(model)
    assert network.info()["method"] == "forward"
    assert_exact(model, network)
    assert automata.equivalent(network, model)


def test_a_forward_network_is_not_taken_for_finite_because_it_underflows():
    network = rnn.encode(figure_5())
    assert network.score("a" + "b" * 5000 + "c") == pytest.approx(
        figure_5().score("a" + "b" * 5000 + "c")
    )
    with pytest.raises(BudgetError, match="more than 1,000 states"):
        automata.extract(network, budget=1000)
    assert automata.extract(rnn.encode(figure_5((0.5, 0.5)))).states == 3


@pytest.mark.parametrize("activation", ["heaviside", "relu"])
@pytest.mark.parametrize(("types", "depth"), list(itertools.product([1, 2, 3, 5], [1, 2, 3])))
def test_the_stack_network_equals_the_dyck_automaton(types, depth, activation):
    opening = np.linspace(0.05, 0.15, types)
    network = rnn.dyck_network(types, depth, opening, activation=activation)
    assert network.units == 2 * max(1, math.ceil(math.log2(types))) * (2 * depth - 1) + 1
    extracted = automata.extract(network)
    assert extracted.states == sum(types**level for level in range(depth + 1))
    assert automata.equivalent(extracted, automata.dyck(types, depth, opening))


def test_worked_dyck_values():
    for model in automata.dyck(2, 3, unit="char"), rnn.dyck_network(2, 3, unit="char"):
        found = 10 ** model.score_batch(["([])", "((()))", "(((())))", "(]", ")"])
        assert found == pytest.approx([1 / 128, 1 / 512, 0, 0, 0], rel=1e-12, abs=0)
    assert (automata.dyck(8, 3).states, rnn.dyck_network(8, 3).units) == (585, 31)


def test_lower_bounds_of_the_bigram_are_met_by_the_shift_register():
    bounds = rnn.lower_bounds(with_copied_states(bigram(), 2, 0))
    assert bounds == rnn.LowerBounds(11, 10, 110, counting=4, rank=10, rank_with_bias=10)
    assert [name for name, size in rnn.sizes(bigram()).items() if bounds.met_by(size)] == ["shift"]


@pytest.mark.parametrize("seed", range(20))
def test_no_network_beats_the_bounds_of_its_own_automaton(seed):
    random, units = np.random.default_rng(seed), 1 + seed % 4
    shapes = (units, units), (units, 6), units
    output_bias = random.normal(size=7) * (seed % 2)
    weights = [random.normal(size=shape) for shape in shapes]
    output = random.normal(size=(7, units))
    bounds = rnn.lower_bounds(
        automata.extract(rnn.ElmanNetwork("abcdef", *weights, np.zeros(units), output, output_bias))
    )
    assert max(bounds.counting, bounds.rank_with_bias, bounds.rank - seed % 2) <= units
    assert bounds.rank_with_bias >= bounds.counting


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (
            figure_5(),
            {"method": "minsky"},
            AutomatonError,
            "state 0 has several arcs for 'a'.*--method forward",
        ),
        (figure_5(), {"activation": "heaviside"}, OptionError, "has ReLU units"),
        (figure_2(), {"method": "shift"}, AutomatonError, "needs an n-gram model"),
        (figure_2(), {"method": "hopfield"}, OptionError, "choose from minsky"),
        (figure_2(), {"method": "grid", "readout": False}, OptionError, "Only dewdney"),
        (rnn.encode(figure_2()), {}, AutomatonError, "lutlm extract"),
    ],
)
def test_mistakes_are_refused(model, options, error, message):
    with pytest.raises(error, match=message):
        rnn.encode(model, **options)


@pytest.mark.slow
def test_what_cannot_fit_in_memory_is_refused_with_its_size():
    wide = from_transitions(np.zeros((2, 400_000), int))
    with pytest.raises(TooLargeError, match=r"800,000 units.* GB of memory"):
        rnn.encode(wide, "minsky")
    with pytest.raises(TooLargeError, match="ask for the network instead"):
        automata.dyck(8, 40)


@pytest.mark.slow
def test_the_default_is_the_smallest_that_fits(monkeypatch):
    sizes = rnn.sizes(model := random_deterministic(0, 200, 20))
    assert rnn.encode(model).info()["method"] == "grid"
    monkeypatch.setattr(memory, "usable_bytes", lambda: sizes["grid"].bytes_to_build - 1)
    assert sizes[rnn.encode(model).info()["method"]].bytes_to_build < sizes["grid"].bytes_to_build


def test_sparsemax_warns_of_probabilities_it_cannot_keep():
    with pytest.warns(lutlm.LutlmWarning, match="1e-13"):
        rnn.encode(figure_2(1 - 1e-13, 1e-13), projection="sparsemax")


@pytest.mark.parametrize("alphabet", ["", "ab"])
def test_the_automaton_of_the_empty_string_alone(alphabet):
    model = Automaton([], [0], alphabet=alphabet)
    for method in rnn.sizes(model):
        assert rnn.encode(model, method).score_batch(["", "a"]).tolist() == [0, -math.inf]
