"""From machines built by hand to stages, and with a decoder to a language model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutlm.assembly.compiled import stages
from lutlm.assembly.compiled.program import Program
from lutlm.assembly.graph import Assembly
from lutlm.assembly.language_model import AssemblyModel
from lutlm.assembly.machines import INPUT, Delayed, Edge, Machine, Sum, source_of
from lutlm.assembly.transducer import places_in, require_type
from lutlm.automata.graph import vocabulary_of
from lutlm.core.model import LanguageModel
from lutlm.errors import AssemblyError
from lutlm.text.tokenizing.tokenizers import END
from lutlm.text.vocabulary import Vocabulary

# A symbol lights two levels, so that two int8 weights give its logit in 15 bits.
_COARSE, _FINE = 127, 1
_LARGEST_LOGIT = 100  # a token's logits share a scale, so a huge one would coarsen the rest


def with_decoder(
    assembly: Assembly, logits: Mapping[str, ArrayLike], *, unit: str = "word"
) -> LanguageModel:
    """The assembly with a decoder, as a model that saves and runs like a trained one.

    The assembly first reads `</s>`, which its alphabet must have. `logits` gives each final machine
    a row for each of its outputs, with a natural logarithm for each input symbol. The next token is
    drawn from the softmax of the sum of the rows.

    Logits must lie within ±100, so no token is impossible, and each is kept to 1/32,000 of its
    token's largest. A machine may have up to 256 states and outputs. Machines built by hand are
    stepped one at a time, so they are slower than a trained layer's.
    """
    require_type(assembly, Assembly, "The first argument", "an Assembly")
    require_type(logits, Mapping, "The second argument", "a dict of each final machine's logits")
    if END not in assembly.alphabet:
        raise AssemblyError(f"Add {END} to the alphabet: it is read first, and predicted last.")
    tokenizer = vocabulary_of([each for each in assembly.alphabet if each != END], unit).tokenizer
    vocabulary = Vocabulary(tokenizer, tuple(map(str, assembly.alphabet)))
    codebook, decoder = _decoder(assembly, _checked_logits(assembly, logits))
    return AssemblyModel(Program((*lower(assembly), codebook), decoder), vocabulary)


def lower(assembly: Assembly) -> list[stages.EncoderStage]:
    """A stage for each machine, under its name. The other stages' names have a space."""
    for name, machine in assembly.machines.items():
        sizes = len(machine.transducer.states), len(machine.transducer.outputs)
        if max(sizes) > stages.MOST_SYMBOLS:
            raise AssemblyError(
                f"Machine {name!r} has over {stages.MOST_SYMBOLS} states or outputs, the most that "
                "the runtime holds in a byte; split it into smaller machines."
            )
    lowered: list[stages.EncoderStage] = [
        _register(assembly.machines[n]) for n in assembly._delayed
    ]
    for name, machine in assembly.machines.items():
        signals = []
        for tape, read in enumerate(machine.reads):
            if isinstance(read, Sum):
                lowered += _sum(assembly, read, f"{name} {tape}")
                thresholds = np.array(read.thresholds, np.int8)
                lowered.append(stages.Quantiser(f"{name} {tape}", lowered[-1].name, thresholds))
            signals.append(lowered[-1].name if isinstance(read, Sum) else _signal(read))
        lowered.append(_direct(machine, signals, assembly._tapes[name]))
    return lowered


def _signal(edge: Edge) -> str:
    return f"{edge.machine} delayed" if isinstance(edge, Delayed) else edge


def _register(machine: Machine) -> stages.Direct:
    """Stands before every machine, and so copies this one's output from the token before."""
    copies = np.arange(len(machine.transducer.outputs)).astype(np.uint8)[None, None]
    tables, zero = (np.zeros_like(copies), copies), np.zeros(1, np.uint8)
    name, position = _signal(Delayed(machine.name)), np.zeros((1, 1), np.int16)
    return stages.Direct(name, False, (machine.name,), position, *tables, copies.size, zero, zero)


def _direct(machine: Machine, signals: list[str], tapes: list[NDArray[np.intp]]) -> stages.Direct:
    transducer, sources = machine.transducer, tuple(name for name in signals if name != INPUT)
    states, reads_token = len(transducer.states), len(sources) < len(signals)
    # The stage's table has the token first, and once, however many tapes read it.
    sizes = [len(places) for name, places in zip(signals, tapes, strict=True) if name != INPUT]
    tokens = len(tapes[signals.index(INPUT)]) if reads_token else 1
    state, token, *others = np.indices((states, tokens, *sizes), sparse=True)
    arriving = [token if name == INPUT else others.pop(0) for name in signals]
    entries = state + 0 * token, *(places[at] for places, at in zip(tapes, arriving, strict=True))
    transitions, outputs = (
        np.ascontiguousarray(table[entries].reshape(1, states, -1), np.uint8)
        for table in (transducer.targets, transducer.writes)
    )
    return stages.Direct(
        machine.name,
        reads_token,
        sources,
        np.zeros((1, len(sources)), np.int16),
        transitions,
        None if np.array_equal(transitions, outputs) else outputs,
        len(transducer.outputs),
        np.array([transducer.states.index(transducer.start)], np.uint8),
        np.array([transducer.outputs.index(machine.first_output)], np.uint8),
    )


def _sum(assembly: Assembly, read: Sum, name: str) -> list[stages.EncoderStage]:
    """The last stage writes the total."""
    if not read.weights and not isinstance(read.offset, Sum):
        totals = [read.total(lambda _: 0, symbol) for symbol in range(len(assembly.alphabet))]
        return [_offsets(f"{name} offset", totals)]
    before: list[stages.EncoderStage] = []
    if isinstance(read.offset, Sum):
        before = _sum(assembly, read.offset, f"{name} inner")
    elif read.offset is not None:
        before = [_offsets(f"{name} offset", read.offset)]
    # A stage must read something, and a weight of 0 on any machine changes nothing.
    weights = read.weights or {next(iter(assembly.machines)): 0}
    sources = [assembly.machines[source_of(edge)] for edge in weights]
    levels = np.zeros((len(sources), max(len(m.transducer.outputs) for m in sources), 1), np.int8)
    for row, source in zip(levels, sources, strict=True):
        for output in range(len(source.transducer.outputs)):
            row[output] = min(source.level(output), stages.HIGHEST_LEVEL)
    codebook = stages.Codebook(f"{name} levels", tuple(map(_signal, weights)), levels)
    total = stages.WireSum(
        f"{name} sum",
        codebook.name,
        before[-1].name if before else None,
        np.array([list(weights.values())], np.int8),
        np.arange(len(sources), dtype=np.int16)[None],
        np.array([read.bias], np.int32),
        # One short of a scale of 1 gives the same for every sum that 8 bits can tell apart.
        np.array([min(read.multiplier, (1 << stages.MULTIPLIER_BITS) - 1)], np.int16),
    )
    return [*before, codebook, total]


def _offsets(name: str, offsets: Sequence[int]) -> stages.RowLookup:
    embedding = np.array(offsets, np.int8)[:, None], np.ones(len(offsets), np.int16)
    projection = np.ones((1, 1), np.int8), np.array([1 << stages.BIAS_FRACTION_BITS], np.int16)
    return stages.RowLookup(name, *embedding, *projection, 0, np.zeros(1, np.int16))


def _checked_logits(assembly: Assembly, logits: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
    places_in(assembly.finals, list(logits), "The logits name", "the final machines")
    checked = {}
    for name in assembly.finals:
        shape = len(assembly.machines[name].transducer.outputs), len(assembly.alphabet)
        try:
            checked[name] = np.asarray(logits.get(name, ()), np.float64)
        except (TypeError, ValueError):
            checked[name] = np.zeros(0)
        if checked[name].shape != shape or not (abs(checked[name]) <= _LARGEST_LOGIT).all():
            raise AssemblyError(
                f"Give final machine {name!r} {shape[0]} rows of {shape[1]} logits, none beyond "
                f"±{_LARGEST_LOGIT}: a row for each output, a logit for each input symbol."
            )
    return checked


def _decoder(
    assembly: Assembly, logits: dict[str, NDArray[Any]]
) -> tuple[stages.Codebook, stages.OutputTree]:
    codes, tokens = max(map(len, logits.values())), len(assembly.alphabet)
    if 2 * codes * len(logits) > stages.MAX_WIDTH:
        raise AssemblyError(
            f"The final machines have too many outputs for a decoder; keep their number times the "
            f"most that one has within {stages.MAX_WIDTH // 2:,}."
        )
    lit = np.kron(np.eye(codes), [_COARSE, _FINE]).astype(np.int8)
    codebook = stages.Codebook("final levels", tuple(logits), np.tile(lit, (len(logits), 1, 1)))
    rows = [np.pad(each, ((0, codes - len(each)), (0, 0))) for each in logits.values()]
    bits = np.concatenate(rows).T / math.log(2)
    scales = (np.maximum(abs(bits).max(1), 1e-9) / (127 * _COARSE)).astype(np.float32)
    coarse = np.rint(bits / scales[:, None] / _COARSE)
    fine = np.rint(bits / scales[:, None] - _COARSE * coarse)
    weights = np.stack([coarse, fine], 2).reshape(tokens, -1).astype(np.int8)
    children = np.zeros(tokens, np.int32), weights, scales, np.zeros(tokens, np.float32)
    no_branches = children[0][:0], weights[:0], scales[:0], scales[:0]
    return codebook, stages.OutputTree("the decoder", codebook.name, *no_branches, *children)
