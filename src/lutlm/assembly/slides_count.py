"""Transitions as Shopov & Mihov (2023) count them: each state with each input that can reach it."""

from __future__ import annotations

from collections import Counter

import numpy as np

from lutlm.assembly.compiled import stages
from lutlm.assembly.compiled.program import Program

CELL = "machines"  # the first stage of the monolithic, product and Cartesian families
_TOKEN = "<input>"  # stands among the names of the stages that a machine reads


def count_in_program(program: Program) -> int | None:
    """None if an edge is delayed. The parts of a product count as the one machine they form."""
    count = 0
    for stage in program.machines:
        states = stage.transitions.shape[1] if isinstance(stage, stages.Direct) else _codes(stage)
        if stage.name == CELL and stage.machines > 1 and CELL in stages.reads(stage):
            count += states**stage.machines * program.tokens
            continue
        wires = Counter[str]()
        if not _gather_wires(program, stage, 1, wires):
            return None
        inputs = program.tokens if wires.pop(_TOKEN, 0) else 1
        for writer in program.machines:
            if writer.name in wires:
                inputs *= _codes(writer) ** min(wires[writer.name], writer.machines)
        count += stage.machines * states * inputs
    return count


def _gather_wires(
    program: Program, reader: stages.EncoderStage, each: int, wires: Counter[str]
) -> bool:
    """Add up the wires that reach `reader` from each stage of machines. False if one is delayed."""
    sources = [(name, each) for name in stages.reads(reader)]
    match reader:
        case stages.RowLookup() | stages.Direct(reads_token=True):
            wires[_TOKEN] = 1
        case stages.SparseSum():
            sources[0] = reader.source, reader.columns.shape[1] * stages.BLOCK_COLUMNS
        case stages.WireSum():
            sources[0] = reader.source, reader.columns.shape[1]
        case stages.Quantiser() if not len(reader.thresholds):  # the gate of a bank that has none
            sources = []
        case stages.Total():  # a wire from a total of layers stands for one from the last of them
            sources = sources[-1:]
    for name, number in sources:
        source = program.stages[name]
        if program.is_delayed(reader, name):
            return False
        if isinstance(source, stages.Table | stages.Direct):
            wires[name] += number
        elif not _gather_wires(program, source, number, wires):
            return False
    return True


def _codes(stage: stages.Table | stages.Direct) -> int:
    """A bank has room for 16, and fills it by repeating its last code's level."""
    if isinstance(stage, stages.Direct):
        return stage.symbols
    return int(np.nonzero(np.diff(stage.levels))[1].max(initial=-1)) + 2
