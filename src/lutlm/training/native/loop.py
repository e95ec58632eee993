"""One training run of the default model."""

from __future__ import annotations

import functools
import json
import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from lutlm.assembly.compiled.program import TreeProgram, from_stored, to_stored
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core import container
from lutlm.core.model import LanguageModel
from lutlm.support.arrays import arrays_under, put_under
from lutlm.text.id_arrays import Ids
from lutlm.training.checkpoint import Arrays, Checkpoint
from lutlm.training.config.tree_recipe import TreeRecipe
from lutlm.training.native import compiler
from lutlm.training.native.contexts import choose_contexts
from lutlm.training.native.decompiler import decompile
from lutlm.training.native.initial_tree import initial_tree, sample_of
from lutlm.training.native.learner import Learner, cut_evenly
from lutlm.training.native.network import Chains, Network
from lutlm.training.run import PREPARING_FRACTION, Job, Run, counted
from lutlm.training.schedule import advance

# The tree is grown once more, from the network itself. The learning rates fall until then, and
# afterwards from their full size again.
_REGROWS_AT, _SCALE_AT_REGROWING = 0.25, 0.3
_DECAY_POWER = 0.85  # a little below 1, which would be a straight line
_TOO_LATE_TO_REGROW = 0.5
_MOST_TO_REGROW_FROM = 3  # times the tokens for the initial tree

_STEP_TOKENS, _STEPS_WANTED = (64, 1 << 16), 200
_MOST_THREADS = 256
_SMALL_CORPUS = 200_000
_FEWEST_TO_CALIBRATE = 100  # with fewer, chance would move the scales as far as the text does


class NativeRun(Run[TreeRecipe, Ids]):
    def __init__(self, job: Job, recipe: TreeRecipe) -> None:
        sizes = job.data.round_sizes
        self._step_tokens = int(np.clip(sum(sizes) * recipe.epochs // _STEPS_WANTED, *_STEP_TOKENS))
        super().__init__(job, recipe, [-(-size // self._step_tokens) for size in sizes])
        self._threads = min(_MOST_THREADS, job.threads or job.group.usual_threads())
        self._best: TreeProgram | None = None
        if job.saved:
            with container.reporting_invalid(str(self._writer.path)):
                self._restore(job.saved)
        else:
            self._learner = self._learner_of(self._new_network())

    def _new_network(self) -> Network:
        data, recipe, seed = self._data, self._recipe, self._options.seed
        if start := self._pretrained.start:
            assert isinstance(start._program, TreeProgram)  # `choose` has seen to that
            return decompile(start._program, data, recipe.groups[-1])
        deadline = time.monotonic() + PREPARING_FRACTION * self._limit.left()
        rows = recipe.rows - recipe.groups[-1]  # a word with no row of its own uses its group's
        contexts = choose_contexts(data, rows, recipe.longest_run)
        tree = initial_tree(data, contexts, recipe, seed, self._group, self._threads, deadline)
        network = Network.blank(
            contexts.machine, Chains.of(contexts, tree, recipe.groups, rows), tree, recipe.machines
        )
        network.initialise(recipe.machines, np.random.default_rng([seed, 6]))
        return network

    def _restore(self, saved: Checkpoint) -> None:
        self._learner = self._learner_of(
            Network.from_arrays(arrays_under("network", saved.arrays), self._recipe.machines)
        )
        if best := arrays_under("best", saved.arrays):
            program = from_stored(json.loads(best["stages"].tobytes()), best)
            self._best = program if isinstance(program, TreeProgram) else None

    def _learner_of(self, network: Network) -> Learner:
        return Learner(network, self._recipe, self._data.vocabulary.end, self._group, self._threads)

    def _describe(self) -> tuple[str, str]:
        slices = len(self._learner.network.weights)
        return counted(self._recipe.machines, "machine"), counted(
            min(self._threads, slices), "thread"
        )

    def _batches_of(self, ids: Ids, steps: int, first_step: int) -> Iterator[Ids]:
        return iter(cut_evenly(ids, steps, self._data.vocabulary.end)[first_step:])

    def _learn(self, batch: Ids) -> float:
        position = self._position
        after = advance(position.progress, self._total_steps - position.step, 0)
        scales = self._rate_scale(position.progress), self._rate_scale(after)
        return self._learner.learn(batch, [self._options.seed, 7, position.step], *scales)

    def _rate_scale(self, progress: float) -> float:
        if self._pretrained.start:
            return 1 - progress
        if self._position.progress < _REGROWS_AT:
            return max(0, 1 - (1 - _SCALE_AT_REGROWING) * progress / _REGROWS_AT)
        return float(((1 - progress) / (1 - _REGROWS_AT)) ** _DECAY_POWER)

    def _after_step(self, progress_before: float) -> None:
        progress, size = self._position.progress, len(self._data.train)
        if (
            progress_before < _REGROWS_AT <= progress < _TOO_LATE_TO_REGROW
            and not self._pretrained.start
        ):
            tokens = min(size, _MOST_TO_REGROW_FROM * self._recipe.tree_tokens)
            if self._limit.seconds < math.inf:
                tokens = min(tokens, self._position.step * self._step_tokens)
            tree = self._learner.better_tree(
                sample_of(self._data, tokens, self._options.seed, draw=9)
            )
            self._learner = self._learner_of(self._learner.network.with_tree(tree))

    def _synchronise(self) -> None:
        self._learner.synchronise()

    def _finishing_steps(self) -> float:
        valid = 0 if self._data.valid is None else len(self._data.valid)
        tokens = 3 * self._recipe.rows + 10 * len(self._data.vocabulary.tokens) + 2 * valid
        return tokens / self._step_tokens

    def _validation_perplexity(self, valid: Ids) -> float:
        if self._position.progress == 1 or self._keeps_best:
            self._synchronise()
        return self._learner.perplexity(valid)

    @property
    def _keeps_best(self) -> bool:
        """A preset's own schedule ends at its best, so it is spared the time that this takes."""
        is_small = len(self._data.train) < _SMALL_CORPUS
        return is_small or bool(self._options.given or self._pretrained.start)

    def _keep_as_best(self) -> None:
        self._best = self._compile() if self._keeps_best and self._position.progress < 1 else None

    def _state(self) -> Arrays:
        best: dict[str, Any] = {}
        if self._best:
            stages, best = to_stored(self._best)
            best["stages"] = np.frombuffer(json.dumps(stages).encode(), np.uint8)
        return put_under("network", self._learner.network.to_arrays()) | put_under("best", best)

    def _compile(self) -> TreeProgram:
        return compiler.compile_network(self._learner.network, self._learner.trainer, self._recipe)

    def _finish(self, record: dict[str, Any]) -> LanguageModel:
        self._synchronise()
        program, valid, vocabulary = self._compile(), self._data.valid, self._data.vocabulary
        carries_state = self._options.carry_state
        if valid is None:
            return AssemblyModel(program, vocabulary, record, carries_state)
        perplexity = functools.partial(
            compiler.perplexity_of, vocabulary=vocabulary, ids=valid, carries_state=carries_state
        )
        last, plain = {"uncompiled_perplexity": self._position.curve[-1][1]}, perplexity(program)
        # Each program with its perplexity, and what the record says of it.
        choices = [(plain, program, last)]
        is_late = self._group.leader_says(self._limit.left() < 0)
        if len(valid) >= _FEWEST_TO_CALIBRATE and not is_late:
            priors = self._learner.network.tree.prior_logits()
            scaled = compiler.calibrated(program, priors, perplexity, plain, len(valid))
            last["uncalibrated_perplexity"] = plain
            choices.append((perplexity(scaled), scaled, last))
        if best := self._best:
            earlier = {"uncompiled_perplexity": record["validation_perplexity"]}
            choices.append((perplexity(best), best, earlier))
        lowest, program, facts = min(choices, key=lambda choice: choice[0])
        record |= facts | {"validation_perplexity": lowest}
        return AssemblyModel(program, vocabulary, record, carries_state)
