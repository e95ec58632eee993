import math
import pickle

import numpy as np
import pytest
import torch

import lutlm
from lutlm import automata, rnn
from lutlm.errors import NetworkError
from lutlm.rnn import ElmanNetwork
from lutlm.rnn.stepper import sparsemax
from lutlm.support import extension
from tests.builders.automata import all_strings, figure_2, lines_of, random_deterministic

STRINGS = all_strings("012", 4)


def random_network(seed, **options):
    random = np.random.default_rng(seed)

    def weights(*shape):
        return random.normal(size=shape) * (random.random(shape) < 0.7)

    output = weights(4, 5)
    if seed % 2:
        output[random.random(output.shape) < 0.1] = -np.inf
        options |= {"mask": weights(4, 5) - 1, "readout": [(weights(5, 5), weights(5))]}
    if seed % 3 == 0:
        options |= {"substeps": 2, "rescale": True, "symbol_codes": weights(3, 3)}
    recurrence = weights(5, 5), weights(5, 3), weights(5), abs(weights(5))
    return ElmanNetwork("012", *recurrence, output, weights(4), **options)


NETWORKS = [
    random_network(seed, activation=activation, projection=projection)
    for seed in range(4)
    for activation in ("heaviside", "relu")
    for projection in ("softmax", "sparsemax", "normalise")
] + [
    rnn.encode(random_deterministic(1, 9, 3), method) for method in rnn.METHODS if method != "shift"
]


@pytest.mark.slow
@pytest.mark.parametrize("network", NETWORKS)
def test_the_native_engine_numpy_and_pytorch_agree(network, monkeypatch):
    expected = pytest.approx(network.score_batch(lines_of(STRINGS), threads=2), abs=1e-9)
    module = network.to_torch()
    assert module.log_prob(STRINGS).detach().numpy() / math.log(10) == expected
    assert module.log_prob(["0z1", "z"]).tolist() == [-math.inf] * 2 and not len(
        module.log_prob([])
    )
    for arrays in module.to_arrays(), network.to_arrays(), network.to_arrays(dense=False):
        assert ElmanNetwork(**arrays).score_batch(lines_of(STRINGS)) == expected
    native = network.score_batch(lines_of(STRINGS[::4]))
    monkeypatch.setattr(extension, "MISSING", "hidden by the test")
    with pytest.warns(lutlm.LutlmWarning, match="native extension is missing"):
        stepped = pickle.loads(pickle.dumps(network)).score_batch(lines_of(STRINGS[::4]))
    assert stepped == pytest.approx(native, abs=1e-9)


def test_a_network_equals_its_equations():
    network = random_network(2)
    arrays, state = network.to_arrays(), network.start()
    hidden = arrays["initial"]
    for symbol in 0, 2, 2, 1, 0:
        odds = np.exp(arrays["output"] @ hidden + arrays["output_bias"])
        assert network.distribution(state) == pytest.approx(odds / odds.sum(), rel=1e-12)
        assert network.hidden(state).tolist() == hidden.tolist()
        hidden = 1.0 * (
            arrays["recurrent"] @ hidden + arrays["input"][:, symbol] + arrays["bias"] > 0
        )
        state = network.step(state, str(symbol))[1]


def test_sparsemax():
    assert sparsemax([1, 0.5, -1]).tolist() == [0.75, 0.25, 0]
    assert sparsemax([0.1, 0.2, 0, 0.7, -np.inf]) == pytest.approx([0.1, 0.2, 0, 0.7, 0], 1e-14, 0)
    network = ElmanNetwork(
        "ab", [[0]], [[0, 0]], [0], [1], [[1], [0.5], [-1]], projection="sparsemax"
    )
    assert network.distribution(network.start()) == pytest.approx([0.75, 0.25, 0], 1e-15, 0)


def test_where_every_logit_is_minus_infinity_strings_score_zero():
    network = ElmanNetwork("a", [[0]], [[1]], [0], [0], [[-np.inf], [-np.inf]])
    scores = network.score_batch(["", "a", "a a", "z"]).tolist()
    assert scores == [pytest.approx(math.log10(0.5)), -math.inf, -math.inf, -math.inf]
    assert not network.distribution(network.state_after("a")).any()
    result = automata.check(network)
    assert (result.tight, result.lost_mass) == (False, pytest.approx(0.5))
    assert automata.extract(network).score_batch(["", "a", "a a", "z"]) == pytest.approx(scores)


def test_models_that_are_trim_but_not_tight():
    lines = [" ".join("a" * length) for length in range(80)]
    counter = ElmanNetwork("a", [[1]], [[1]], [0], [0], [[math.log(2)], [0]], activation="relu")
    assert (10 ** counter.score_batch(lines)).sum() == pytest.approx(0.7902887791024, abs=1e-12)
    # h = 2^(i + 1) - 1, so that p(</s> | a^i) = 2^-(i + 1).
    options = {"activation": "relu", "projection": "normalise"}
    halving = ElmanNetwork("a", [[2]], [[1]], [0], [1], [[1], [0]], [0, 1], **options)
    assert (10 ** halving.score_batch(lines)).sum() == pytest.approx(0.7112119049134, abs=1e-12)
    with pytest.raises(NetworkError, match="beyond float64"):
        halving.score("a " * 2000)


@pytest.mark.parametrize("seed", range(10))
def test_a_heaviside_network_is_an_automaton_and_bounded_softmax_is_tight(seed):
    network = random_network(6 * seed + 2)
    extracted = automata.extract(network)
    assert extracted.states <= 2**network.units + 1
    expected = pytest.approx(network.score_batch(lines_of(STRINGS)), abs=1e-9)
    assert extracted.score_batch(lines_of(STRINGS)) == expected
    result = automata.check(network, budget=1)
    assert result.tight and result.expected_length_at_most >= automata.expected_length(extracted)


@pytest.mark.slow
def test_fine_tuning_moves_a_network_towards_other_strings():
    start, target = figure_2(), figure_2(0.5, 0.5)
    module, random = rnn.encode(start, "minsky").to_torch(), np.random.default_rng(0)
    strings = [target.sample(random) for _ in range(300)]
    optimiser = torch.optim.Adam(
        [
            {"params": [module.output], "lr": 0.05},
            {"params": [module.recurrent, module.input, module.bias], "lr": 1e-3},
        ]
    )
    for _ in range(60):
        optimiser.zero_grad()
        module.log_prob(strings).mean().neg().backward()
        optimiser.step()
    assert module.recurrent.grad.isfinite().all() and module.recurrent.grad.any()
    tuned = automata.extract(ElmanNetwork(**module.to_arrays()))
    assert automata.kl_divergence(target, tuned) < automata.kl_divergence(target, start) / 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"recurrent": np.zeros((5, 4))}, r"`recurrent` has the shape \(5, 4\)"),
        ({"output": np.zeros((3, 5))}, r"call for \(4, 5\)"),
        ({"output": np.full((4, 5), np.inf)}, "`output` holds inf"),
        ({"bias": [np.nan] * 5}, "`bias` holds nan"),
        ({"input": np.full((5, 3), -np.inf)}, "`input` holds -inf"),
        ({"input": "V"}, "not a matrix"),
        ({"initial": [-1] * 5, "output": np.full((4, 5), -np.inf)}, r"\+inf"),
        ({"activation": "gelu"}, "heaviside, relu, sigmoid, tanh"),
        ({"substeps": 0}, "sub-steps"),
    ],
)
def test_bad_weights_are_refused(change, message):
    with pytest.raises(NetworkError, match=message):
        ElmanNetwork(**random_network(2).to_arrays() | change)
