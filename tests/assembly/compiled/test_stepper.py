import math

import numpy as np
import pytest

from lutlm.assembly.compiled.program import Program
from lutlm.assembly.compiled.stages import OutputTree, Quantiser, RowLookup, Table
from lutlm.assembly.language_model import AssemblyModel
from lutlm.text.tokenizing.tokenizers import WordTokenizer
from lutlm.text.vocabulary import Vocabulary


def parity_model():
    """Each machine flips on "a". With an odd count so far, `</s>` is four times as likely."""
    flips = RowLookup(
        "row",
        embedding=np.array([[0], [0], [16]], np.int8),
        token_multipliers=np.ones(3, np.int16),
        projection=np.ones((64, 1), np.int8),
        multipliers=np.ones(64, np.int16),
        shift=0,
        bias=np.zeros(64, np.int16),
    )
    _, state, value = np.indices((4, 16, 16))
    transitions = (17 * ((state + value) % 2)).astype(np.uint8)[None]
    table = Table("parity", "flip", "flip", 64, transitions, np.arange(16, dtype=np.int8)[None], 0)
    no_branches = np.zeros(0, np.int32), np.zeros((0, 64), np.int8), *np.zeros((2, 0), np.float32)
    weights = np.repeat(np.array([[1], [0], [0]], np.int8), 64, 1)
    scales, biases = np.full(3, 2 / 64, np.float32), np.array([0, 0, 1], np.float32)
    tree = OutputTree(
        "tree", "parity", *no_branches, np.zeros(3, np.int32), weights, scales, biases
    )
    assembly = Program((flips, Quantiser("flip", "row", np.zeros(1, np.int8)), table), tree)
    return AssemblyModel(assembly, Vocabulary(WordTokenizer(), ("</s>", "<unk>", "a")))


def test_a_model_worked_by_hand(kernel):
    model = parity_model()
    odd = model.state_after("a")
    assert model.distribution(model.start()) == pytest.approx([1 / 4, 1 / 4, 2 / 4])
    assert model.distribution(odd) == pytest.approx([4 / 7, 1 / 7, 2 / 7])
    assert model.state_after("a b a a") == odd != model.start() == model.state_after("a a")
    assert model.score("a b a") == pytest.approx(math.log10(2 / 4 * 1 / 7 * 2 / 7 * 1 / 4))
