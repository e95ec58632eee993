"""What every training run does, whichever model it trains: steps, validation and checkpoints."""

from __future__ import annotations

import copy
import dataclasses
import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from lutlm.core.model import LanguageModel
from lutlm.core.trained_model import CURVE
from lutlm.errors import LutlmWarning, TrainingError
from lutlm.text.id_arrays import Ids
from lutlm.training.checkpoint import Arrays, Checkpoint, Position
from lutlm.training.checkpointing import CheckpointWriter
from lutlm.training.config.options import Options
from lutlm.training.config.recipe import LearningConfig, Recipe
from lutlm.training.config.tree_recipe import TreeRecipe
from lutlm.training.data.corpus import TrainingData
from lutlm.training.divergence import Divergence
from lutlm.training.group import Group
from lutlm.training.interrupts import deferred_interrupts
from lutlm.training.pretrained import Pretrained
from lutlm.training.progress import Reporter, Status
from lutlm.training.schedule import TimeLimit, advance

_Batch = TypeVar("_Batch")
_Recipe = TypeVar("_Recipe", Recipe, TreeRecipe)

# Fractions of a time limit.
PREPARING_FRACTION = 0.15
_VALIDATION_FRACTION = 0.1
_FEWEST_STEPS = 20


@dataclass(frozen=True)
class Job:
    data: TrainingData
    options: Options
    pretrained: Pretrained
    group: Group
    limit: TimeLimit
    threads: int | None
    reporter: Reporter
    checkpoint_path: Path | None
    saved: Checkpoint | None


class Run(ABC, Generic[_Recipe, _Batch]):
    """A step learns from one batch, and `round_steps` has their number in each round."""

    def __init__(self, job: Job, recipe: _Recipe, round_steps: list[int]) -> None:
        self._recipe: _Recipe = recipe
        self._learning: LearningConfig = recipe.learning
        self._data, self._options, self._pretrained = job.data, job.options, job.pretrained
        self._group, self._limit, self._reporter = job.group, job.limit, job.reporter
        self._writer = CheckpointWriter(job.checkpoint_path, job.saved, self._checkpoint)
        self._position = job.saved.position if job.saved else Position()
        self._divergence = Divergence(len(job.data.vocabulary.tokens))
        self._round_steps, self._epoch_steps = round_steps, sum(round_steps)
        self._total_steps = self._epoch_steps * self._learning.epochs
        self._validation_seconds = 0.0

    @abstractmethod
    def _describe(self) -> tuple[str, str]:
        """What is trained, and on what."""

    @abstractmethod
    def _batches_of(self, ids: Ids, steps: int, first_step: int) -> Iterator[_Batch]:
        """A round's batches, from one of them on."""

    @abstractmethod
    def _learn(self, batch: _Batch) -> float:
        """The loss for each token, in nats."""

    @abstractmethod
    def _after_step(self, progress_before: float) -> None: ...

    @abstractmethod
    def _synchronise(self) -> None:
        """Afterwards the leader has what every process has learnt."""

    @abstractmethod
    def _finishing_steps(self) -> float:
        """What finishing will cost, as a number of steps."""

    @abstractmethod
    def _validation_perplexity(self, valid: Ids) -> float: ...

    @abstractmethod
    def _keep_as_best(self) -> None: ...

    @abstractmethod
    def _state(self) -> Arrays:
        """A copy of all that a resumed run needs."""

    @abstractmethod
    def _finish(self, record: dict[str, Any]) -> LanguageModel: ...

    def train(self) -> LanguageModel:
        self._announce()
        if self._writer.progress is None:
            self._writer.write_now()
        while self._position.progress < 1:  # again only if a host's signal handler returns
            with deferred_interrupts() as interrupts:
                self._take_steps(interrupts)
                if not self._divergence.is_suspected:
                    self._writer.write_now()
                if interrupts:
                    self._announce_stop()
        return self._finish(self._record())

    def _batches(self) -> Iterator[_Batch]:
        first_epoch, first_step = divmod(self._position.step, self._epoch_steps)
        first_round = 0
        while first_step >= self._round_steps[first_round]:
            first_step, first_round = first_step - self._round_steps[first_round], first_round + 1
        for epoch in range(first_epoch, self._learning.epochs):
            rounds = self._data.rounds(self._options.seed, epoch, first_round)
            for ids, steps in zip(rounds, self._round_steps[first_round:], strict=True):
                yield from self._batches_of(ids, steps, first_step)
                first_step = first_round = 0

    def _take_steps(self, interrupts: list[int]) -> None:
        position = self._position
        began, began_at = time.monotonic(), position.progress
        last_step, validations = began, self._learning.validations
        is_due = self._group.leader_says(self._writer.is_due)
        for steps, batch in enumerate(self._batches(), 1):
            if is_due:
                self._synchronise()
            self._writer.before_step(is_due)
            self._divergence.note(self._learn(batch))
            if self._divergence.is_certain:
                raise self._diverged()
            if not self._divergence.is_suspected:
                self._writer.after_good_step()
            now = time.monotonic()
            before = position.progress
            is_due = self._advance(now - last_step, seconds_per_step=(now - began) / steps)
            last_step = now
            self._after_step(before)
            if int(position.progress * validations) > int(before * validations):
                self._validate()
            seconds_in_all = (now - began) / max(position.progress - began_at, 1e-9)
            self._reporter.update(
                self._status(seconds_left=seconds_in_all * (1 - position.progress))
            )
            if interrupts or position.progress == 1:
                return

    def _advance(self, seconds: float, seconds_per_step: float) -> bool:
        """By the leader's clock, which also says whether a checkpoint is due."""
        position, leads = self._position, self._group.leads
        fraction = self._limit.fraction_taken(seconds, self._finishing_steps() * seconds_per_step)
        fraction, is_due = self._group.total(fraction * leads, self._writer.is_due * leads)
        position.progress = advance(position.progress, self._total_steps - position.step, fraction)
        position.step += 1
        return bool(is_due)

    def _validate(self) -> None:
        position, valid = self._position, self._data.valid
        allowed = _VALIDATION_FRACTION * self._limit.seconds * position.progress
        too_costly = self._group.leader_says(self._validation_seconds > allowed)
        can_wait = too_costly or self._divergence.is_suspected
        if valid is None or (can_wait and position.progress < 1):
            return
        started = time.monotonic()
        perplexity = self._validation_perplexity(valid)
        if all(perplexity < earlier for _, earlier in position.curve):
            self._keep_as_best()
        position.curve.append([position.progress, perplexity])
        self._validation_seconds += time.monotonic() - started

    def _diverged(self, sign: str | None = None) -> TrainingError:
        sign = sign or f"the loss is {self._divergence.loss:.3g}"
        remedy = f"Give a learning_rate below {self._learning.learning_rate:.3g} with --config"
        if self._writer.progress is not None:
            remedy += (
                f", and add --resume to go on from {self._writer.path}, which keeps the last "
                f"good state, at {self._writer.progress:.0%}"
            )
        return TrainingError(
            f"Training has diverged at {self._position.progress:.0%} ({sign}). {remedy}."
        )

    def _record(self) -> dict[str, Any]:
        """For the model's `info`, with a warning if the run has gone badly."""
        position, valid = self._position, self._data.valid
        record: dict[str, Any] = {
            "preset": self._options.preset,
            "seed": self._options.seed,
            "tokens": len(self._data.train),
            "epochs": round(position.step / self._epoch_steps, 2),
        }
        record |= self._pretrained.fingerprints()
        if self._options.config:
            record["config"] = dict(self._options.config)
        if position.step < min(_FEWEST_STEPS, self._total_steps):
            warnings.warn(
                f"The time limit left room for only {position.step} of {self._total_steps} steps, "
                "so the model has learnt little; allow more minutes.",
                LutlmWarning,
                stacklevel=2,
            )
        if valid is not None:
            perplexity = min(each for _, each in position.curve)
            if (
                perplexity > 2 * len(self._data.vocabulary.tokens)
                and position.step >= _FEWEST_STEPS
            ):
                warnings.warn(
                    f"The validation perplexity, {perplexity:,.0f}, is worse than guessing; lower "
                    "the learning_rate or the epochs, or validate on text like the corpus.",
                    LutlmWarning,
                    stacklevel=2,
                )
            record[CURVE] = [[round(number, 4) for number in point] for point in position.curve]
            record["validation_tokens"] = len(valid)
            record["validation_perplexity"] = perplexity
        return record

    def _checkpoint(self) -> Checkpoint:
        position = dataclasses.replace(copy.deepcopy(self._position), seconds=self._limit.used())
        return Checkpoint(
            self._options, self._recipe, self._data.fingerprint, position, self._state()
        )

    def _status(self, seconds_left: float) -> Status:
        position = self._position
        epoch = (position.step - 1) // self._epoch_steps + 1
        perplexity = position.curve[-1][1] if position.curve else None
        return Status(position.progress, epoch, perplexity, seconds_left)

    def _announce(self) -> None:
        epochs, progress = self._learning.epochs, self._position.progress
        up_to = "up to " if self._limit.seconds < math.inf else ""
        what, where = self._describe()
        self._reporter.say(
            f"Training {what} for {up_to}{counted(epochs, 'epoch')} on {where}"
            + f", in {self._group.size} processes" * (self._group.size > 1)
            + (f", resuming at {progress:.0%}." if progress else ".")
        )

    def _announce_stop(self) -> None:
        if self._writer.progress is not None:
            self._reporter.say(
                f"Stopped at {self._writer.progress:.0%}. To go on from "
                f"{self._writer.path}, run the same command with --resume."
            )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
