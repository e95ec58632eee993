import torch

from lutlm.training.pruning import block_mask, density_at


def test_each_row_of_blocks_keeps_its_own_strongest():
    matrix = torch.ones(32, 16)
    matrix[3, 5], matrix[20, 14] = -9, 2
    wanted = torch.zeros(32, 16)
    wanted[:16, 4:8] = wanted[16:, 12:] = 1
    assert torch.equal(block_mask(matrix, 0.25), wanted)


def test_density_falls_from_one_to_its_target_by_half_way():
    densities = [density_at(step / 20, 0.25) for step in range(21)]
    assert densities == sorted(densities, reverse=True)
    assert (densities[0], densities[10], densities[20]) == (1, 0.25, 0.25)
