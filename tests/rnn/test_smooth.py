import math

import numpy as np
import pytest
import torch

import lutlm
from lutlm import automata, rnn
from lutlm.core import container
from lutlm.errors import LutlmError, NetworkError
from lutlm.rnn import ElmanNetwork
from lutlm.rnn.stepper import Stepper, pack
from tests.builders.automata import all_strings, lines_of
from tests.paths import FIXTURES

STRINGS = all_strings("abc", 3)


def smooth_network(activation, seed=0, **options):
    random = np.random.default_rng(seed)
    weights = [random.normal(size=shape) for shape in ((5, 5), (5, 3), 5, 5, (4, 5), 4)]
    if seed % 2:
        options |= {"substeps": 2, "symbol_codes": random.normal(size=(3, 3))}
        options |= {"readout": [(random.normal(size=(5, 5)), random.normal(size=5))]}
        options |= {"mask": np.outer([0, 1, 0, 0], [1, -1, 0, 0, 0])}
        options |= {"rescale": activation == "sigmoid"}
    return ElmanNetwork("abc", *weights, activation=activation, **options)


@pytest.mark.parametrize("projection", ["softmax", "sparsemax", "normalise"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
@pytest.mark.parametrize("seed", range(2))
def test_batches_steps_the_definition_and_pytorch_agree(seed, activation, projection):
    network = smooth_network(activation, seed, projection=projection)
    module = network.to_torch()
    expected = pytest.approx(module.log_prob(STRINGS).detach().numpy() / math.log(10), abs=1e-10)
    assert network.score_batch(lines_of(STRINGS), threads=2) == expected
    assert ElmanNetwork.from_torch(module).score_batch(lines_of(STRINGS)) == expected
    stepper, memory, state = (
        Stepper(network._weights),
        pack(network._weights.initial),
        network.start(),
    )
    for _ in range(4):
        probabilities = network.distribution(state)
        assert probabilities == pytest.approx(np.exp(stepper.log_probabilities(memory)), abs=1e-12)
        if not probabilities[symbol := probabilities[:-1].argmax()]:
            break
        memory, state = stepper.advance(memory, symbol), network.step(state, "abc"[symbol])[1]


@pytest.mark.parametrize("start", ["<s>", "</s>", None])
@pytest.mark.parametrize("nonlinearity", ["tanh", "relu"])
@pytest.mark.parametrize("kind", [torch.nn.RNN, torch.nn.RNNCell])
def test_a_pytorch_network_comes_in_with_its_own_probabilities(kind, nonlinearity, start):
    torch.manual_seed(0)
    words, inputs = ["b", "</s>", "c", "a"], ["b", "</s>", "c", "a", "<s>"]
    embedding, output = torch.nn.Embedding(5, 3).double(), torch.nn.Linear(6, 4).double()
    cell, expected = kind(3, 6, nonlinearity=nonlinearity).double(), []
    for string in STRINGS[::3]:
        states = [torch.zeros(1, 6, dtype=torch.float64)]
        for token in [start, *string] if start else string:
            state = cell(embedding(torch.tensor([inputs.index(token)])), states[-1])
            states.append(state[1] if kind is torch.nn.RNN else state)
        logs = output(torch.cat(states[bool(start) :])).log_softmax(1)
        chosen = logs[range(len(logs)), [*map(words.index, string), 1]]
        expected.append(chosen.sum().item() / math.log(10))
    network = ElmanNetwork.from_torch(
        words, embedding, cell, output, start=start, input_words=inputs
    )
    assert network.score_batch(lines_of(STRINGS[::3])) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("layer", [torch.nn.GRU(2, 3), torch.nn.RNN(2, 3, num_layers=2)])
def test_what_is_not_an_elman_network_is_refused(layer):
    with pytest.raises(NetworkError, match=r"give this one to lutlm\.from_torch"):
        ElmanNetwork.from_torch(["a", "</s>"], None, layer, torch.nn.Linear(3, 2), start=None)
    with pytest.raises(NetworkError, match="give the words"):
        ElmanNetwork.from_torch(layer)


def test_unknown_symbols_and_markers_within_a_line():
    network = smooth_network("tanh")
    scores = network.score_batch(["a </s> b", "a", "b", "a z b", "<s> a"])
    assert scores[0] == pytest.approx(scores[1] + scores[2])
    assert (scores[3], scores[4]) == (-math.inf, pytest.approx(scores[1]))
    assert network.perplexity(["a"]) == pytest.approx(10 ** (-scores[1] / 2))


def test_samples_follow_the_scores():
    network, random = smooth_network("sigmoid", 2), np.random.default_rng(0)
    samples = [network.sample(random, max_tokens=2) for _ in range(1000)]
    for line in "", "a", "b", "c":
        assert samples.count(line) / 1000 == pytest.approx(10 ** network.score(line), abs=0.04)


@pytest.mark.parametrize(("activation", "bound"), [("sigmoid", 1), ("tanh", math.exp(2))])
def test_bounded_logits_prove_tightness(activation, bound):
    """The unit soon sits at its lowest, where the odds on going on are at their highest."""
    network = ElmanNetwork("a", [[0]], [[-50]], [0], [0], [[-2], [0]], activation=activation)
    proven = automata.check(network)
    assert (proven.tight, proven.trim, proven.deterministic) == (True, True, None)
    assert proven.expected_length_at_most == pytest.approx(bound)
    going_on, stopping = network.distribution(network.state_after("a"))
    assert going_on / stopping == pytest.approx(bound)


def test_what_needs_finitely_many_states_is_refused_before_any_is_visited(monkeypatch):
    network = smooth_network("tanh")
    assert automata.shortest_witness(network, smooth_network("sigmoid")).text == "a"
    monkeypatch.setattr(network, "_advance", None)
    with pytest.raises(LutlmError, match=r"endless values.*rnn\.quantise"):
        automata.extract(network)
    for work in automata.entropy, automata.minimise, rnn.encode:
        with pytest.raises(LutlmError, match="lutlm extract"):
            work(network)


def test_a_saved_network_has_a_kind_that_an_older_lutlm_refuses(tmp_path):
    network = smooth_network("tanh", 1)
    lutlm.mix([network, network], weights=[1, 1]).save(tmp_path / "mixture")
    network.save(tmp_path / "model")
    assert container.read(tmp_path / "model").kind == "smooth-network"
    loaded = lutlm.load(tmp_path / "model")
    assert (loaded.info(), loaded.state_after("a c")) == (
        network.info(),
        network.state_after("a c"),
    )
    assert lutlm.load(tmp_path / "mixture").score("a c") == pytest.approx(network.score("a c"))


def test_the_saved_files_give_the_scores_they_always_gave():
    """One unit, h' = tanh(h / 2 + 1) from 0, and logits (h, 0). The grid is 0, 1/2 and 1."""
    for name, hidden in ("smooth-network", math.tanh(1)), ("quantised-network", 1):
        expected = math.log10(0.5 / (1 + math.exp(hidden)))
        assert lutlm.load(FIXTURES / f"v1-{name}.lutlm").score("a") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rescale": True}, "cannot be rescaled"),
        ({"output": np.full((4, 5), -np.inf), "initial": np.ones(5)}, "forbid the token with"),
        ({"bias": [np.nan] * 5}, "`bias` holds nan"),
    ],
)
def test_bad_weights_are_refused(change, message):
    with pytest.raises(NetworkError, match=message):
        ElmanNetwork(**smooth_network("tanh").to_arrays() | change)


def test_no_encoding_is_made_with_smooth_units():
    with pytest.raises(LutlmError, match=r"choose from heaviside, relu\."):
        rnn.dyck_network(2, 2, activation="tanh")
    with pytest.raises(LutlmError, match=r"choose from heaviside, relu\."):
        rnn.encode(automata.dyck(2, 2), activation="sigmoid")
