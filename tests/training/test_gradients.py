"""The hand-written backward passes against autograd on the plain equations."""

import pytest
import torch

from lutlm.training.machines import Machines
from lutlm.training.softmax import within_class_loss


def assert_same_gradients(ours, plain, inputs):
    torch.testing.assert_close(ours, plain)
    gradients = [torch.autograd.grad(0.3 * result, inputs) for result in (ours, plain)]
    assert all(gradient.abs().max() > 0 for gradient in gradients[1])
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def rounded(codes):
    return codes + (codes.round() - codes).detach()


@pytest.mark.parametrize("gate_feedback", [False, True])
def test_table_recurrence(gate_feedback):
    generator = torch.Generator().manual_seed(0)

    def normal(*shape):
        return torch.randn(*shape, generator=generator, dtype=torch.float64)

    layer = Machines(128, gate_feedback, generator).double()
    layer.cell.data += 0.3 * normal(2, 2)  # or a keep of exactly one half makes ties
    inputs, importance = normal(6, 3, 128).requires_grad_(), normal(6, 3, 128)
    continues = (normal(6, 3, 1) > -0.7).double()
    state = (normal(3, 128).tanh() * 7).round() / 7
    ours = layer(layer.sums(inputs), continues, state)

    plain, (p0, p1) = [], layer.cell.repeat_interleave(64, 1)
    feedback = torch.nn.functional.pad(layer.feedback, (0, 0, 0, 256 - len(layer.feedback)))
    for features, kept in zip(inputs, continues, strict=True):
        sums = features @ layer.projection.T + layer.bias + (state * kept) @ feedback.T
        value = rounded(7 * sums[:, :128].tanh()) / 7
        keep = torch.sigmoid(p0 + p1 * (rounded(3 * sums[:, 128:].sigmoid()) / 3 - 0.5))
        state = rounded(7 * (value + keep * (state * kept - value))) / 7
        plain.append(state)
    totals = [(importance * each).sum() for each in (ours, torch.stack(plain))]
    assert_same_gradients(*totals, [inputs, *layer.parameters()])


def test_within_class_loss():
    generator = torch.Generator().manual_seed(0)
    sizes = torch.tensor([3, 1, 4, 2])  # the third class has no token in this batch
    rows = torch.tensor([0, 0, 2, 3, 8, 9, 9])
    outputs, weights, bias = inputs = [
        torch.randn(*shape, generator=generator).requires_grad_()
        for shape in ((7, 5), (10, 5), (10,))
    ]
    word_class = torch.arange(4).repeat_interleave(sizes)
    logits = (outputs @ weights.T + bias).masked_fill(word_class[rows, None] != word_class, -1e9)
    plain = torch.nn.functional.cross_entropy(logits, rows, reduction="sum")
    assert_same_gradients(within_class_loss(outputs, weights, bias, rows, sizes), plain, inputs)
