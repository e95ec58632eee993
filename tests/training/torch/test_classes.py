import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from lutlm.training.torch.classes import _Exchange, find_classes


def objective(ids, word_class, row_cost):
    def total(items):
        return sum(count * math.log(count) for count in Counter(items).values())

    classes, sizes = word_class[ids], np.bincount(word_class)
    return total(pairwise(classes)) - 2 * total(classes) - row_cost * sizes[classes].sum()


@pytest.mark.parametrize("row_cost", [0, 0.05])
def test_each_move_is_the_best_by_brute_force(row_cost):
    ids = (np.random.default_rng(0).random(400) ** 2 * 15).astype(np.int32)
    exchange = _Exchange(ids, 15, 4, row_cost)
    for word in range(15):
        choices = [np.where(np.arange(15) == word, home, exchange.word_class) for home in range(4)]
        best = max(objective(ids, choice, row_cost) for choice in choices)
        exchange.move(word)
        assert objective(ids, exchange.word_class, row_cost) == pytest.approx(best)


def test_parts_of_speech_are_found():
    ids = (np.arange(3000) % 3 + 3 * np.random.default_rng(0).integers(8, size=3000)).astype(
        np.int32
    )
    found = find_classes(ids, 24, 3, row_cost=0).reshape(8, 3)
    assert (found == found[0]).all()
    assert sorted(found[0]) == [0, 1, 2]
