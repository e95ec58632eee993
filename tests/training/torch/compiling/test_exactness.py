"""Trained assemblies against the automata that they are, and against one that they learn."""

import itertools

import numpy as np
import pytest

import lutlm
from lutlm import assembly, automata, rnn

pytestmark = pytest.mark.slow


def samples(model, count, seed):
    random = np.random.default_rng(seed)
    return [model.sample(random) for _ in range(count)]


def train(truth, count, **options):
    text, valid = samples(truth, count, 0), samples(truth, count // 5, 1)
    return lutlm.train(
        text, valid, "feedback-128", keep_empty_lines=True, progress=False, **options
    )


@pytest.mark.parametrize(
    "config",
    [{"machines": 3, "codes": 3}, {"family": "cartesian", "machines": 2, "units": 8, "codes": 4}],
)
def test_from_an_assembly_to_a_heaviside_network_and_back(config):
    arcs = [(0, "a", 1, 0.7), (0, "b", 0, 0.2), (1, "a", 0, 0.3), (1, "b", 1, 0.6)]
    model = train(automata.Automaton(arcs, final={0: 0.1, 1: 0.1}), 500, config=config, epochs=10)
    flat = assembly.flatten(model)
    minimal = automata.minimise(flat)
    network = rnn.encode(minimal, "minsky")
    extracted = automata.extract(network)
    assert network.info()["activation"] == "heaviside"
    assert 2 <= extracted.states == minimal.states <= flat.states

    symbols = "a", "b", "<unk>"
    lines = [
        " ".join(each) for size in range(7) for each in itertools.product(symbols, repeat=size)
    ]
    for other in (flat, minimal, network, extracted):
        np.testing.assert_allclose(other.score_batch(lines), model.score_batch(lines), atol=1e-5)
        assert automata.equivalent(other, model)


def test_a_bounded_dyck_language_is_learnt_to_within_one_per_cent():
    truth = automata.dyck(2, 3)
    model, test = train(truth, 5000, epochs=20), samples(truth, 3000, 2)
    ours, true = (each.perplexity(test, keep_empty_lines=True) for each in (model, truth))
    assert true < ours < 1.01 * true
