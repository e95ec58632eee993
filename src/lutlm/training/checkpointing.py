"""When a run's checkpoint is written."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from pathlib import Path

from lutlm.errors import LutlmWarning, OutputError
from lutlm.training.checkpoint import Checkpoint

_SECONDS_BETWEEN_CHECKPOINTS = 30
_CHECKPOINT_TIME_FRACTION = 0.03  # at most; a large network's take seconds to write


class CheckpointWriter:
    """A timed checkpoint is held back until one more batch has shown its weights to be good."""

    def __init__(
        self, path: Path | None, saved: Checkpoint | None, snapshot: Callable[[], Checkpoint]
    ) -> None:
        self.path = path
        self.progress = saved.position.progress if saved else None  # of the one in the file
        self._snapshot = snapshot
        self._held: Checkpoint | None = None
        self._due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

    def write_now(self) -> None:
        if self.path is not None:
            self._write(self._snapshot(), self.path)

    @property
    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() >= self._due

    def before_step(self, is_due: bool) -> None:
        self._held = self._snapshot() if is_due and self.path is not None else None

    def after_good_step(self) -> None:
        if self._held is not None and self.path is not None:
            self._write(self._held, self.path)

    def _write(self, checkpoint: Checkpoint, path: Path) -> None:
        started = time.monotonic()
        try:
            checkpoint.save(path)
            self.progress = checkpoint.position.progress
        except OutputError as error:
            warnings.warn(f"{error} Training goes on without it.", LutlmWarning, stacklevel=2)
        now = time.monotonic()
        self._due = now + max(
            _SECONDS_BETWEEN_CHECKPOINTS, (now - started) / _CHECKPOINT_TIME_FRACTION
        )
