"""The default model's stages as single machines, which mean the same."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled import tree_stages
from lutlm.assembly.compiled.program import TreeProgram
from lutlm.assembly.compiled.stages import CODES
from lutlm.assembly.compiled.tree_stages import HIGHEST_OUTPUT, LOWEST_OUTPUT, MIDDLE_STATE, PARTS
from lutlm.assembly.graph import Assembly
from lutlm.assembly.machines import Machine
from lutlm.assembly.transducer import Alphabet, Transducer, stateless
from lutlm.support.memory import require_memory


def lift_tree(program: TreeProgram, tokens: Alphabet) -> Assembly:
    """The context machine writes a row's number. For each blending machine, three with no state
    look up its nibbles in that row, and one more multiplies its state by its gate."""
    context, blend = program.context, program.blend
    rows, codes = tuple(range(len(blend.rows))), tuple(range(CODES))
    tables = (
        _ContextTable(context, np.arange(context.contexts)),
        _ContextTable(context, blend.context_rows),
    )
    reader = Transducer._of((tokens,), rows, tuple(range(context.contexts)), 0, *tables)

    following = tree_stages.blended(*np.indices((CODES,) * 3))
    blender = Transducer._of((codes, codes), codes, codes, MIDDLE_STATE, following, following)
    products = tree_stages.outputs_of(np.arange(CODES**2)).reshape(CODES, CODES) - LOWEST_OUTPUT
    outputs = tuple(range(LOWEST_OUTPUT, HIGHEST_OUTPUT + 1))
    multiplier = stateless((codes, codes), outputs, products)

    machines, nibbles = [Machine("context", reader)], blend.codes(slice(None))
    for at in range(blend.machines):
        value, keep, gate = names = [f"{part}[{at}]" for part in PARTS]
        for name, column in zip(names, nibbles[..., at].T, strict=True):
            machines.append(Machine(name, stateless((rows,), codes, column), "context"))
        machines.append(Machine(f"state[{at}]", blender, [value, keep]))
        machines.append(Machine(f"output[{at}]", multiplier, [f"state[{at}]", gate]))
    return Assembly(tokens, machines, [f"output[{at}]" for at in range(blend.machines)])


class _ContextTable:
    """Stands for an array over (context, token), which as a whole would take gigabytes."""

    def __init__(self, machine: tree_stages.ContextMachine, values: NDArray[Any]) -> None:
        self._machine, self._values = machine, values
        self.shape, self.size = (
            (machine.contexts, machine.tokens),
            machine.contexts * machine.tokens,
        )

    def __getitem__(self, index: Any) -> Any:
        axes = np.broadcast_arrays(*np.indices(self.shape, sparse=True))
        contexts, tokens = (axis[index] for axis in axes)
        return self._values[self._machine.following(contexts, tokens)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        require_memory(64 * self.size, "The context machine's table", "index it, or use `step`")
        return np.asarray(self[...], dtype)
