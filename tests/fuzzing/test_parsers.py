import pytest

from tests.fuzzing.targets import TARGETS, is_accepted

pytestmark = pytest.mark.slow

TRIALS = 300


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_is_refused_in_words_or_works(target, tmp_path):
    accepted = sum(is_accepted(target, seed, tmp_path) for seed in range(TRIALS))
    assert accepted > TRIALS / 20  # or the damage is too heavy to reach past the first checks
