"""Short runs of the default model, and stopping one part of the way."""

import signal

import pytest

import lutlm
from lutlm.training.native.learner import Learner
from tests.builders.ngrams import zipf_lines

LINES = zipf_lines(700)


def train(lines=LINES, **options):
    return lutlm.train(lines, **{"progress": False, "threads": 1} | options)


def stop(path, monkeypatch, at_step, how=lambda: signal.raise_signal(signal.SIGINT), **options):
    learn = Learner.learn

    def learn_until_stopped(self, ids, seed, *paces):
        if seed[1:] == [7, at_step]:
            how()
        return learn(self, ids, seed, *paces)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Learner, "learn", learn_until_stopped)
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            train(checkpoint=path, **options)
        finally:
            signal.signal(signal.SIGINT, handler)
