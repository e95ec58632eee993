import itertools

import pytest

from lutlm.training.schedule import advance, density_at


def run(shares_of_time, steps=10):
    progress = [0.0]
    for step, fraction in zip(
        range(steps), itertools.chain(shares_of_time, [0] * steps), strict=False
    ):
        progress.append(advance(progress[-1], steps - step, fraction))
    return progress


def test_with_time_to_spare_steps_set_the_pace():
    assert run([0.01] * 10) == pytest.approx([step / 10 for step in range(11)])


def test_lifting_a_time_limit_spreads_the_rest_over_the_steps_left():
    progress = run([0.5, 0.2])
    assert progress == pytest.approx([0, 0.5, *(0.6 + 0.05 * step for step in range(9))])
    assert progress[-1] == 1


def test_density_falls_from_one_to_its_target_by_half_way():
    densities = [density_at(step / 20, 0.25) for step in range(21)]
    assert densities == sorted(densities, reverse=True)
    assert (densities[0], densities[10], densities[20]) == (1, 0.25, 0.25)
