"""Choosing a kernel, and handing an assembly to the native engine."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutlm import extension
from lutlm.assembly.blocks import pack_wires
from lutlm.assembly.program import AnyProgram, Program, TreeProgram
from lutlm.assembly.stages import (
    BLOCK_ROWS,
    Codebook,
    Direct,
    Gating,
    Quantiser,
    RowLookup,
    SparseSum,
    Table,
    Total,
    WireSum,
    padded,
)
from lutlm.errors import OptionError
from lutlm.model import foreign_state_error
from lutlm.text.lexicon import Lexicon
from lutlm.text.sources import as_text
from lutlm.text.tokenizers import BEGIN

Engine: TypeAlias = "extension.core.Engine | extension.core.TreeEngine"

KERNEL_VARIABLE = "LUTLM_KERNEL"
NUMPY_KERNEL = "numpy"
_PASS_OVER = -1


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


def build_engine(program: AnyProgram, lexicon: Lexicon, kernel: str, carries_state: bool) -> Engine:
    if isinstance(program, TreeProgram):
        settings = kernel, lexicon.end, carries_state, program.blend.slices
        return extension.core.TreeEngine(*settings, *tree_arrays(program))
    native = extension.core.Program()
    load_program(native, program)
    return extension.core.Engine(native, kernel, lexicon.end, carries_state)


def build_stepper(
    engine: Engine,
    lexicon: Lexicon,
    fingerprint: bytes,
    reduce: Callable[[], object],
) -> extension.core.StateStepper | extension.core.TreeStepper:
    """For a vocabulary with `<unk>`. If it held the model, that could never be freed."""

    def look_up(token: str | bytes) -> int:
        token = as_text(token)
        return _PASS_OVER if token == BEGIN else lexicon.ids.get(token, lexicon.unknown)

    def refuse() -> None:
        raise foreign_state_error()

    others = fingerprint, lexicon.token_index, look_up, refuse, reduce
    if isinstance(engine, extension.core.TreeEngine):
        return extension.core.TreeStepper(engine, *others)
    return extension.core.StateStepper(engine, *others)


def tree_arrays(program: TreeProgram) -> list[NDArray[Any]]:
    """In the order of `TreeArrays` in `native/tree/tree_engine.h`."""
    context, blend, tree = program.context, program.blend, program.decoder
    encoder = context.prefixes, context.last_tokens, blend.context_rows, blend.rows
    weights = tree.byte_weights, tree.nibble_weights
    return [*encoder, tree.children, *weights, tree.multipliers, tree.biases]


def load_program(native: extension.core.Program, program: Program) -> None:
    """Give each signal a place in a frame of bytes, the memory first, and add the stages."""
    signals, (cells, kept) = program.signals, program.memory_layout()
    place, memory = {name: part.start for name, part in kept.items()}, program.initial_memory()
    # A token's rows lie side by side, in their table as in the frame, to be fetched together.
    # The memory ends with the decoder's addend, which may be one of them.
    lookups = [stage for stage in program.encoder if isinstance(stage, RowLookup)]
    lookups.sort(key=lambda lookup: lookup.name not in kept)
    spare = len(memory)
    for name in [*(lookup.name for lookup in lookups), *signals]:
        if name not in place:
            place[name], spare = spare, spare + padded(signals[name].width)
    waiting = [s.machines for s in program.machines if getattr(s, "outputs", None) is not None]
    native.set_frame(spare + padded(max(waiting, default=0)), memory)
    for rows in lookups:
        factors = rows.embedding, rows.token_multipliers, rows.projection, rows.multipliers
        native.add_rows(place[rows.name], rows.shift, *factors, rows.bias)

    for stage in program.encoder:
        target, width = place[stage.name], padded(signals[stage.name].width)
        match stage:
            case SparseSum() | WireSum():
                if stage.addend is None:  # no thresholds clear the target, which is then added to
                    native.add_quantiser(target, width, target, np.zeros(0, np.int8))
                reads = place[stage.source], target if stage.addend is None else place[stage.addend]
                highest_level = signals[stage.source].symbols - 1
                native.add_sparse_sum(target, *reads, highest_level, *_sum_arrays(stage))
            case Quantiser():
                native.add_quantiser(target, width, place[stage.source], stage.thresholds)
            case Table():
                places = cells[stage.name].start, place[stage.gate], place[stage.value]
                native.add_table(target, width, *places, stage.transitions, stage.levels)
            case Gating():
                native.add_gating(
                    target, width, place[stage.source], place[stage.gate], stage.levels
                )
            case Direct():
                starts = np.array([place[name] for name in stage.sources], np.int32)
                radices = np.array([signals[name].symbols for name in stage.sources], np.int32)
                outputs = np.zeros(0, np.uint8) if stage.outputs is None else stage.outputs
                places = target, cells[stage.name].start, spare
                sizes = stage.machines, stage.transitions.shape[1], int(stage.reads_token)
                arrays = starts + stage.positions, radices, stage.transitions, outputs
                native.add_direct(*places, *sizes, *arrays)
            case Codebook():
                each = [place[name] + np.arange(signals[name].width) for name in stage.sources]
                sources = np.concatenate(each).astype(np.int32)
                native.add_codebook(target, stage.levels.shape[2], sources, stage.levels)
            case Total():
                sources = np.array([place[name] for name in stage.sources], np.int32)
                native.add_total(
                    target, signals[stage.name].width, stage.shift, stage.floor, sources
                )
    tree = program.decoder
    source = signals[tree.source]
    weights = tree.stacked_weights(padded(source.width))
    children = tree.stacked("parents"), weights, tree.stacked("scales"), tree.stacked("biases")
    native.set_output_tree(place[tree.source], program.tokens, source.symbols - 1, *children)
    if tree.addend is not None:
        native.set_root_addend(place[tree.addend], np.array([tree.addend_scale], np.float32))


def _sum_arrays(stage: SparseSum | WireSum) -> list[NDArray[Any]]:
    """Wires run as blocks: a vector's worth of products with zeros is quicker than a gather."""
    blocks = (
        pack_wires(stage.weights, stage.columns)
        if isinstance(stage, WireSum)
        else (stage.weights, stage.columns)
    )
    rows = padded(len(stage.bias)) // BLOCK_ROWS
    return [*(_pad(each, size=rows) for each in blocks), _pad(stage.bias), _pad(stage.multipliers)]


def _pad(array: NDArray[Any], size: int | None = None) -> NDArray[Any]:
    widths = [(0, 0)] * array.ndim
    widths[0] = 0, (size or padded(len(array))) - len(array)
    return np.pad(array, widths) if widths[0][1] else array
