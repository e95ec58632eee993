import itertools
import math
import pickle

import numpy as np
import pytest
import torch

import lutlm
from lutlm import automata, rnn
from lutlm.errors import BudgetError, NetworkError, OptionError, StateError
from lutlm.rnn import Codebook, ElmanNetwork, Grid
from tests.builders.automata import all_strings, figure_2, lines_of, random_deterministic
from tests.paths import FIXTURES

STRINGS = all_strings("ab", 5)
LEVELS = [0.5, -0.7, 0.1]


def tanh_network(units=4):
    random = np.random.default_rng(0)
    shapes = (units, units), (units, 2), units, units, (3, units)
    weights = [0.8 * random.normal(size=shape) for shape in shapes]
    return ElmanNetwork("ab", *weights, [0, 0, 0.5], activation="tanh")


NETWORK = tanh_network()
CODES = np.array([0.9 * NETWORK.hidden(NETWORK.state_after(x)) for x in lines_of(STRINGS[:7])])


def nearest_code(codes, point):
    return min(codes.tolist(), key=lambda code: math.dist(code, point))


def nearest_levels(point):
    return [min(LEVELS, key=lambda level: abs(level - value)) for value in point]


@pytest.mark.parametrize(
    ("quantiser", "by_hand", "most_states"),
    [
        (Codebook(CODES), lambda h: nearest_code(CODES, h), 7),
        (Grid(LEVELS), nearest_levels, 3**4),
        (
            [Codebook(CODES[:, :1]), Grid(LEVELS), Codebook(CODES[:3, 2:])],
            lambda h: (
                nearest_code(CODES[:, :1], h[:1])
                + nearest_levels(h[1:2])
                + nearest_code(CODES[:3, 2:], h[2:])
            ),
            7 * 3 * 3,
        ),
    ],
    ids=["monolithic", "grid", "product"],
)
def test_a_quantised_network_equals_a_loop_by_hand(quantiser, by_hand, most_states, tmp_path):
    arrays, expected = NETWORK.to_arrays(), []
    for string in STRINGS:
        hidden, probability = by_hand(arrays["initial"]), 1
        for number in [*map("ab".index, string), 2]:
            odds = np.exp(arrays["output"] @ hidden + arrays["output_bias"])
            probability *= odds[number] / odds.sum()
            sums = arrays["recurrent"] @ hidden + arrays["input"][:, number % 2] + arrays["bias"]
            hidden = by_hand(np.tanh(sums))
        expected.append(math.log10(probability))
    model = rnn.quantise(NETWORK, quantiser)
    model.save(tmp_path / "model")
    loaded, listed = lutlm.load(tmp_path / "model"), automata.extract(model)
    for each in model, loaded, pickle.loads(pickle.dumps(model)), listed:
        assert each.score_batch(lines_of(STRINGS)) == pytest.approx(expected, abs=1e-12)
    assert loaded.state_after("a b") == model.state_after("a b")
    assert model.hidden(model.start()).tolist() == by_hand(arrays["initial"])
    assert 2 < listed.states <= most_states
    assert model.info()["state_bits"] == round(math.log2(most_states), 2)


def test_the_divergence_is_a_sum_over_strings_and_vanishes_on_a_fine_grid():
    network = ElmanNetwork(**NETWORK.to_arrays() | {"output_bias": [0, 0, 2.5]})
    models = [rnn.quantise(network, Grid(np.linspace(-1, 1, n))) for n in (3, 31, 3001)]
    lines = lines_of(all_strings("ab", 11))
    own = network.score_batch(lines)
    assert (10**own).sum() > 0.999
    nats = [10**own @ (own - each.score_batch(lines)) * math.log(10) for each in models]
    assert nats[0] > 20 * nats[1] > 1000 * abs(nats[2])
    found = models[0].divergence
    assert found.nats == pytest.approx(nats[0], abs=4 * found.standard_error)
    assert found.standard_error < nats[0] / 10
    assert abs(lutlm.divergence(network, models[2], samples=50).nats) < 1e-4


@pytest.mark.parametrize("method", ["minsky", "pairs", "grid", "indyk"])
@pytest.mark.parametrize("model", [figure_2(), random_deterministic(0, 6, 3, missing=0)])
def test_a_steep_sigmoid_rounded_to_bits_gives_back_the_automaton(model, method):
    arrays = rnn.encode(model, method).to_arrays()
    arrays |= {name: 40 * arrays[name] for name in ("recurrent", "input")}
    arrays["bias"] = 40 * (arrays["bias"] - 0.5)
    # A read-out is not rounded, so its units must be steep enough to underflow.
    arrays["readout"] = [(2000 * matrix, 2000 * (bias - 0.5)) for matrix, bias in arrays["readout"]]
    soft = ElmanNetwork(**arrays | {"activation": "sigmoid"})
    back = automata.extract(rnn.quantise(soft, Grid([0, 1])))
    assert back.states == automata.minimise(model).states and automata.equivalent(back, model)


def test_a_model_too_large_to_list_still_scores_samples_and_is_tight():
    model = rnn.quantise(tanh_network(40), Grid(np.linspace(-1, 1, 16)))
    with pytest.raises(BudgetError, match="more than 200 states"):
        automata.extract(model, budget=200)
    proven = automata.check(model)
    assert (proven.deterministic, proven.tight, model.info()["state_bits"]) == (True, True, 160)
    lines = [*(model.sample(seed) for seed in range(5)), "a </s> b", "a z b", "z </s> a"]
    for line, score in zip(lines, model.score_batch(lines), strict=True):
        state, total = model.start(), 0
        for token in [*line.split(), "</s>"]:
            log10_prob, state = model.step(state, token)
            total += log10_prob
        assert total == pytest.approx(score) and math.isinf(score) == ("z" in line)
    assert not model.distribution(model.state_after("z a")).any()
    with pytest.raises(StateError):
        model.step(model.original.start(), "a")


def test_a_tie_goes_to_the_lower_level_or_the_earlier_code():
    network = ElmanNetwork("a", [[0]], [[0]], [0], [0.5], [[0], [0]], activation="sigmoid")
    models = [rnn.quantise(network, each) for each in (Grid([1, 0]), Codebook([[1], [0]]))]
    assert [each.hidden(each.state_after("a")).tolist() for each in models] == [[0], [1]]


def test_k_means_finds_the_states_that_a_network_visits():
    truth = random_deterministic(0, 5, 2, missing=0)
    arrays = rnn.encode(truth, "compact").to_arrays()
    arrays |= {name: 12 * arrays[name] for name in ("recurrent", "input")}
    soft = ElmanNetwork(**arrays | {"bias": 12 * (arrays["bias"] - 0.5), "activation": "sigmoid"})
    (codebook,) = rnn.learn_codebooks(soft, soft.units, tokens=1500)
    assert len(np.unique(codebook.codes.round(), axis=0)) == len(codebook.codes)
    assert automata.kl_divergence(truth, automata.extract(rnn.quantise(soft, codebook))) < 0.01
    halves = rnn.learn_codebooks(tanh_network(5), 3, 2, tokens=200)
    assert [each.codes.shape for each in halves] == [(3, 3), (3, 2)]
    (few,) = rnn.learn_codebooks(rnn.encode(figure_2(), "compact"), 50, tokens=200)
    assert few.codes.shape == (5, 5)


@pytest.mark.parametrize(
    ("kind", "options"), [(torch.nn.GRU, {}), (torch.nn.LSTM, {"num_layers": 2, "proj_size": 2})]
)
def test_a_gated_network_is_rounded_as_in_a_loop_in_pytorch(kind, options, tmp_path):
    torch.manual_seed(0)
    words, cell = ["</s>", "a", "b"], kind(4, 3, **options).double()
    embedding = torch.nn.Embedding(3, 4).double()
    output = torch.nn.Linear(options.get("proj_size", 3), 3).double()
    network = lutlm.from_torch(words, embedding, cell, output, start="</s>")
    rnn.quantise(network, Grid(np.arange(-64, 65) / 16)).save(tmp_path / "model")
    state, total = None, 0
    for token, following in itertools.pairwise([0, 1, 2, 2, 1, 1, 0]):
        seen, state = cell(embedding(torch.tensor([token])), state)
        rounded = [(16 * part).round() / 16 for part in (seen, *(state if options else [state]))]
        total += output(rounded[0]).log_softmax(1)[0, following].item() / math.log(10)
        state = tuple(rounded[1:]) if options else rounded[1]
    assert lutlm.load(tmp_path / "model").score("a b b a a") == pytest.approx(total, abs=1e-12)
    assert abs(network.score("a b b a a") - total) > 1e-6


def test_a_float_baseline_is_quantised(tmp_path):
    baseline = lutlm.load(FIXTURES / "v1-baseline.lutlm")
    lines = (FIXTURES / "v1-corpus.txt").read_text().splitlines()[:40]
    fine = rnn.quantise(baseline, Grid(np.linspace(-1, 1, 20_001)))
    assert fine.score_batch(lines) == pytest.approx(baseline.score_batch(lines), abs=2e-3)
    rnn.quantise(baseline, rnn.learn_codebooks(baseline, 4, tokens=200)).save(tmp_path / "model")
    coarse = lutlm.load(tmp_path / "model")
    listed = automata.extract(coarse)
    assert 4 < listed.states <= 4 * len(coarse.vocabulary)  # it also knows the last token
    assert listed.score_batch(lines) == pytest.approx(coarse.score_batch(lines), abs=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n: rnn.quantise(n, CODES), "not a quantiser"),
        (lambda n: rnn.quantise(n, 16), "not a quantiser"),
        (lambda n: rnn.quantise(n, Codebook(CODES.T)), "take 7 units, but .* has 4"),
        (lambda n: rnn.quantise(n, [Codebook(CODES), Grid([0])]), "take 5 units or more"),
        (lambda n: rnn.quantise(n, [Grid([0]), Grid([1])]), "Several grids"),
        (lambda _: rnn.quantise(figure_2(), Grid([0])), "Only a network"),
        (lambda _: Grid(16), r"list of levels.*shape \(\)"),
        (lambda _: Codebook([[0, math.nan]]), "holds nan"),
        (lambda _: Codebook([[0], [0, 1]]), "no plain numbers"),
        (lambda n: rnn.learn_codebooks(n, 2, 5), "give 1 to 4"),
        (lambda n: rnn.learn_codebooks(n, 0), "codes is 0"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(OptionError, match=message):
        call(NETWORK)


def test_a_code_below_zero_may_not_meet_minus_infinity():
    with pytest.raises(NetworkError, match="codes of 0 or above"):
        rnn.quantise(rnn.encode(figure_2(), "minsky"), Grid([-1, 1]))
