import pytest
import torch

from lutlm.training.config.recipe import QuantisationConfig
from lutlm.training.torch.layers.quantisers import QUANTISERS
from lutlm.training.torch.layers.step import Step


def make(kind, codes, banks=1, width=1, **keys):
    generator = torch.Generator().manual_seed(0)
    return QUANTISERS[kind](QuantisationConfig(codes=codes, **keys), banks, width, generator)


def test_a_uniform_grid():
    rounded = make("uniform", 5)(torch.tensor([[[-3.0], [-0.7], [0.2], [0.3], [0.9]]]))
    assert rounded.flatten().tolist() == [-1, -0.5, 0, 0.5, 1]
    assert make("uniform", 9, width=2)(torch.tensor([[[0.4, -0.6]]])).tolist() == [[[0, -1]]]


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("kind", QUANTISERS)
def test_each_point_goes_to_its_banks_nearest_code(kind, width):
    generator, quantiser = torch.Generator().manual_seed(1), make(kind, 16, 5, width)
    for parameter in quantiser.parameters():
        parameter.data += torch.randn(parameter.shape, generator=generator)
    points = torch.randn(5, 200, width, generator=generator)
    least = torch.cdist(points, quantiser.codes()).amin(2)
    torch.testing.assert_close((quantiser(points) - points).norm(dim=2), least, atol=1e-3, rtol=0)
    # Where codes repeat, as a machine with few levels has them, one stands for them all.
    for numbers, levels in zip(quantiser.nearest(points), quantiser(points), strict=True):
        assert len(numbers.unique()) == len(levels.unique(dim=0))


def test_a_codebook_passes_the_gradient_to_the_point_and_to_its_code():
    quantiser, points = make("codebook", 3), torch.tensor([[[0.9], [0.8], [0.1]]])
    quantiser(points.requires_grad_()).sum().backward()
    assert points.grad.flatten().tolist() == [1, 1, 1]
    (scale,) = torch.autograd.grad(quantiser.codes().sum(), quantiser.points)
    assert (quantiser.points.grad / scale).flatten().tolist() == [0, 1, 2]


def test_mixed_precision_gives_its_bits_to_the_machine_that_needs_them():
    quantiser = make("mixed", 16, banks=2, bit_cost=0.05)
    points = torch.linspace(-0.5, 0.5, 500).view(1, -1, 1).repeat(2, 1, 1)
    optimiser = torch.optim.Adam(quantiser.parameters(), 0.05)
    for number in range(200):
        step = Step(0, number, 0.1)
        errors = (quantiser(points, step) - points).square().mean((1, 2))
        optimiser.zero_grad()
        (errors @ torch.tensor([3.45, 0.01]) + quantiser.penalty(step)).backward()
        optimiser.step()
    # The loss c δ²/3 + (0.05 / 2) log2(1/δ) is least at δ² = 0.0541 / c: 1/8, and over 1.
    assert [len(codes.unique()) for codes in quantiser.codes()] == [9, 2]
    assert torch.equal(quantiser(points, Step(0, 0, 0.6)), quantiser(points))
