"""From a model's stages back to single machines, which mean the same."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from typing import Any

import numpy as np

from lutlm.assembly.compiled import stages
from lutlm.assembly.compiled.program import AnyProgram, Program, TreeProgram
from lutlm.assembly.graph import Assembly
from lutlm.assembly.machines import INPUT, Delayed, Edge, Machine, Sum
from lutlm.assembly.transducer import Alphabet, Transducer, stateless
from lutlm.assembly.tree_lifting import lift_tree
from lutlm.errors import AssemblyError


def lift(program: AnyProgram, tokens: Alphabet) -> Assembly:
    if isinstance(program, TreeProgram):
        return lift_tree(program, tokens)
    return _Lifter(program, tokens).assembly()


def _count(size: int) -> Alphabet:
    return tuple(range(size))


def _stateless(outputs: int, writes: Any) -> Transducer:
    return stateless(tuple(map(_count, np.shape(writes))), _count(outputs), writes)


class _Lifter:
    def __init__(self, program: Program, tokens: Alphabet) -> None:
        self._program, self._tokens = program, tokens
        self._rows = {s.name: s.rows() for s in program.encoder if isinstance(s, stages.RowLookup)}
        self._machines: dict[str, Machine] = {}
        self._levels: dict[str, tuple[int, ...]] = {}
        # A machine's name is one word, and a stage's need not be.
        self._words: dict[str, str] = {}
        for name in program.stages:
            word = "_".join(name.split())
            while word != name and word in program.stages:
                word += "_"
            self._words[name] = word

    def assembly(self) -> Assembly:
        for stage in self._program.encoder:
            for at in range(self._program.signals[stage.name].width):
                if isinstance(stage, stages.Table):
                    self._add(self._of_table(stage, at))
                elif isinstance(stage, stages.Gating):
                    self._add(self._of_gating(stage, at))
                elif isinstance(stage, stages.Direct):
                    self._add(self._of_direct(stage, at))
                elif isinstance(stage, stages.Total):
                    self._add(self._of_total(stage, at))
        finals = self._finals()
        machines = [
            dataclasses.replace(machine, levels=self._levels[name])
            if name in self._levels
            else machine
            for name, machine in self._machines.items()
        ]
        return Assembly(self._tokens, machines, finals)

    def _add(self, machine: Machine) -> None:
        self._machines[machine.name] = machine

    def _name(self, signal: str, at: int) -> str:
        word = self._words[signal]
        return word if self._program.signals[signal].width == 1 else f"{word}[{at}]"

    def _finals(self) -> list[str]:
        source = self._program.stages[self._program.decoder.source]
        signals = source.sources if isinstance(source, stages.Codebook) else (source.name,)
        widths = {name: self._program.signals[name].width for name in signals}
        return [self._name(name, at) for name in signals for at in range(widths[name])]

    def _of_table(self, stage: stages.Table, at: int) -> Machine:
        reads = [stage.value, stage.gate]
        values, gates = (self._program.signals[name].symbols for name in reads)
        bank = at // stage.bank_size
        cells = stage.transitions[bank, :gates, :, :values].transpose(1, 2, 0)
        cells, reads = (cells, reads) if gates > 1 else (cells[..., 0], reads[:1])
        tapes, codes = tuple(map(_count, cells.shape[1:])), _count(stages.CODES)
        start, first_output = divmod(stage.initial_cell, stages.CODES)
        return Machine(
            self._name(stage.name, at),
            Transducer._of(tapes, codes, codes, start, *np.divmod(cells, stages.CODES)),
            [self._tape(stage, name, at) for name in reads],
            levels=stage.levels[bank].tolist(),
            first_output=first_output,
        )

    def _of_gating(self, stage: stages.Gating, at: int) -> Machine:
        names = stage.gate, stage.source, stage.name
        gates, levels, outputs = (self._program.signals[name].symbols for name in names)
        level = Sum({self._level(stage, stage.source, at): 1}, range(levels - 1))
        transducer = _stateless(outputs, stage.levels[:gates, :levels])
        return Machine(
            self._name(stage.name, at), transducer, [self._tape(stage, stage.gate, at), level]
        )

    def _of_direct(self, stage: stages.Direct, at: int) -> Machine:
        tapes = [_count(self._program.signals[name].symbols) for name in stage.sources]
        places = zip(stage.sources, stage.positions[at].tolist(), strict=True)
        reads = [self._tape(stage, name, position) for name, position in places]
        if stage.reads_token:
            tapes, reads = [self._tokens, *tapes], [INPUT, *reads]
        outputs = stage.transitions if stage.outputs is None else stage.outputs
        tables = [each[at].reshape(-1, *map(len, tapes)) for each in (stage.transitions, outputs)]
        alphabets = tuple(tapes), _count(stage.symbols), _count(len(tables[0]))
        transducer = Transducer._of(*alphabets, int(stage.initial_states[at]), *tables)
        first_output = int(stage.initial_outputs[at])
        return Machine(self._name(stage.name, at), transducer, reads, first_output=first_output)

    def _of_total(self, stage: stages.Total, at: int) -> Machine:
        levels, weights = self._program.signals[stage.name].symbols, defaultdict[Edge, int](int)
        for name in stage.sources:
            weights[self._addend(stage, name, at)] += 1
        total = Sum(weights, range(levels - 1), -stage.floor, 2.0**-stage.shift)
        return Machine(self._name(stage.name, at), _stateless(levels, range(levels)), [total])

    def _addend(self, total: stages.Total, signal: str, at: int) -> Edge:
        """A machine has one set of levels, so each number of a vector needs its own."""
        book = self._program.stages[signal]
        if not isinstance(book, stages.Codebook) or book.levels.shape[2] == 1 or book.sources[1:]:
            return self._level(total, signal, at)
        (row, part), source = divmod(at, book.levels.shape[2]), book.sources[0]
        levels = book.levels[row, : self._program.signals[source].symbols, part]
        code = self._edge(self._program.is_delayed(book, source), source, row)
        self._add(Machine(self._name(signal, at), _stateless(book.output.symbols, levels), [code]))
        return self._edge(self._program.is_delayed(total, signal), signal, at)

    def _edge(self, is_delayed: bool, signal: str, at: int) -> Edge:
        return Delayed(self._name(signal, at)) if is_delayed else self._name(signal, at)

    def _tape(self, reader: stages.EncoderStage, signal: str, at: int) -> Edge | Sum:
        stage = self._program.stages[signal]
        if isinstance(stage, stages.Quantiser):
            thresholds = stage.thresholds.tolist()
            return dataclasses.replace(self._sum(stage.source, at), thresholds=thresholds)
        return self._edge(self._program.is_delayed(reader, signal), signal, at)

    def _sum(self, signal: str, at: int) -> Sum:
        stage = self._program.stages[signal]
        if not isinstance(stage, stages.SparseSum | stages.WireSum):
            return Sum({}, offset=self._rows[signal][:, at])  # type: ignore[arg-type]
        if isinstance(stage, stages.WireSum):
            columns, weights = stage.columns[at], stage.weights[at]
        else:
            block, row = divmod(at, stages.BLOCK_ROWS)
            columns = stage.columns[block, :, None] + np.arange(stages.BLOCK_COLUMNS)
            weights = stage.weights[block, :, row]
        edges = defaultdict[Edge, int](int)
        for column, weight in zip(columns.ravel().tolist(), weights.ravel().tolist(), strict=True):
            edges[self._level(stage, stage.source, column)] += weight
        offset: Any = None if stage.addend is None else self._sum(stage.addend, at)
        if stage.addend in self._rows:
            offset = offset.offset
        scale = int(stage.multipliers[at]) / (1 << stages.MULTIPLIER_BITS)
        return Sum(edges, bias=int(stage.bias[at]), scale=scale, offset=offset)

    def _level(self, reader: stages.EncoderStage, signal: str, at: int) -> Edge:
        """The machine whose level lies there."""
        book, delays = self._program.stages[signal], self._program.is_delayed(reader, signal)
        if not isinstance(book, stages.Codebook):
            return self._edge(delays, signal, at)
        row, part = divmod(at, book.levels.shape[2])
        position = row
        for source in book.sources:
            if position < self._program.signals[source].width:
                break
            position -= self._program.signals[source].width
        levels = tuple(book.levels[row, : self._program.signals[source].symbols, part].tolist())
        delays += self._program.is_delayed(book, source)  # type: ignore[assignment]
        if delays > 1 or self._levels.setdefault(self._name(source, position), levels) != levels:
            raise AssemblyError(
                f"Stage {book.name!r} gives a machine a second set of levels or a second delay, "
                "which single machines cannot show; use the model as it is."
            )
        return self._edge(delays, source, position)
