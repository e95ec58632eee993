import pytest
import torch

from lutlm.training.torch.layers.sparsifiers import PrunedMatrix
from lutlm.training.torch.layers.step import Step

SETTLED = Step(0, 0, 0.9)


def kept_by_projection(weights, density, **options):
    matrix = PrunedMatrix(weights, "projection", density, **options)
    matrix.prune(SETTLED)
    return matrix() != 0


def test_each_row_of_blocks_keeps_its_own_strongest():
    weights, wanted = torch.ones(32, 16), torch.zeros(32, 16, dtype=torch.bool)
    weights[3, 5], weights[20, 14] = -9, 2
    wanted[:16, 4:8] = wanted[16:, 12:] = True
    assert torch.equal(kept_by_projection(weights, 0.25, by_block=True), wanted)


def test_tied_rows_keep_the_wire_that_is_strongest_for_both():
    weights = torch.tensor([[3.0, -2.5, 0.1], [0.1, 2.5, 3.0]])
    assert kept_by_projection(weights.clone(), 1 / 3, by_block=False).nonzero().tolist() == [
        [0, 0],
        [1, 2],
    ]
    assert kept_by_projection(weights, 1 / 3, by_block=False, tied=2).nonzero().tolist() == [
        [0, 1],
        [1, 1],
    ]


@pytest.mark.slow
@pytest.mark.parametrize("by_block", [False, True])
@pytest.mark.parametrize("sparsifier", ["projection", "l0"])
def test_the_wires_of_a_sparse_regression_are_found(sparsifier, by_block):
    generator = torch.Generator().manual_seed(0)
    true = torch.zeros(32, 16)
    true[:16, 8:12], true[16:, :4] = 1, -1
    first = 0.1 * torch.randn(32, 16, generator=generator)
    matrix = PrunedMatrix(first, sparsifier, 0.25, by_block)
    optimiser = torch.optim.Adam(matrix.parameters(), 0.02)
    for number in range(300):
        step, inputs = Step(0, number, number / 300), torch.randn(64, 16, generator=generator)
        optimiser.zero_grad()
        loss = (inputs @ (matrix(step) - true).T).square().mean()
        (0.01 * loss + matrix.sparsifier.penalty(step)).backward()
        optimiser.step()
        matrix.prune(step)
        if sparsifier == "l0" and number == 149:  # the penalty has done it, before any cut
            assert (matrix() != 0).sum() < 1.2 * (true != 0).sum()
    assert torch.equal(matrix() != 0, true != 0)
    torch.testing.assert_close(matrix(), true, atol=0.05, rtol=0)
