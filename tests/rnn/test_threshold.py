import math

import numpy as np
import pytest

import lutlm
from lutlm import automata, formats, rnn
from lutlm.automata.acceptor import Acceptor
from lutlm.errors import AutomatonError, OptionError
from tests.builders.acceptors import (
    STRINGS,
    a_from_the_end,
    acceptor_of,
    by_search,
    language,
    random_deterministic_parts,
    random_parts,
)
from tests.builders.automata import all_strings, quadratic
from tests.manual import run_example
from tests.paths import FIXTURES

GENERAL = [method for method in rnn.METHODS if method not in ("shift", "forward")]
WITH_LINES = ["minsky", "compact", "pairs", "lines"]


def by_the_weights(network, strings):
    """The definition of a threshold network, on the exported weights."""
    arrays = network.to_arrays()
    inputs = dict(zip(network.alphabet, (arrays["input"] @ arrays["symbol_codes"]).T, strict=True))

    def accepts(string):
        hidden = arrays["initial"]
        for symbol in np.repeat(list(string), arrays["substeps"]):
            hidden = arrays["recurrent"] @ hidden + inputs[symbol] + arrays["bias"] > 0
        for weights, bias in arrays["readout"]:
            hidden = weights @ hidden + bias > 0
        return hidden.item()

    return list(filter(accepts, strings))


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_every_method_accepts_the_acceptors_language(seed):
    alphabet, activation = "abc"[: 2 + seed // 2], "relu" if seed == 3 else None
    parts = random_deterministic_parts(seed + 2, 5 + 4 * seed, alphabet)
    strings = ["".join(string) for string in all_strings(alphabet, 6 - len(alphabet))]
    acceptor, expected = acceptor_of(parts, alphabet), by_search(parts, strings)
    sizes = rnn.sizes(acceptor, activation=activation, permutations=2)
    assert 0 < len(expected) < len(strings)
    for method in GENERAL:
        network = rnn.encode(acceptor, method, activation=activation, permutations=2)
        assert language(network, strings) == expected
        assert activation or by_the_weights(network, strings) == expected
        assert automata.minimise(Acceptor.of(network)).arcs() == automata.minimise(acceptor).arcs()
        size, facts = sizes[method], network.info()
        assert (size.units, size.readout_units) == (facts["units"], facts["readout_units"])


@pytest.mark.parametrize("seed", range(5))
def test_minskys_network_runs_a_non_deterministic_acceptor(seed):
    parts = random_parts(seed, epsilons=True)
    acceptor, expected = acceptor_of(parts), by_search(parts)
    for method in WITH_LINES:
        network = rnn.encode(acceptor, method)
        assert language(network) == expected and automata.equivalent(network, acceptor)
    assert by_the_weights(rnn.encode(acceptor, "minsky"), STRINGS) == expected


@pytest.mark.parametrize(
    ("acceptor", "accepted"),
    [
        (Acceptor([], [], [], alphabet="a"), []),
        (Acceptor([(0, "a", 0)], []), []),
        (Acceptor([], 0), [""]),
        (Acceptor([], 0, alphabet="a"), [""]),
        (Acceptor([(0, "a", 0)], 0), ["", "a", "a a"]),
    ],
)
def test_the_smallest_languages(acceptor, accepted):
    sizes = rnn.sizes(acceptor, permutations=1)
    assert set(sizes) >= set(GENERAL) - {"minsky"}
    for method in sizes:
        network = rnn.encode(acceptor, method, permutations=1)
        assert language(network, ["", "a", "a a", "z", "a </s> a"]) == accepted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("states", "symbols", "units"),
    [
        (17, 4, [68, 37, 66, 37, 32, 120, 149]),
        (101, 10, [1010, 511, 1002, 511, 201, 1004, 1047]),
        (257, 16, [4112, 2065, 4098, 2065, 515, 2831, 2777]),
    ],
)
def test_worked_unit_counts(states, symbols, units):
    arcs = Acceptor.of(quadratic(states, symbols)).arcs()
    acceptor = Acceptor(arcs, range(0, states, 3), alphabet=range(symbols))
    sizes = rnn.sizes(acceptor, permutations=1)
    assert [sizes[method].units for method in [*WITH_LINES, "grid", "dewdney", "indyk"]] == units
    assert sizes["minsky"].readout_units == 1
    assert sizes["dewdney"].readout_units <= math.sqrt(8 * states) + 1
    side = math.ceil(states**0.25) ** 2
    assert sizes["indyk"].readout_units <= 2 * side + math.sqrt(8 * states) + 1


def test_a_shift_register_takes_a_language_that_the_last_symbols_decide():
    network = rnn.encode(automata.minimise(a_from_the_end(3)), "shift")
    assert language(network) == [string for string in STRINGS if string[-3:-2] == "a"]
    with pytest.raises(AutomatonError, match="an arc for every symbol"):
        rnn.encode(Acceptor([(0, "a", 1)], 1), "shift")


def test_the_counting_bound_counts_the_dead_state():
    assert rnn.lower_bounds(a_from_the_end(4)).counting == 4
    assert rnn.lower_bounds(Acceptor([(0, "a", 1)], 1)).counting == 2


def test_what_does_not_apply_is_refused():
    acceptor = a_from_the_end(2)
    assert list(rnn.sizes(acceptor)) == WITH_LINES
    for options in {"method": "indyk"}, {"activation": "relu"}:
        with pytest.raises(AutomatonError, match="Determinise it first"):
            rnn.encode(acceptor, **options)
    for options in {"method": "forward"}, {"projection": "softmax"}:
        with pytest.raises(OptionError, match="acceptor"):
            rnn.encode(acceptor, **options)


def test_the_command_writes_a_network_of_the_same_language(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formats.write(acceptor := Acceptor(a_from_the_end(3).arcs(), 3), "m.fst.txt")
    run_example("sh", "lutlm encode m.fst.txt --unweighted -o net.lutlm > said", {})
    assert automata.equivalent(lutlm.load("net.lutlm"), acceptor)
    said = (tmp_path / "said").read_text()
    assert "counting  3" in said and "(pairs, acceptor: 5 units and 1 of read-out)" in said


def test_the_commands_determinise_minimise_and_compare_acceptors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formats.write(acceptor := Acceptor(a_from_the_end(2).arcs(), 2), "m.fst.txt")
    for command in "determinise", "minimise":
        run_example("sh", f"lutlm automaton {command} m.fst.txt --unweighted -o d.fst.txt > a", {})
        made = formats.read_acceptor("d.fst.txt")
        assert made.is_deterministic and made.states == 4 and automata.equivalent(made, acceptor)
    run_example("sh", "lutlm encode d.fst.txt --unweighted --method indyk -o net.lutlm > a", {})
    run_example("sh", "lutlm equivalent net.lutlm m.fst.txt --unweighted  # → equivalent", {})


def test_a_saved_network_still_accepts_and_can_be_quantised(tmp_path):
    network = rnn.encode(a_from_the_end(2), "minsky")
    network.save(tmp_path / "network")
    rnn.quantise(network, rnn.Grid([0, 1])).save(tmp_path / "rounded")
    for loaded in lutlm.load(tmp_path / "network"), lutlm.load(tmp_path / "rounded").original:
        assert language(loaded) == language(network) != []
        assert loaded.info() == network.info()


def test_the_saved_file_accepts_what_it_always_did():
    """Minsky's network for an even number of a's."""
    network = lutlm.load(FIXTURES / "v1-threshold-network.lutlm")
    assert language(network, ["", "a", "a a", "a a a", "b"]) == ["", "a a"]
