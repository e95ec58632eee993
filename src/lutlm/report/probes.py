"""Experiments on every machine of an assembly at once."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import TreeProgram
from lutlm.assembly.compiled.stages import CODES, Direct, Table
from lutlm.assembly.compiled.tree_stages import Blend
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core.hooks import State
from lutlm.report.trace import Step
from lutlm.support.arrays import Floats
from lutlm.text.tokenizing.tokenizers import END

HORIZON = 20
MOST_TRIED_TOKENS = 2000
_TRIALS, _CONTEXTS = 300, 8


def inspected(model: AssemblyModel) -> Sequence[Table | Direct | Blend]:
    """The stages whose machines' states fit in a byte."""
    program = model._program
    return [program.blend] if isinstance(program, TreeProgram) else program.machines


def machine_states(model: AssemblyModel, states: Sequence[State]) -> NDArray[np.uint8]:
    """(state of the model, machine)."""
    program, parts = model._program, []
    memories = np.frombuffer(b"".join(map(model._memory, states)), np.uint8)
    memories = memories.reshape(len(states), -1)
    if isinstance(program, TreeProgram):
        return memories[:, : program.blend.machines] // CODES
    places, _ = program.memory_layout()
    for stage in program.machines:
        cells = memories[:, places[stage.name]]
        parts.append(cells // CODES if isinstance(stage, Table) else cells)
    return np.hstack(parts)


def memory_curves(model: AssemblyModel, steps: list[Step]) -> Floats:
    """(tokens later, machine): how far its state is off, on average, if one token is replaced.

    A `Direct` machine's states have no order, so any two are one apart.
    """
    random = np.random.default_rng(0)
    # An end of sentence would wipe out the difference, so the trials run on without them.
    tokens = [step.token for step in steps if step.token != END] or [END]
    places = random.integers(len(tokens), size=_TRIALS)
    starts = [step.before for step in steps if step.token != END] or [model.start()]
    true = altered = [starts[at] for at in places]
    others, gaps = _tried_tokens(model), []
    widest = np.hstack(
        [[1 if isinstance(s, Direct) else CODES] * s.machines for s in inspected(model)]
    )
    for later in range(HORIZON + 1):
        read = [tokens[at] for at in (places + later) % len(tokens)]
        replaced = (
            read if later else [others[at] for at in random.integers(len(others), size=_TRIALS)]
        )
        true, altered = model.step_batch(true, read)[1], model.step_batch(altered, replaced)[1]
        apart = machine_states(model, true).astype(np.int16) - machine_states(model, altered)
        gaps.append(np.minimum(abs(apart), widest).mean(0))
    return np.array(gaps)


def token_effects(model: AssemblyModel, steps: list[Step]) -> tuple[list[str], Floats]:
    """The tokens tried, and (token, machine): the mean change in the state's number."""
    tokens = _tried_tokens(model)
    places = np.linspace(0, len(steps) - 1, _CONTEXTS).astype(int)
    total = np.zeros((len(tokens), sum(stage.machines for stage in inspected(model))))
    for context in (steps[at].before for at in places):
        after = model.step_batch(itertools.repeat(context, len(tokens)), tokens)[1]
        total += machine_states(model, after).astype(np.float32) - machine_states(model, [context])
    return tokens, total / _CONTEXTS


def _tried_tokens(model: AssemblyModel) -> list[str]:
    """A trained vocabulary starts with its most frequent tokens."""
    return [token for token in model.vocabulary if token != END][:MOST_TRIED_TOKENS] or [END]
