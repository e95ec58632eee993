"""What surrounds a CUDA graph, with a stand-in that likewise sees only the recorded tensors."""

import pickle

import pytest

from lutlm.training.torch.layers import recurrence, replay
from tests.training.torch.stopping import train

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("config", [{}, {"layers": 2}])
def test_replayed_loops_train_the_same_model(monkeypatch, config):
    wanted, recordings = train(epochs=2, config=config), []

    def record(work):
        outputs = work()
        recordings.append(outputs)
        return lambda: [old.copy_(new) for old, new in zip(outputs, work(), strict=True)], outputs

    monkeypatch.setattr(replay, "_can_record", lambda _: True)
    monkeypatch.setattr(replay, "_record", record)
    for loop in recurrence._run_forward, recurrence._run_backward:
        monkeypatch.setattr(loop, "_recordings", {})
    assert pickle.dumps(train(epochs=2, config=config)) == pickle.dumps(wanted)
    assert 2 <= len(recordings) <= 6
