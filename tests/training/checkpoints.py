"""For the tests of both trainers, so it imports no PyTorch."""

from lutlm.training import keeper


def checkpoint_at_every_step(monkeypatch):
    monkeypatch.setattr(keeper, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(keeper, "_CHECKPOINT_SHARE", float("inf"))
