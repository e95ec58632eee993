"""The NumPy stepper: what an assembly means, written to be read. The kernels must agree with it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.program import Program
from lutlm.assembly.compiled.stages import (
    BLOCK_COLUMNS,
    MULTIPLIER_BITS,
    Codebook,
    Direct,
    Gating,
    Quantiser,
    RowLookup,
    SparseSum,
    Table,
    Total,
    WireSum,
)

Signals = dict[str, NDArray[Any]]


class Stepper:
    def __init__(self, program: Program, end: int, carries_state: bool = False) -> None:
        self._program = program
        self._restarts_after = None if carries_state else end
        self._layout = program.memory_layout()
        self._rows = {s.name: s.rows() for s in program.encoder if isinstance(s, RowLookup)}
        tree = program.decoder
        self._branches = len(tree.branch_parents)
        self._parents = tree.stacked("parents")
        self._weights = tree.stacked_weights(program.signals[tree.source].width)
        self._scales = tree.stacked("scales").astype(np.float64)
        self._biases = tree.stacked("biases").astype(np.float64)
        by_parent = np.argsort(self._parents, kind="stable")
        self._children = np.split(by_parent, np.cumsum(np.bincount(self._parents))[:-1])
        self._start = self._advance(program.initial_memory(), end)

    def start(self) -> bytes:
        return self._start

    def step(self, memory: bytes, token: int) -> tuple[float, bytes]:
        _, signals = self._unpack(memory)
        log2_prob, child = 0.0, self._branches + token
        while child >= 0:
            node = self._parents[child]
            log2_prob += self._log2_softmax(node, signals)[self._children[node].searchsorted(child)]
            child = node - 1
        following = self._start if token == self._restarts_after else self._advance(memory, token)
        return float(log2_prob) * math.log10(2), following

    def distribution(self, memory: bytes) -> NDArray[np.float64]:
        _, signals = self._unpack(memory)
        log2_probs = np.zeros(len(self._parents))
        for node, children in enumerate(self._children):
            above = log2_probs[node - 1] if node else 0.0
            log2_probs[children] = above + self._log2_softmax(node, signals)
        return np.exp2(log2_probs[self._branches :])

    def _log2_softmax(self, node: int, signals: Signals) -> NDArray[np.float64]:
        tree, children = self._program.decoder, self._children[node]
        sums = self._weights[children] @ signals[tree.source].astype(np.int32)
        logits = self._scales[children] * sums + self._biases[children]
        if node == 0 and tree.addend is not None:
            logits += tree.addend_scale * signals[tree.addend][: len(children)].astype(np.float64)
        logits -= logits.max()
        return np.asarray(logits - np.log2(np.exp2(logits).sum()))

    def _advance(self, memory: bytes, token: int) -> bytes:
        cells, signals = self._unpack(memory)
        for stage in self._program.encoder:
            match stage:
                case RowLookup():
                    signals[stage.name] = self._rows[stage.name][token]
                case SparseSum() | WireSum():
                    signals[stage.name] = _sparse_sum(stage, signals)
                case Quantiser():
                    signals[stage.name] = (signals[stage.source][:, None] > stage.thresholds).sum(1)
                case Table():
                    cells[stage.name], signals[stage.name] = _table(stage, cells, signals)
                case Gating():
                    signals[stage.name] = stage.levels[signals[stage.gate], signals[stage.source]]
                case Direct():
                    entries = self._entries(stage, cells, signals, token)
                    outputs = stage.transitions if stage.outputs is None else stage.outputs
                    cells[stage.name] = stage.transitions[entries]
                    signals[stage.name] = outputs[entries]
                case Codebook():
                    signals[stage.name] = stage.look_up(signals)
                case Total():
                    total = sum(signals[name].astype(np.int32) for name in stage.sources)
                    signals[stage.name] = stage.rounded(total)
        following = np.zeros(len(memory), np.uint8)
        for places, values in zip(self._layout, (cells, signals), strict=True):
            for name, place in places.items():
                following[place] = values[name].astype(np.uint8)
        return following.tobytes()

    def _entries(
        self, stage: Direct, cells: Signals, signals: Signals, token: int
    ) -> tuple[NDArray[Any], ...]:
        inputs = np.full(stage.machines, token * stage.reads_token, np.int64)
        for name, positions in zip(stage.sources, stage.positions.T, strict=True):
            inputs = inputs * self._program.signals[name].symbols + signals[name][positions]
        return np.arange(stage.machines), cells[stage.name], inputs

    def _unpack(self, memory: bytes) -> tuple[Signals, Signals]:
        cells, signals = self._layout
        unsigned, signed = np.frombuffer(memory, np.uint8), np.frombuffer(memory, np.int8)
        return {name: unsigned[place] for name, place in cells.items()}, {
            name: (signed if self._program.signals[name].kind == "sums" else unsigned)[place]
            for name, place in signals.items()
        }


def _sparse_sum(stage: SparseSum | WireSum, signals: Signals) -> NDArray[Any]:
    levels = signals[stage.source].astype(np.int32)
    if isinstance(stage, WireSum):
        sums = (stage.weights * levels[stage.columns]).sum(1)
    else:
        blocks = levels[stage.columns[..., None] + np.arange(BLOCK_COLUMNS)]
        sums = np.einsum("rbic,rbc->ri", stage.weights, blocks).ravel()
    half = 1 << MULTIPLIER_BITS - 1
    rescaled = (_saturate(sums + stage.bias, 16) * stage.multipliers + half) >> MULTIPLIER_BITS
    return _saturate(rescaled + (0 if stage.addend is None else signals[stage.addend]), 8)


def _table(stage: Table, cells: Signals, signals: Signals) -> tuple[NDArray[Any], NDArray[Any]]:
    bank = np.arange(stage.machines) // stage.bank_size
    state = cells[stage.name] >> 4
    following = stage.transitions[bank, signals[stage.gate], state, signals[stage.value]]
    return following, stage.levels[bank, following & 15]


def _saturate(numbers: NDArray[Any], bits: int) -> NDArray[Any]:
    return np.asarray(numbers.clip(-(1 << bits - 1), (1 << bits - 1) - 1))
