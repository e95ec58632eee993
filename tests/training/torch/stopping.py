"""Short runs, and stopping one part of the way."""

import signal

import pytest

import lutlm
from lutlm.training.torch.trainer import Trainer
from tests.builders.assemblies import echo_lines

LINES = echo_lines(400)


def train(lines=LINES, **options):
    return lutlm.train(
        lines, **{"preset": "feedback-128", "epochs": 5, "progress": False} | options
    )


def stop(path, monkeypatch, at_step, how=lambda: signal.raise_signal(signal.SIGINT), **options):
    learn = Trainer.learn

    def learn_until_stopped(self, inputs, targets, step, progress):
        if step == at_step:
            how()
        return learn(self, inputs, targets, step, progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "learn", learn_until_stopped)
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            train(checkpoint=path, **options)
        finally:
            signal.signal(signal.SIGINT, handler)
