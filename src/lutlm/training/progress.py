"""Telling the user how training goes, on standard error."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 30


@dataclass(frozen=True)
class Status:
    progress: float  # 0 to 1
    epoch: int
    perplexity: float | None  # the latest on the validation text
    seconds_left: float

    def __str__(self) -> str:
        parts = [f"epoch {self.epoch}", f"{timedelta(seconds=round(self.seconds_left))} left"]
        if self.perplexity is not None:
            parts.insert(1, f"validation perplexity {self.perplexity:.2f}")
        return ", ".join(parts)


class Reporter:
    """Says nothing. `reporting` gives one that speaks."""

    def say(self, message: str) -> None:
        pass

    def update(self, status: Status) -> None:
        pass


class _Lines(Reporter):
    def __init__(self) -> None:
        self._last_time = time.monotonic()
        self._last_perplexity: float | None = None

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)
        self._last_time = time.monotonic()

    def update(self, status: Status) -> None:
        overdue = time.monotonic() - self._last_time > _SECONDS_BETWEEN_LINES
        if overdue or status.perplexity != self._last_perplexity:
            self.say(f"{status.progress:4.0%}  {status}")
            self._last_perplexity = status.perplexity


class _Bar(Reporter):
    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("preparing", total=1.0)

    def say(self, message: str) -> None:
        self._bar.console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def update(self, status: Status) -> None:
        self._bar.update(self._task, completed=status.progress, description=str(status))


@contextlib.contextmanager
def reporting(speaks: bool) -> Iterator[Reporter]:
    """A progress bar on a terminal, and plain lines anywhere else."""
    # Here, so that scoring does not wait for them to load.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    if not speaks:
        yield Reporter()
    elif not console.is_interactive:
        yield _Lines()
    else:
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}")
        with Progress(
            *columns, console=console, refresh_per_second=2, redirect_stdout=False
        ) as bar:
            yield _Bar(bar)
