"""An assembly as a `LanguageModel`."""

from __future__ import annotations

import functools
import math
import types
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import AnyProgram, TreeProgram, from_stored, to_stored
from lutlm.assembly.compiled.stepper import Stepper
from lutlm.assembly.compiled.tightness import expected_length_bound
from lutlm.assembly.compiled.tree_stepper import TreeStepper
from lutlm.core import container, runtime
from lutlm.core.guarantees import Guarantees
from lutlm.core.hooks import DEFAULT_MAX_TOKENS, Ranker, State, refuse_foreign_state
from lutlm.core.model import paired
from lutlm.core.trained_model import TrainedModel
from lutlm.support import extension
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.sources import as_text
from lutlm.text.tokenizing.tokenizers import BEGIN
from lutlm.text.vocabulary import OUTSIDE, Vocabulary

_MOST_REJECTIONS = 100  # after which the whole distribution is the quicker way


class AssemblyModel(TrainedModel):
    """Its memory is the program's."""

    kind = "assembly"
    _native: extension.core.AssemblyEngine | None

    def __init__(
        self,
        program: AnyProgram,
        vocabulary: Vocabulary,
        training: Mapping[str, Any] | None = None,
        carries_state: bool = False,
    ) -> None:
        self._program, self._kernel = program, runtime.choose_kernel()
        self._stages, arrays = to_stored(program)
        self._arrays = arrays | vocabulary.to_arrays()
        super().__init__(vocabulary, training, carries_state)
        contents = self._contents_with(training={})
        # The runtime checks the stages, even if NumPy is to run them.
        checked = (
            None if extension.MISSING else runtime.load_engine(contents, vocabulary, self._kernel)
        )
        self._native = None if self._kernel == runtime.NUMPY_KERNEL else checked
        self._engine = self._native or _numpy_stepper(program, vocabulary.end, carries_state)
        self._start, self._stepper = self._fingerprint + self._engine.start(), None
        if self._native and vocabulary.unknown != OUTSIDE:
            # If the stepper held the model, that could never be freed.
            helpers = as_text, refuse_foreign_state, functools.partial(_reduce_stepper, contents)
            self._stepper = extension.core.Stepper(
                self._native, vocabulary.native, self._fingerprint, *helpers
            )
            # The same as the method below, but all native. As a true method it still pickles.
            vars(self)["step"] = types.MethodType(type(self._stepper).step, self._stepper)

    def step(self, state: State, token: str) -> tuple[float, State]:
        memory = self._memory(state)
        number = self._vocabulary.ids.get(token)
        if number is None:
            token = as_text(token)
            if token == BEGIN:  # as in a line, where it is passed over
                return 0.0, state
            number = self._vocabulary.ids.get(token, self._vocabulary.unknown)
            if number == OUTSIDE:
                return -math.inf, state
        log10_prob, memory = self._engine.step(memory, number)
        return log10_prob, self._fingerprint + memory

    def distribution(self, state: State) -> NDArray[np.float64]:
        return self._engine.distribution(self._memory(state))

    def score(self, line: str | bytes) -> float:
        if self._native is None or self._vocabulary.unknown == OUTSIDE:
            return super().score(line)
        if self._vocabulary.splits_natively:
            return self._native.score_line(self._vocabulary.native, as_text(line))
        return self._native.score_ids(self._vocabulary.encode([as_text(line)])[0])

    def step_batch(
        self, states: Iterable[State], tokens: Iterable[str]
    ) -> tuple[NDArray[np.float64], list[State]]:
        if self._stepper is None:
            return super().step_batch(states, tokens)
        return self._stepper.step_batch(*paired(states, tokens))

    def top(self, state: State, count: int = 10) -> list[tuple[str, float]]:
        if (tree := self._tree_engine()) is None or not count >= 0:
            return super().top(state, count)
        likeliest = tree.top(self._memory(state), min(count, len(self.vocabulary)))
        return [(self.vocabulary[token], probability) for token, probability in likeliest]

    def _score_from(self, state: State, ids: Ids) -> tuple[float, State]:
        if native_engine := self._native_for(ids):
            total, memory = native_engine.score_from(self._memory(state), ids)
            return total, self._fingerprint + memory
        return super()._score_from(state, ids)

    def _read(self, state: State, ids: Ids) -> State:
        if (engine := self._native_for(ids)) is None:
            return super()._read(state, ids)
        return self._fingerprint + engine.read(self._memory(state), ids)

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> NDArray[np.float64]:
        if (engine := self._native_for(ids)) is None:
            return super()._score_ids(ids, stops, per_token)
        return engine.score_tokens(ids, stops) if per_token else engine.score_lines(ids, stops)

    def _ranker(self, state: State) -> Ranker:
        if self._native is None or not isinstance(self._program, TreeProgram):
            return super()._ranker(state)
        return functools.partial(self._native.top_among, self._memory(state))

    def _draw(self, state: State, temperature: float, random: np.random.Generator) -> int | None:
        """A walk down the tree. Below a temperature of 1, some draws are rejected to sharpen it."""
        if (tree := self._tree_engine()) is not None and temperature <= 1:
            memory = self._memory(state)
            if temperature == 1:
                return tree.draw(memory, random.random())
            highest = math.log10(tree.top(memory, 1)[0][1])
            for _ in range(_MOST_REJECTIONS):
                token = tree.draw(memory, random.random())
                gap = min(0.0, tree.step(memory, token)[0] - highest)
                if random.random() < 10 ** (gap * (1 / temperature - 1)):
                    return token
        return super()._draw(state, temperature, random)

    def _tree_engine(self) -> TreeStepper | extension.core.TreeEngine | None:
        engine: Any = self._engine
        return engine if isinstance(self._program, TreeProgram) else None

    def _sample_ids(self, count: int, random: np.random.Generator) -> Ids:
        if self._native is None:
            return super()._sample_ids(count, random)
        return self._native.sample(count, DEFAULT_MAX_TOKENS, int(random.integers(1 << 63)))

    def _native_for(self, ids: Ids) -> extension.core.AssemblyEngine | None:
        """A model built by hand may have no `<unk>`, and only `step` takes what it lacks."""
        return None if self._vocabulary.unknown == OUTSIDE and OUTSIDE in ids else self._native

    def _log_distributions(self, states: Sequence[State]) -> NDArray[np.float64]:
        """Summing to 1 in float64, so that an automaton made from these is equivalent to them."""
        logs = super()._log_distributions(states)
        return np.asarray(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))

    def _guarantees(self) -> Guarantees:
        bound = expected_length_bound(self._program, self._vocabulary.end)
        return Guarantees(True, True, True, expected_length_at_most=bound)

    def _details(self) -> dict[str, Any]:
        from lutlm.assembly.costs import cost_facts, program_cost  # scoring starts sooner without

        program = self._program
        cost = cost_facts(program_cost(program))
        return {
            "machines": cost.pop("machines"),
            "classes": 0
            if isinstance(program, TreeProgram)
            else len(program.decoder.branch_parents),
            "kernel": self._kernel,
            "cost": cost,
            "training": self._training_facts(),
        }

    def _contents_with(self, training: Mapping[str, Any]) -> container.Contents:
        description = self._description(training) | {"stages": self._stages}
        version = 2 if isinstance(self._program, TreeProgram) else self._vocabulary.format_version
        return container.Contents(self.kind, description, dict(self._arrays), version=version)

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> AssemblyModel:
        description, arrays = contents.description, contents.arrays
        program = from_stored(description["stages"], arrays)
        vocabulary = Vocabulary.from_arrays(description["unit"], arrays)
        return cls(
            program, vocabulary, description["training"], bool(description.get("carries_state"))
        )


def _numpy_stepper(program: AnyProgram, end: int, carries_state: bool) -> Stepper | TreeStepper:
    if isinstance(program, TreeProgram):
        return TreeStepper(program, end, carries_state)
    return Stepper(program, end, carries_state)


def _reduce_stepper(contents: container.Contents) -> tuple[Any, ...]:
    return _unpickle_stepper, (container.to_bytes(contents),)


def _unpickle_stepper(data: bytes) -> object:
    model = AssemblyModel._from_contents(container.from_bytes(data, "The pickled model"))
    return model._stepper or model
