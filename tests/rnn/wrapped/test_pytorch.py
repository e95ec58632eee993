import math

import numpy as np
import pytest

import lutlm
from lutlm import automata
from tests.requirements import peer

torch = peer("torch")
nn = torch.nn
WORDS = ["<pad>", "<s>", "</s>", "a", "b"]
LINES = ["a b b a", "", "b", "a a a a a b", "b a"]


def parts(make=lambda: nn.LSTM(3, 4), outputs=4, inputs=5, rows=5):
    torch.manual_seed(0)
    return nn.Embedding(inputs, 3), make(), nn.Linear(outputs, rows)


@torch.no_grad()
def by_torch(embedding, rnn, output, inputs, targets, kept, initial=None):
    hidden = rnn.eval()(embedding(torch.tensor(inputs)), initial)[0]
    logs = output(hidden)[:, kept].log_softmax(1)
    return float(logs[range(len(targets)), list(map(kept.index, targets))].sum()) / math.log(10)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("start", ["<s>", "</s>"])
@pytest.mark.parametrize(
    ("make", "outputs"),
    [
        (lambda: nn.RNN(3, 4), 4),
        (lambda: nn.RNN(3, 4, 2, nonlinearity="relu", bias=False), 4),
        (lambda: nn.GRU(3, 4, 3, dropout=0.5), 4),
        (lambda: nn.LSTM(3, 4, 2, batch_first=True, dropout=0.5), 4),
        (lambda: nn.LSTM(3, 4, 2, proj_size=2), 2),
    ],
)
def test_it_scores_as_pytorch_does(make, outputs, start):
    network = parts(make, outputs)
    model = lutlm.from_torch(WORDS, *network, start=start)
    assert network[1].training and model.vocabulary == ("</s>", "a", "b")
    ids = [list(map(WORDS.index, line.split())) for line in LINES]
    expected = [by_torch(*network, [WORDS.index(start), *x], [*x, 2], [2, 3, 4]) for x in ids]
    nn.init.zeros_(network[2].weight)  # it has its own copy
    assert model.score_batch([*LINES, "a c b"]) == pytest.approx([*expected, -math.inf], abs=1e-5)
    assert model._score_from(model.start(), np.array([1, 2, 2, 1, 0]))[0] == pytest.approx(
        expected[0], abs=1e-5
    )


def test_each_sentence_within_a_line_is_scored_afresh_as_by_step():
    model, state, expected = lutlm.from_torch(WORDS, *parts()), None, []
    for token in ["a", "c", "a", "</s>", "b", "</s>"]:
        log10_prob, state = model.step(state or model.start(), token)
        expected.append(log10_prob)
    ids, stops = model._vocabulary.encode(["a c a </s> b"])
    assert model._score_ids(ids, stops, per_token=True) == pytest.approx(expected)
    assert expected[1] == -math.inf < expected[4]


def test_a_start_row_that_only_the_embedding_has_and_an_initial_state():
    network = parts(lambda: nn.LSTM(3, 4, 2), inputs=4, rows=3)
    initial = torch.randn(2, 4), torch.randn(2, 4)
    expected = by_torch(*network, [3, 1, 0], [1, 0, 2], [0, 1, 2], initial)
    for words, start in ({"b": 1, "a": 0, ".": 2}, 3), (["a", "b", ".", "BOS"], "BOS"):
        model = lutlm.from_torch(words, *network, start=start, end=".", initial=initial)
        assert model.score("b a") == pytest.approx(expected, abs=1e-5)
    model = lutlm.from_torch(["a", "b", "</s>"], *network, input_words=["b", "<s>", "x", "a"])
    assert model.score("b a") == pytest.approx(
        by_torch(*network, [1, 0, 3], [1, 0, 2], [0, 1, 2]), abs=1e-5
    )


@torch.no_grad()
def test_a_cell_with_one_hot_inputs_and_no_start_token():
    _, cell, output = parts(lambda: nn.GRUCell(2, 4), rows=3)
    model = lutlm.from_torch(["a", "b", "</s>"], None, cell, output, start=None, unit="char")
    first, second = output(torch.zeros(4)), output(cell(torch.tensor([0.0, 1.0])))
    assert 10 ** model.score("b") == pytest.approx(
        float(first.softmax(0)[1] * second.softmax(0)[2])
    )


def test_strings_drawn_side_by_side_have_their_probabilities():
    model = lutlm.from_torch(WORDS, *parts(lambda: nn.RNN(3, 4)))
    ids = model._sample_ids(30_000, np.random.default_rng(0))
    strings = "".join(np.array(list(".ab"))[ids]).split(".")
    assert strings.pop() == "" and 30_000 <= len(ids) < 31_000
    for string in "", "a", "b", "ab", "ba":
        expected = len(strings) * 10 ** model.score(" ".join(string))
        assert abs(strings.count(string) - expected) < 4 * math.sqrt(expected)


def test_its_divergence_is_the_sum_over_strings_and_it_is_proven_tight():
    model = lutlm.from_torch(WORDS, *parts())
    truth = automata.Automaton([(0, "a", 0, 0.5)], {0: 0.5})
    lines, p = ["a " * n for n in range(50)], 0.5 ** np.arange(1, 51)
    expected = p @ (np.log(p) - model.score_batch(lines) * math.log(10))
    found = lutlm.divergence(truth, model)
    assert abs(found.nats - expected) <= 4 * found.standard_error + 1e-9 < 0.1 * expected
    properties = automata.check(model, budget=1)
    assert properties.tight and properties.trim and properties.expected_length_at_most > 1


@pytest.mark.parametrize(
    ("words", "network", "options", "message"),
    [
        (WORDS, parts(lambda: nn.GRU(3, 2, bidirectional=True)), {}, "bidirectional"),
        (WORDS, parts(nn.Identity), {}, "is a Identity.*from_functions"),
        (WORDS, parts(outputs=6), {}, "gives 4 values, but the output layer takes 6"),
        (WORDS[1:], parts(), {}, "4 words, and the output layer has 5"),
        (WORDS, parts(inputs=4), {}, "inputs is for 'b'"),
        (WORDS[2:], parts(rows=3), {}, "start='</s>'.*start=None"),
        (WORDS, parts(), {"end": "<eos>"}, "lack '<eos>'"),
        (WORDS, parts(), {"initial": torch.zeros(4)}, r"\(1, 4\) and \(1, 4\)"),
        ([*WORDS[:4], "a"], parts(), {}, "repeat a token"),
    ],
)
def test_what_does_not_fit_is_refused(words, network, options, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        lutlm.from_torch(words, *network, **options)
