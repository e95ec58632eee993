"""Choosing a kernel, and handing an assembly to the native engine."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import numpy as np

from lutlm import extension
from lutlm.assembly.graph import Assembly
from lutlm.assembly.stages import Quantiser, RowLookup, SparseSum, Table
from lutlm.errors import OptionError
from lutlm.text.lexicon import Lexicon

if TYPE_CHECKING:
    from lutlm import _native

KERNEL_VARIABLE = "LUTLM_KERNEL"
NUMPY_KERNEL = "numpy"


def available_kernels() -> list[str]:
    """The kernels that this CPU runs, fastest first."""
    return [*([] if extension.MISSING else extension.core.available_kernels()), NUMPY_KERNEL]


def choose_kernel() -> str:
    available = available_kernels()
    if forced := os.environ.get(KERNEL_VARIABLE):
        if forced not in available:
            raise OptionError(
                f"{KERNEL_VARIABLE} is {forced!r}, which this machine cannot run; unset it, or "
                f"choose from {', '.join(available)}."
            )
        return forced
    extension.warn_if_missing()
    return available[0]


def build_engine(assembly: Assembly, lexicon: Lexicon, kernel: str) -> _native.Engine:
    program = extension.core.Program()
    load_program(program, assembly)
    return extension.core.Engine(program, kernel, lexicon.utf8(), lexicon.end, lexicon.unknown)


def load_program(program: _native.Program, assembly: Assembly) -> None:
    """Give each signal a place in a frame of bytes, the memory first, and add the stages."""
    cells, kept = assembly.memory_layout()
    place, memory = {name: part.start for name, part in kept.items()}, assembly.initial_memory()
    # A token's rows lie side by side, in their table as in the frame, to be fetched together.
    # The memory ends with the decoder's addend, which may be one of them.
    lookups = [stage for stage in assembly.encoder if isinstance(stage, RowLookup)]
    lookups.sort(key=lambda lookup: lookup.name not in kept)
    frame_bytes = len(memory)
    for name in [*(lookup.name for lookup in lookups), *assembly.signals]:
        if name not in place:
            place[name], frame_bytes = frame_bytes, frame_bytes + assembly.signals[name].width
    program.set_frame(frame_bytes, memory)
    rows = np.concatenate([lookup.rows() for lookup in lookups], axis=1)
    program.set_rows(place[lookups[0].name], rows.shape[1], rows)

    highest_level = max(int(table.levels.max()) for table in assembly.tables)
    for stage in assembly.encoder:
        target, width = place[stage.name], assembly.signals[stage.name].width
        match stage:
            case SparseSum():
                arrays = stage.weights, stage.columns, stage.bias, stage.multipliers
                reads = place[stage.source], place[stage.addend]
                program.add_sparse_sum(target, *reads, highest_level, *arrays)
            case Quantiser():
                program.add_quantiser(target, width, place[stage.source], stage.thresholds)
            case Table():
                places = cells[stage.name].start, place[stage.gate], place[stage.value]
                program.add_table(target, width, *places, stage.transitions, stage.levels)
    tree = assembly.decoder
    weights = tree.stacked_weights(assembly.signals[tree.source].width)
    children = tree.stacked("parents"), weights, tree.stacked("scales"), tree.stacked("biases")
    program.set_output_tree(place[tree.source], assembly.tokens, highest_level, *children)
    if tree.addend is not None:
        program.set_root_addend(place[tree.addend], np.array([tree.addend_scale], np.float32))
