"""One training run in PyTorch."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.language_model import AssemblyModel
from lutlm.core import container
from lutlm.core.model import LanguageModel
from lutlm.support.arrays import arrays_under, put_under
from lutlm.text.id_arrays import Ids
from lutlm.training.checkpoint import Arrays, Checkpoint
from lutlm.training.config.recipe import Recipe
from lutlm.training.data.batches import as_sentence_streams, as_streams
from lutlm.training.run import PREPARING_FRACTION, Job, Run, counted
from lutlm.training.schedule import SETTLES_AT
from lutlm.training.torch import classes
from lutlm.training.torch.compiling import calibration
from lutlm.training.torch.compiling.compiler import compile_network
from lutlm.training.torch.trainer import Trainer

_LARGEST_SOUND_WEIGHT = 50


class TorchRun(Run[Recipe, tuple[Ids, Ids]]):
    def __init__(self, job: Job, recipe: Recipe) -> None:
        data, saved, batch = job.data, job.saved, recipe.learning.streams * recipe.learning.window
        super().__init__(job, recipe, [-(-size // batch) for size in data.round_sizes])
        self._best_weights: Arrays = arrays_under("best_weights", saved.arrays) if saved else {}
        self._trainer = self._restored_trainer(saved) if saved else self._new_trainer()
        self._validation_batches = 0
        if data.valid is not None:
            streams, _ = as_sentence_streams(
                data.valid, data.vocabulary.end, self._learning.streams
            )
            self._validation_batches = len(streams) // self._learning.window

    def _new_trainer(self) -> Trainer:
        word_class = self._pretrained.word_class
        return self._trainer_with(
            self._group.from_leader(self._find_classes) if word_class is None else word_class
        )

    def _find_classes(self) -> NDArray[np.int64]:
        decoder = self._recipe.network.decoder
        return classes.find_classes(
            self._data.sample(self._options.seed),
            len(self._data.vocabulary.tokens),
            decoder.classes,
            decoder.row_cost,
            deadline=time.monotonic() + PREPARING_FRACTION * self._limit.left(),
        )

    def _restored_trainer(self, saved: Checkpoint) -> Trainer:
        with container.reporting_invalid(str(self._writer.path)):
            trainer = self._trainer_with(saved.arrays["word_class"])
            trainer.load_weights(arrays_under("weights", saved.arrays))
            trainer.load_learning_state(arrays_under("learning_state", saved.arrays))
        return trainer

    def _trainer_with(self, word_class: NDArray[np.int64]) -> Trainer:
        others = self._options, self._pretrained, self._group
        return Trainer(self._data, self._recipe.network, self._learning, word_class, *others)

    def _describe(self) -> tuple[str, str]:
        encoder = self._recipe.network.encoder
        what = counted(encoder.layers * encoder.machines, "machine")
        if encoder.family == "float":
            what = f"{encoder.units:,} float units"
        return what, f"the {self._trainer.device.type.upper()}"

    def _batches_of(self, ids: Ids, steps: int, first_step: int) -> Iterator[tuple[Ids, Ids]]:
        window = self._learning.window
        inputs, targets = as_streams(ids, self._data.vocabulary.end, self._learning.streams)
        if not first_step:
            self._trainer.start_round()
        for start in range(first_step * window, len(inputs), window):
            yield inputs[start : start + window], targets[start : start + window]

    def _learn(self, batch: tuple[Ids, Ids]) -> float:
        return self._trainer.learn(*batch, self._position.step, self._position.progress)

    def _after_step(self, progress_before: float) -> None:
        if progress_before < SETTLES_AT <= self._position.progress:
            self._trainer.finish_pruning()

    def _synchronise(self) -> None:
        """Every step has shared its gradients already."""

    def _finishing_steps(self) -> float:
        return self._trainer.finishing_cost * self._validation_batches

    def _validation_perplexity(self, valid: Ids) -> float:
        return calibration.perplexity_on(self._compile(), valid)

    def _keep_as_best(self) -> None:
        self._best_weights = self._trainer.weights()

    def _state(self) -> Arrays:
        trainer = self._trainer
        return (
            {"word_class": trainer.word_class}
            | put_under("weights", trainer.weights())
            | put_under("learning_state", trainer.learning_state())
            | put_under("best_weights", self._best_weights)
        )

    def _compile(self, record: dict[str, Any] | None = None) -> LanguageModel:
        try:
            return compile_network(
                self._trainer.network, self._data.vocabulary, record, self._options.carry_state
            )
        except (ValueError, OverflowError) as error:
            if (largest := self._trainer.largest_weight()) < _LARGEST_SOUND_WEIGHT:
                raise
            raise self._diverged(f"a weight has reached {largest:.3g}") from error

    def _finish(self, record: dict[str, Any]) -> LanguageModel:
        """Compile the network as it was at its best validation, if there has been one."""
        if (valid := self._data.valid) is not None:
            best_at, _ = min(self._position.curve, key=lambda point: point[1])
            encoder = self._recipe.network.encoder
            prunes = encoder.family == "sparse" and not encoder.direct
            if best_at < SETTLES_AT and prunes and not self._pretrained.start:
                self._reporter.say(
                    f"The model was at its best at {best_at:.0%}, before pruning had ended, so it "
                    "scores more slowly than its preset's usual. Fewer epochs would avoid that."
                )
            self._trainer.load_weights(self._best_weights)
            record["uncompiled_perplexity"] = self._trainer.perplexity(valid)
        return self._calibrate(self._compile(record))

    def _calibrate(self, model: LanguageModel) -> LanguageModel:
        valid = self._data.valid
        if valid is None or len(valid) < calibration.FEWEST_TOKENS or not self._learning.calibrate:
            return model
        seconds = calibration.TRIALS * self._validation_seconds / len(self._position.curve)
        is_late = self._group.leader_says(seconds > self._limit.left())
        if is_late or not isinstance(model, AssemblyModel):
            return model
        return calibration.calibrated(model, valid)
