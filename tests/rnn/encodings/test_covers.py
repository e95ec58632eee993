import itertools
import math

import numpy as np
import pytest

from lutlm.rnn.encodings import covers


def random_matrices(seed, shape):
    random = np.random.default_rng(seed)
    ones = random.random((12, *shape)) < random.random((12, 1, 1)) ** 3
    ones[0, :, 0] = ones[1, 0] = True
    return ones, covers.Cells(*np.nonzero(ones), len(ones), shape)


def firings(detectors, count, activation):
    sums = detectors.by_row.toarray()[:, :, None] + detectors.by_column.toarray()[:, None]
    sums += detectors.bias[:, None, None]
    fired = sums.clip(min=0) if activation == "relu" else sums > 0
    return np.tensordot(detectors.signed_sums(count).toarray(), fired, 1)


@pytest.mark.parametrize("activation", ["heaviside", "relu"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 20), (25, 4), (30, 30)])
@pytest.mark.parametrize("seed", range(4))
def test_detectors_add_up_to_each_matrix_within_the_bound(seed, shape, activation):
    ones, cells = random_matrices(seed, shape)
    lines, layers = covers.fewest_lines(cells), covers.lines_and_layers(cells, activation)
    for detectors in covers.row_lines(cells), covers.column_lines(cells), lines, layers:
        assert np.array_equal(firings(detectors, len(ones), activation), ones)
    for number, matrix in enumerate(ones):
        bound = math.sqrt((12 if activation == "relu" else 8) * matrix.sum())
        assert (layers.matrix == number).sum() <= min(bound, (lines.matrix == number).sum())


@pytest.mark.parametrize("seed", range(4))
def test_no_cover_has_fewer_lines(seed):
    ones, cells = random_matrices(seed, (6, 7))
    choices = [np.array(rows) for rows in itertools.product([False, True], repeat=6)]
    fewest = [min(rows.sum() + m[~rows].any(axis=0).sum() for rows in choices) for m in ones]
    assert np.bincount(covers.fewest_lines(cells).matrix, minlength=12).tolist() == fewest
