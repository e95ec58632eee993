"""For the tests of both trainers, so it imports no PyTorch."""

from lutlm.training import checkpointing


def checkpoint_at_every_step(monkeypatch):
    monkeypatch.setattr(checkpointing, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(checkpointing, "_CHECKPOINT_TIME_FRACTION", float("inf"))
