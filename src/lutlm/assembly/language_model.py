"""An assembly as a `LanguageModel`."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm import container
from lutlm.assembly import native
from lutlm.assembly.costs import program_cost
from lutlm.assembly.program import Program
from lutlm.assembly.stepper import Stepper
from lutlm.assembly.tightness import expected_length_bound
from lutlm.model import Guarantees, LineScores, State
from lutlm.text.lexicon import OUTSIDE, Lexicon
from lutlm.text.sources import as_text
from lutlm.text.tokenizers import BEGIN, WordTokenizer
from lutlm.trained_model import TrainedModel


class AssemblyModel(TrainedModel):
    """Its memory is the program's."""

    kind = "assembly"

    def __init__(
        self, program: Program, lexicon: Lexicon, training: Mapping[str, Any] | None = None
    ) -> None:
        if program.tokens != len(lexicon.tokens):
            raise ValueError("the vocabulary and the decoder differ in size")
        self._program = program
        super().__init__(lexicon, training)
        self._kernel = native.choose_kernel()
        self._engine = (
            Stepper(program, lexicon.end)
            if self._kernel == native.NUMPY_KERNEL
            else native.build_engine(program, lexicon, self._kernel)
        )
        self._is_open = lexicon.unknown != OUTSIDE  # one built by hand may have no <unk>
        self._splits_natively = self._is_open and isinstance(lexicon.tokenizer, WordTokenizer)
        self._start = self._fingerprint + self._engine.start()

    def step(self, state: State, token: str) -> tuple[float, State]:
        memory = self._memory(state)
        number = self._lexicon.ids.get(token)
        if number is None:
            token = as_text(token)
            if token == BEGIN:  # as in a line, where it is passed over
                return 0.0, state
            number = self._lexicon.ids.get(token, self._lexicon.unknown)
            if number == OUTSIDE:
                return -math.inf, state
        log10_prob, memory = self._engine.step(memory, number)
        return log10_prob, self._fingerprint + memory

    def distribution(self, state: State) -> NDArray[np.float64]:
        return self._engine.distribution(self._memory(state))

    def score(self, line: str | bytes) -> float:
        if isinstance(self._engine, Stepper) or not self._is_open:
            return super().score(line)
        if self._splits_natively:
            return self._engine.score_words(as_text(line))
        return self._engine.score_ids(self._lexicon.encode([as_text(line)])[0])

    def _score_lines(self, lines: list[str]) -> LineScores:
        if isinstance(self._engine, Stepper) or not self._splits_natively:
            return super()._score_lines(lines)
        return LineScores(*self._engine.score_word_lines(lines))

    def _score_ids(self, ids: NDArray[np.int32], stops: NDArray[np.int64]) -> LineScores:
        if isinstance(self._engine, Stepper) or (not self._is_open and OUTSIDE in ids):
            return super()._score_ids(ids, stops)
        return LineScores(*self._engine.score_id_lines(ids, stops))

    def _log_distribution(self, state: State) -> NDArray[np.float64]:
        """Summing to 1 in float64, so that an automaton made from these is equivalent to them."""
        logs = super()._log_distribution(state)
        return np.asarray(logs - np.logaddexp.reduce(logs))

    def _guarantees(self) -> Guarantees:
        bound = expected_length_bound(self._program, self._lexicon.end)
        return Guarantees(True, True, True, expected_length_at_most=bound)

    def _details(self) -> dict[str, Any]:
        cost = dataclasses.asdict(program_cost(self._program))
        return {
            "machines": cost.pop("machines"),
            "classes": len(self._program.decoder.branch_parents),
            "kernel": self._kernel,
            "cost": cost,
            "training": dict(self._training),
        }

    def _contents_with(self, training: Mapping[str, Any]) -> container.Contents:
        stages, arrays = self._program.to_stored()
        description = {"unit": self._lexicon.tokenizer.unit, "stages": stages, "training": training}
        return container.Contents(self.kind, description, arrays | self._lexicon.to_arrays())

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> AssemblyModel:
        description, arrays = contents.description, contents.arrays
        program = Program.from_stored(description["stages"], arrays)
        lexicon = Lexicon.from_arrays(description["unit"], arrays)
        return cls(program, lexicon, description["training"])
