"""The ways that a GPU takes, run on the CPU."""

import pickle

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from lutlm.training.torch import device
from lutlm.training.torch.layers.softmax import TeacherTargets, within_class_loss
from lutlm.training.torch.layers.step import Step
from tests.builders.ngrams import zipf_lines
from tests.training.torch.stopping import stop, train


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    return lambda: monkeypatch.setattr(device, "is_launch_bound", lambda _: True)


class Operations(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += 1
        return operation(*args, **kwargs or {})


def loss_and_gradients(sizes, tokens, weight=0.0, columns=7, spread=1.0):
    generator, sizes = torch.Generator().manual_seed(tokens), torch.tensor(sizes)
    words = int(sizes.sum())
    rows = (words * torch.rand(tokens, generator=generator) ** 3).long().sort().values
    inputs = [
        (spread * torch.randn(*shape, generator=generator, dtype=torch.float64)).requires_grad_()
        for shape in ((tokens, 5), (words, columns), (words,))
    ]
    word_class = torch.arange(len(sizes)).repeat_interleave(sizes)
    rivals = word_class[rows, None] == word_class
    taught = torch.rand(rivals.shape, generator=generator, dtype=torch.float64) * rivals
    targets = (
        TeacherTargets(weight, None, (taught / taught.sum(1, True))[rivals]) if weight else None
    )
    loss = within_class_loss(*inputs, rows, sizes, targets)
    return loss, *torch.autograd.grad(0.3 * loss, inputs)


@pytest.mark.parametrize(("weight", "columns", "spread"), [(0, 5, 1), (0.7, 7, 1), (0.7, 5, 40)])
@pytest.mark.parametrize("tokens", [0, 1, 64, 700])
def test_tiles_give_the_loss_and_gradients_of_the_loop(
    as_on_a_gpu, tokens, weight, columns, spread
):
    sizes = np.random.default_rng(tokens).permutation([1, 1, 2, 0, 63, 64, 65, 128, 200, 9])
    wanted = loss_and_gradients(sizes, tokens, weight, columns, spread)
    as_on_a_gpu()
    torch.testing.assert_close(loss_and_gradients(sizes, tokens, weight, columns, spread), wanted)


def test_more_classes_take_no_more_operations(as_on_a_gpu):
    as_on_a_gpu()
    with Operations() as few:
        loss_and_gradients([5] * 10, 300)
    with Operations() as many:
        loss_and_gradients([5] * 100, 300)
    assert few.count == many.count


def test_masks_are_drawn_on_the_device_and_follow_from_the_step(as_on_a_gpu, monkeypatch):
    as_on_a_gpu()
    monkeypatch.delattr(torch, "from_numpy")
    like, step = torch.empty(100, 100), Step(1, 2, 0.5)
    first, second = (step.dropout_mask(like, 0.25) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert float(first.mean()) == pytest.approx(1, abs=0.02)
    assert torch.equal(first, Step(1, 2, 0.5).dropout_mask(like, 0.25))
    steps = Step(2, 2, 0.5), Step(1, 3, 0.5), Step(1, 2, 0.5, rank=1)
    others = second, *(each.dropout_mask(like, 0.25) for each in steps)
    assert not any(torch.equal(first, other) for other in others)


def test_a_resumed_run_repeats_an_unbroken_one(as_on_a_gpu, tmp_path, monkeypatch):
    as_on_a_gpu()
    config = {"classes": 16, "validations": 1}
    options = {"lines": zipf_lines(200, words=300), "epochs": 1, "config": config}
    stop(tmp_path / "run", monkeypatch, 3, **options)
    resumed = train(checkpoint=tmp_path / "run", resume=True, **options)
    assert pickle.dumps(resumed) == pickle.dumps(train(**options))
