"""Dewdney's (1977) and Indyk's (1995) networks, which hold the state as a few one-hot digits.

A state's number is a cell of a square board. For each symbol, digit position and digit value, a
parent matrix marks the states that the symbol takes to a state with that digit. The blocks of
units feed each other in a ring, one sub-step each, and only one is active at a time:

    digits -> axes (Indyk: the board's row and column) -> detectors of the parent matrices
           -> candidates (a matrix's cover AND its symbol) -> digits (OR over symbols)
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lutlm.automata.graph import Graph, vocabulary_of
from lutlm.rnn.encodings import covers, plan
from lutlm.rnn.encodings.covers import Cells, Detectors
from lutlm.rnn.encodings.plan import Options, Parts, Plan
from lutlm.rnn.weights import Matrix
from lutlm.support.arrays import Floats, Indices

_USUAL_PERMUTATIONS = 8
_ARCS_TO_RENUMBER = 300_000  # a few seconds of work


def dewdney(graph: Graph, options: Options) -> Plan:
    """Two digits: O(k n^(3/4)) units."""
    return _plan(graph, graph, 2, options)


def indyk(graph: Graph, options: Options) -> Plan:
    """Four digits: about O(k sqrt(n)) units."""
    return _plan(graph, graph, 4, options)


def bits(graph: Graph, options: Options) -> Plan:
    """Indyk's network for the automaton that reads each symbol bit by bit: about O(sqrt(n k)).

    A ring of clock units passes on bit j of the input during the j-th round.
    """
    return _plan(graph, _spelt_in_bits(graph), 4, options, plan.bit_count(graph.alphabet_size))


@dataclass(frozen=True)
class _Board:
    numbers: Indices  # each state's cell
    base: int
    digits: int

    @property
    def side(self) -> int:
        return int(self.base ** (self.digits // 2))

    @property
    def units(self) -> int:
        return self.digits * self.base

    def digit_units(self, states: Indices) -> Indices:
        """For each state, the unit of each of its digits."""
        positions = np.arange(self.digits)
        values = self.numbers[states, None] // self.base ** positions[::-1] % self.base
        return np.asarray(positions * self.base + values)

    def cover(self, matrix: Indices, states: Indices, matrices: int, activation: str) -> Detectors:
        cells = Cells(
            matrix, *np.divmod(self.numbers[states], self.side), matrices, (self.side,) * 2
        )
        return covers.lines_and_layers(cells, activation)

    def axes(self) -> Matrix:
        """With a bias of -1, the one-hot row and column from four digits."""
        axis, place = np.divmod(np.arange(2 * self.side), self.side)
        pairs = np.stack([place // self.base, self.base + place % self.base]) + 2 * self.base * axis
        return plan.ones(np.arange(2 * self.side), pairs, (2 * self.side, self.units))


def _plan(graph: Graph, machine: Graph, digits: int, options: Options, rounds: int = 0) -> Plan:
    """`machine` is what the ring runs: `graph` itself, or with `rounds` its spelling in bits."""
    board, detectors = _best_board(machine, digits, options)
    sizes = {
        "axes": 2 * board.side if digits == 4 else 0,
        "detectors": len(detectors),
        "candidates": machine.alphabet_size * board.units,
        "digits": board.units,
        "clock": 4 * rounds,
        "gates": 2 * rounds,
    }
    layers, output = _readout(graph, board, options)
    units, readout_units = sum(sizes.values()), sum(len(bias) for _, bias in layers)

    def build() -> Parts:
        candidates = np.arange(sizes["candidates"])
        symbols, digit_units = np.divmod(candidates, board.units)
        from_input = plan.ones(candidates, symbols, (len(candidates), machine.alphabet_size))
        wires = {
            "detectors_from_axes" if digits == 4 else "detectors_from_digits": _on_axes(detectors),
            "candidates_from_detectors": detectors.signed_sums(len(candidates)),
            "digits_from_candidates": plan.ones(
                digit_units, candidates, (board.units, len(candidates))
            ),
            **({"axes_from_digits": board.axes()} if digits == 4 else {}),
        }
        if rounds:
            wires |= _clock(rounds) | {
                "candidates_from_gates": sparse.hstack([from_input] * rounds)
            }
            codes = plan.two_rail_codes(graph.alphabet_size)
            inputs = plan.stacked(sizes, 2 * rounds, gates=sparse.identity(2 * rounds))
        else:
            codes, inputs = None, plan.stacked(sizes, graph.alphabet_size, candidates=from_input)
        first_digits = np.isin(np.arange(board.units), board.digit_units(graph.starts))
        (reads_digits, bias), *later = layers
        reads_all = plan.stacked(sizes, len(bias), digits=reads_digits.T).T
        return {
            "recurrent": plan.blocks(sizes, **wires),
            "input": inputs,
            "symbol_codes": codes,
            "bias": plan.joined(sizes, axes=-1, detectors=detectors.bias, candidates=-1, gates=-1),
            "initial": plan.joined(sizes, digits=first_digits, clock=np.arange(4 * rounds) == 0),
            "readout": [(reads_all, bias), *later],
            **output(),
        }

    weights = (
        _on_axes(detectors).nnz + (3 + rounds) * units + plan.output_weights(graph, readout_units)
    )
    substeps = (4 if digits == 4 else 3) * max(rounds, 1)
    return Plan(units, weights, build, substeps, readout_units, keeps_weights=options.readout)


def _best_board(machine: Graph, digits: int, options: Options) -> tuple[_Board, Detectors]:
    """The states' own numbering, then random ones. A numbering changes only the size."""
    base = math.isqrt(machine.states - 1) + 1
    base = math.isqrt(base - 1) + 1 if digits == 4 else base
    random, best = np.random.default_rng(options.seed), None
    affordable = _ARCS_TO_RENUMBER // (machine.arcs + 1)
    for attempt in range(options.permutations or min(_USUAL_PERMUTATIONS, 1 + affordable)):
        numbers = random.permutation(machine.states) if attempt else np.arange(machine.states)
        board = _Board(numbers, base, digits)
        parents = machine.symbols[:, None] * board.units + board.digit_units(machine.targets)
        matrices = machine.alphabet_size * board.units
        detectors = board.cover(
            parents.ravel(), machine.sources.repeat(digits), matrices, options.activation
        )
        if best is None or len(detectors) < len(best[1]):
            best = board, detectors
    assert best is not None
    return best


def _on_axes(detectors: Detectors) -> Matrix:
    return sparse.hstack([detectors.by_row, detectors.by_column], format="csr")


def _clock(rounds: int) -> dict[str, Matrix]:
    """A gate opens two sub-steps into its round, just as the detectors fire."""
    ticks, gates = np.arange(4 * rounds), np.arange(2 * rounds)
    return {
        "clock_from_clock": plan.ones((ticks + 1) % len(ticks), ticks, (len(ticks),) * 2),
        "gates_from_clock": plan.ones(gates, gates // 2 * 4 + 1, (len(gates), len(ticks))),
    }


def _state_readout(graph: Graph, board: _Board) -> list[tuple[Matrix, Floats]]:
    """A unit for each state. A linear output alone could only add up a term for each digit."""
    states = np.arange(graph.states)
    matches = plan.ones(states[:, None], board.digit_units(states), (graph.states, board.units))
    return [(matches, np.full(graph.states, 1.0 - board.digits))]


def _readout(
    graph: Graph, board: _Board, options: Options
) -> tuple[list[tuple[Matrix, Floats]], Callable[[], Parts]]:
    """The layers, and what builds the output on them. A language needs only a cover."""
    if options.readout and not options.accepting:
        states = np.arange(graph.states)
        return _state_readout(graph, board), lambda: plan.one_hot_output(graph, states, options)
    finals = np.flatnonzero(graph.final)
    detectors = board.cover(np.zeros_like(finals), finals, 1, options.activation)
    axes = [(board.axes(), np.full(2 * board.side, -1.0))] if board.digits == 4 else []
    layers, is_final = [*axes, (_on_axes(detectors), detectors.bias)], detectors.signed_sums(1)
    if options.accepting:
        return layers, lambda: {"output": is_final}
    forbids_end = np.append(np.zeros(graph.alphabet_size), -np.inf)[:, None]
    return [*layers, (-is_final, np.ones(1))], lambda: {"output": forbids_end}


def _spelt_in_bits(graph: Graph) -> Graph:
    """The old states keep their numbers. A new one is an old one with some bits read."""
    count, width = graph.states, plan.bit_count(graph.alphabet_size)
    at, arcs = graph.sources, []
    for left in reversed(range(width)):
        keys = (graph.sources << width | graph.symbols) >> left
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        reached = count + which if left else graph.targets
        arcs.append((at[firsts], keys[firsts] & 1, reached[firsts], np.ones(len(firsts))))
        at, count = reached, count + (len(firsts) if left else 0)
    sources, symbols, targets, weights = map(np.concatenate, zip(*arcs, strict=True))
    none = np.zeros(count)
    return Graph.build(
        vocabulary_of("01", "word"), none, none, (sources, symbols, targets, weights)
    )
