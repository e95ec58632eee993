"""One training run: its schedule, validation and checkpoints."""

from __future__ import annotations

import copy
import dataclasses
import math
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm import container
from lutlm.assembly.language_model import AssemblyModel
from lutlm.errors import LutlmWarning, TrainingError
from lutlm.model import LanguageModel
from lutlm.text.corpus import Ids
from lutlm.trained_model import CURVE
from lutlm.training import calibration, classes
from lutlm.training.batches import as_sentence_streams, as_streams
from lutlm.training.checkpoint import Arrays, Checkpoint, Position
from lutlm.training.compiler import compile_network
from lutlm.training.data import TrainingData
from lutlm.training.divergence import Divergence
from lutlm.training.group import Group
from lutlm.training.interrupts import deferred_interrupts
from lutlm.training.keeper import Keeper
from lutlm.training.options import Options
from lutlm.training.origins import Origins
from lutlm.training.progress import Reporter, Status
from lutlm.training.recipe import Recipe
from lutlm.training.schedule import SETTLES_AT, Budget, advance
from lutlm.training.trainer import Trainer

# Shares of a time budget.
_CLASSES_SHARE = 0.15
_VALIDATION_SHARE = 0.1
_FEWEST_STEPS = 20
_LARGEST_SOUND_WEIGHT = 50


@dataclass(frozen=True)
class Job:
    data: TrainingData
    options: Options
    recipe: Recipe
    origins: Origins
    group: Group
    budget: Budget


class Run:
    def __init__(
        self, job: Job, reporter: Reporter, checkpoint_path: Path | None, saved: Checkpoint | None
    ) -> None:
        data, recipe = job.data, job.recipe
        self._data, self._options, self._recipe = data, job.options, recipe
        self._origins, self._group, self._budget = job.origins, job.group, job.budget
        self._reporter, self._keeper = reporter, Keeper(checkpoint_path, saved, self._checkpoint)
        self._position = saved.position if saved else Position()
        self._best_weights: Arrays = saved.best_weights if saved else {}
        self._trainer = self._restored_trainer(saved) if saved else self._new_trainer()
        self._divergence = Divergence(len(data.lexicon.tokens))
        batch = recipe.streams * recipe.window
        self._round_steps = [-(-size // batch) for size in data.round_sizes]
        self._epoch_steps = sum(self._round_steps)
        self._total_steps = self._epoch_steps * recipe.epochs
        self._validation_seconds = 0.0
        self._validation_batches = 0
        if data.valid is not None:
            streams, _ = as_sentence_streams(data.valid, data.lexicon.end, recipe.streams)
            self._validation_batches = len(streams) // recipe.window

    def train(self) -> LanguageModel:
        self._announce()
        if self._keeper.progress is None:
            self._keeper.write_now()
        while self._position.progress < 1:  # again only if a host's signal handler returns
            with deferred_interrupts() as interrupts:
                self._take_steps(interrupts)
                if not self._divergence.is_suspected:
                    self._keeper.write_now()
                if interrupts:
                    self._announce_stop()
        return self._calibrate(self._finish())

    def _new_trainer(self) -> Trainer:
        word_class = self._origins.word_class
        return self._trainer_with(
            self._group.from_leader(self._find_classes) if word_class is None else word_class
        )

    def _find_classes(self) -> NDArray[np.int64]:
        return classes.find_classes(
            self._data.sample(self._options.seed),
            len(self._data.lexicon.tokens),
            self._recipe.classes,
            self._recipe.row_cost,
            deadline=time.monotonic() + _CLASSES_SHARE * self._budget.left(),
        )

    def _restored_trainer(self, saved: Checkpoint) -> Trainer:
        with container.reporting_invalid(str(self._keeper.path)):
            trainer = self._trainer_with(saved.word_class)
            trainer.load_weights(saved.weights)
            trainer.load_learning_state(saved.learning_state)
        return trainer

    def _trainer_with(self, word_class: NDArray[np.int64]) -> Trainer:
        others = self._options, self._origins, self._group
        return Trainer(self._data, self._recipe, word_class, *others)

    def _batches(self) -> Iterator[tuple[Ids, Ids]]:
        first_epoch, first_step = divmod(self._position.step, self._epoch_steps)
        streams, window, first_round = self._recipe.streams, self._recipe.window, 0
        while first_step >= self._round_steps[first_round]:
            first_step, first_round = first_step - self._round_steps[first_round], first_round + 1
        for epoch in range(first_epoch, self._recipe.epochs):
            for ids in self._data.rounds(self._options.seed, epoch, first_round):
                inputs, targets = as_streams(ids, self._data.lexicon.end, streams)
                if not first_step:
                    self._trainer.start_round()
                for start in range(first_step * window, len(inputs), window):
                    yield inputs[start : start + window], targets[start : start + window]
                first_step = first_round = 0

    def _take_steps(self, interrupts: list[int]) -> None:
        position = self._position
        began, began_at = time.monotonic(), position.progress
        last_step, validations = began, self._recipe.validations
        for steps, (inputs, targets) in enumerate(self._batches(), 1):
            self._keeper.before_step()
            loss = self._trainer.learn(inputs, targets, position.step, position.progress)
            self._divergence.note(loss)
            if self._divergence.is_certain:
                raise self._diverged()
            if not self._divergence.is_suspected:
                self._keeper.after_good_step()
            now = time.monotonic()
            before = position.progress
            self._advance(now - last_step, seconds_per_step=(now - began) / steps)
            last_step = now
            if before < SETTLES_AT <= position.progress:
                self._trainer.finish_pruning()
            if int(position.progress * validations) > int(before * validations):
                self._validate()
            pace = (now - began) / max(position.progress - began_at, 1e-9)
            self._reporter.update(self._status(seconds_left=pace * (1 - position.progress)))
            if interrupts or position.progress == 1:
                return

    def _advance(self, seconds: float, seconds_per_step: float) -> None:
        position = self._position
        finishing = self._trainer.finishing_cost * self._validation_batches * seconds_per_step
        share = self._budget.share_taken(seconds, finishing)
        share = self._group.total(share * self._group.leads)[0]  # so that all keep one clock
        position.progress = advance(position.progress, self._total_steps - position.step, share)
        position.step += 1

    def _validate(self) -> None:
        position, valid = self._position, self._data.valid
        too_costly = (
            self._validation_seconds > _VALIDATION_SHARE * self._budget.seconds * position.progress
        )
        too_costly = bool(self._group.total(too_costly and self._group.leads)[0])
        can_wait = too_costly or self._divergence.is_suspected
        if valid is None or (can_wait and position.progress < 1):
            return
        started = time.monotonic()
        perplexity = calibration.perplexity_on(self._compile(), valid)
        if all(perplexity < earlier for _, earlier in position.curve):
            self._best_weights = self._trainer.weights()
        position.curve.append([position.progress, perplexity])
        self._validation_seconds += time.monotonic() - started

    def _compile(self, record: dict[str, Any] | None = None) -> LanguageModel:
        try:
            return compile_network(
                self._trainer.network, self._data.lexicon, record, self._options.carry_state
            )
        except (ValueError, OverflowError) as error:
            if (largest := self._trainer.largest_weight()) < _LARGEST_SOUND_WEIGHT:
                raise
            raise self._diverged(f"a weight has reached {largest:.3g}") from error

    def _diverged(self, sign: str | None = None) -> TrainingError:
        sign = sign or f"the loss is {self._divergence.loss:.3g}"
        remedy = f"Give a learning_rate below {self._recipe.learning_rate:.3g} with --config"
        if self._keeper.progress is not None:
            remedy += (
                f", and add --resume to go on from {self._keeper.path}, which keeps the last "
                f"good state, at {self._keeper.progress:.0%}"
            )
        return TrainingError(
            f"Training has diverged at {self._position.progress:.0%} ({sign}). {remedy}."
        )

    def _finish(self) -> LanguageModel:
        """Compile the network as it was at its best validation, if there has been one."""
        position, valid = self._position, self._data.valid
        record: dict[str, Any] = {
            "preset": self._options.preset,
            "seed": self._options.seed,
            "tokens": len(self._data.train),
            "epochs": round(position.step / self._epoch_steps, 2),
        }
        record |= self._origins.marks()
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
            best_at, perplexity = min(position.curve, key=lambda point: point[1])
            if perplexity > 2 * len(self._data.lexicon.tokens) and position.step >= _FEWEST_STEPS:
                warnings.warn(
                    f"The validation perplexity, {perplexity:,.0f}, is worse than guessing; lower "
                    "the learning_rate or the epochs, or validate on text like the corpus.",
                    LutlmWarning,
                    stacklevel=2,
                )
            prunes = self._recipe.family == "sparse" and not self._recipe.direct
            if best_at < SETTLES_AT and prunes and not self._origins.start:
                self._reporter.say(
                    f"The model was at its best at {best_at:.0%}, before pruning had ended, so it "
                    "scores more slowly than its preset's usual. Fewer epochs would avoid that."
                )
            self._trainer.load_weights(self._best_weights)
            record[CURVE] = [[round(number, 4) for number in point] for point in position.curve]
            record["validation_tokens"] = len(valid)
            record["validation_perplexity"] = perplexity
            record["uncompiled_perplexity"] = self._trainer.perplexity(valid)
        return self._compile(record)

    def _calibrate(self, model: LanguageModel) -> LanguageModel:
        valid = self._data.valid
        if valid is None or len(valid) < calibration.FEWEST_TOKENS or not self._recipe.calibrate:
            return model
        seconds = calibration.TRIALS * self._validation_seconds / len(self._position.curve)
        is_late = self._group.total(seconds > self._budget.left() and self._group.leads)[0]
        if is_late or not isinstance(model, AssemblyModel):
            return model
        return calibration.calibrated(model, valid)

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(
            self._options,
            self._recipe,
            self._data.fingerprint,
            dataclasses.replace(copy.deepcopy(self._position), seconds=self._budget.used()),
            self._trainer.word_class,
            self._trainer.weights(),
            self._trainer.learning_state(),
            self._best_weights,
        )

    def _status(self, seconds_left: float) -> Status:
        position = self._position
        epoch = (position.step - 1) // self._epoch_steps + 1
        perplexity = position.curve[-1][1] if position.curve else None
        return Status(position.progress, epoch, perplexity, seconds_left)

    def _announce(self) -> None:
        recipe, progress = self._recipe, self._position.progress
        limit = "up to " if self._budget.seconds < math.inf else ""
        count = recipe.layers * recipe.machines
        what = f"{count:,} machine{'s' * (count > 1)}"
        if recipe.family == "float":
            what = f"{recipe.units:,} float units"
        self._reporter.say(
            f"Training {what} for {limit}{recipe.epochs} "
            f"epoch{'s' * (recipe.epochs > 1)} on the {self._trainer.device.type.upper()}"
            + f", in {self._group.size} processes" * (self._group.size > 1)
            + (f", resuming at {progress:.0%}." if progress else ".")
        )

    def _announce_stop(self) -> None:
        if self._keeper.progress is not None:
            self._reporter.say(
                f"Stopped at {self._keeper.progress:.0%}. To go on from "
                f"{self._keeper.path}, run the same command with --resume."
            )
