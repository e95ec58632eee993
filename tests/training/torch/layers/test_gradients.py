"""The hand-written backward passes against autograd on the plain equations."""

import pytest
import torch

from lutlm.training.config.recipe import EncoderConfig, Recipe
from lutlm.training.torch.layers.cells import Recurrent
from lutlm.training.torch.layers.machines import Machines
from lutlm.training.torch.layers.softmax import TeacherTargets, within_class_loss


def assert_same_gradients(ours, plain, inputs):
    torch.testing.assert_close(ours, plain)
    gradients = [torch.autograd.grad(0.3 * result, inputs) for result in (ours, plain)]
    assert all(gradient.abs().max() > 0 for gradient in gradients[1])
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def rounded(codes):
    return codes + (codes.round() - codes).detach()


def to_nearest(levels, codes):
    """With a gradient of 1 both to the level and to its code. `codes` is (machine, code)."""
    nearest = (levels[..., None] - codes).abs().argmin(-1)
    return codes[torch.arange(len(codes)), nearest] + (levels - levels.detach())


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"gate_feedback": True},
        {"gate": False, "quantiser": "codebook", "codes": 16, "tables": "machine"},
        {"feedback": False, "quantiser": "codebook", "codes": 4},
    ],
)
def test_table_recurrence(keys):
    generator = torch.Generator().manual_seed(0)

    def normal(*shape):
        return torch.randn(*shape, generator=generator, dtype=torch.float64)

    encoder = Recipe.from_keys({"machines": 128, **keys}).network.encoder
    layer = Machines(encoder, 128, True, generator).double()
    for parameter in (layer.cell, *layer.quantiser.parameters()):
        parameter.data += 0.1 * normal(*parameter.shape)  # or round numbers make ties
    p = layer.cell.repeat_interleave(128 // encoder.banks, 1)
    codes = layer.quantiser.codes()[..., 0].repeat_interleave(128 // encoder.banks, 0)
    inputs, importance = normal(6, 3, 128).requires_grad_(), normal(6, 3, 128)
    continues = (normal(6, 3, 1) > -0.7).double()
    rest, state = (to_nearest(each, codes).detach() for each in (0 * p[0], normal(3, 128).tanh()))
    ours = layer(layer.sums(inputs), continues, state)

    plain, feedback = [], torch.zeros(len(layer.bias), 128, dtype=torch.float64)
    if encoder.feedback:
        feedback[: 128 * encoder.fed_sums] = layer.feedback.weights
    for features, kept in zip(inputs, continues, strict=True):
        state = kept * state + (1 - kept) * rest
        sums = features @ layer.projection.weights.T + layer.bias + state @ feedback.T
        value = rounded(7 * sums[:, :128].tanh()) / 7
        if encoder.gate:
            keep = torch.sigmoid(p[0] + p[1] * (rounded(3 * sums[:, 128:].sigmoid()) / 3 - 0.5))
        else:
            keep = torch.sigmoid(p[0] + p[1] * value + p[2] * value**2 + p[3] * state)
        state = to_nearest(value + keep * (state - value), codes)
        plain.append(state)
    totals = [(importance * each).sum() for each in (ours, torch.stack(plain))]
    assert_same_gradients(*totals, [inputs, *layer.parameters()])


@pytest.mark.parametrize(("cell", "peer"), [("elman", torch.nn.RNN), ("gru", torch.nn.GRU)])
def test_a_float_cell_is_pytorchs(cell, peer):
    generator = torch.Generator().manual_seed(0)
    layer = Recurrent(EncoderConfig("float", machines=1, cell=cell, units=5), 64, True, generator)
    layer.bias.data.normal_(generator=generator)
    theirs, inputs = peer(64, 5), torch.randn(7, 3, 64, generator=generator)
    weights = layer.projection, layer.feedback, layer.bias, 0 * layer.bias
    theirs.load_state_dict(dict(zip(theirs.state_dict(), weights, strict=True)))
    ours = layer(layer.sums(inputs), torch.ones(7, 3, 1), torch.zeros(3, 5))
    torch.testing.assert_close(ours, theirs(inputs)[0])


@pytest.mark.parametrize("weight", [0, 0.7])
def test_within_class_loss(weight):
    generator = torch.Generator().manual_seed(0)
    sizes = torch.tensor([3, 1, 4, 2])  # the third class has no token in this batch
    rows = torch.tensor([0, 0, 2, 3, 8, 9, 9])
    outputs, weights, bias = inputs = [
        torch.randn(*shape, generator=generator).requires_grad_()
        for shape in ((7, 5), (10, 5), (10,))
    ]
    word_class = torch.arange(4).repeat_interleave(sizes)
    logits = (outputs @ weights.T + bias).masked_fill(word_class[rows, None] != word_class, -1e9)
    rivals = word_class[rows, None] == word_class
    taught = torch.randn(7, 10, generator=generator).masked_fill(~rivals, -1e9).softmax(1)
    wanted = weight * taught + (1 - weight) * torch.nn.functional.one_hot(rows)
    plain = torch.nn.functional.cross_entropy(logits, wanted, reduction="sum")
    targets = TeacherTargets(weight, None, taught[rivals]) if weight else None
    ours = within_class_loss(outputs, weights, bias, rows, sizes, targets)
    assert_same_gradients(ours, plain, inputs)
