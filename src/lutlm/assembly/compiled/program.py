"""An assembly as it is stored and run: stages wired together."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.signals import Signal
from lutlm.assembly.compiled.stages import (
    Codebook,
    Direct,
    EncoderStage,
    OutputTree,
    Stage,
    Table,
    fits_nibbles,
    padded,
    reads,
)
from lutlm.assembly.compiled.tree_stages import BinaryTree, Blend, ContextMachine
from lutlm.errors import ModelFileError

_TREE_STAGES = ContextMachine, Blend, BinaryTree
_STAGE_TYPES: dict[str, Any] = {
    stage_type.tag: stage_type for stage_type in (*get_args(Stage), *_TREE_STAGES)
}
_PACKED_FIELD = "embedding"


@dataclass(frozen=True, eq=False)
class Program:
    """For each token the encoder's stages run in order; the decoder then predicts the next token.

    Only machines remember anything. A stage that reads machines not yet run, or their codebook,
    sees their outputs from the token before.
    """

    encoder: tuple[EncoderStage, ...]
    decoder: OutputTree

    @cached_property
    def stages(self) -> dict[str, EncoderStage]:
        return {stage.name: stage for stage in self.encoder}

    @cached_property
    def signals(self) -> dict[str, Signal]:
        early = (stage for stage in self.encoder if isinstance(stage, Table | Direct | Codebook))
        signals = {stage.name: stage.output for stage in early}
        for stage in self.encoder:
            signals[stage.name] = stage.writes(signals)
        return signals

    @property
    def machines(self) -> list[Table | Direct]:
        return [stage for stage in self.encoder if isinstance(stage, Table | Direct)]

    @property
    def tokens(self) -> int:
        return len(self.decoder.token_parents)

    def is_delayed(self, reader: EncoderStage, source: str) -> bool:
        return self._order[source] >= self._order[reader.name]

    @cached_property
    def _order(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.stages)}

    def memory_layout(self) -> tuple[dict[str, slice], dict[str, slice]]:
        """Where a memory holds machines' states, and each signal that outlasts its step."""
        kept = [name for s in self.encoder for name in reads(s) if self.is_delayed(s, name)]
        kept.append(self.decoder.source)
        if self.decoder.addend is not None:
            kept.append(self.decoder.addend)
        cells, signals, used = dict[str, slice](), dict[str, slice](), 0
        for places, names in ((cells, [s.name for s in self.machines]), (signals, kept)):
            for name in dict.fromkeys(names):
                places[name] = slice(used, used + self.signals[name].width)
                used += padded(self.signals[name].width)
        return cells, signals

    def initial_memory(self) -> bytes:
        states, outputs = dict[str, Any](), dict[str, Any]()
        for stage in self.machines:
            if isinstance(stage, Table):
                levels = stage.levels[:, stage.initial_cell & 15].repeat(stage.bank_size)
                states[stage.name], outputs[stage.name] = stage.initial_cell, levels
            else:
                states[stage.name] = stage.initial_states
                outputs[stage.name] = stage.initial_outputs
        for book in self.encoder:
            if isinstance(book, Codebook) and outputs.keys() >= set(book.sources):
                outputs[book.name] = book.look_up(outputs)
        cells, signals = self.memory_layout()
        memory = np.zeros(padded(max(place.stop for place in signals.values())), np.uint8)
        for places, values in ((cells, states), (signals, outputs)):
            for name, place in places.items():
                memory[place] = values.get(name, 0)
        return memory.tobytes()


@dataclass(frozen=True, eq=False)
class TreeProgram:
    """The default model's stages. A memory is the machines' cells, padded, and then the context."""

    context: ContextMachine
    blend: Blend
    decoder: BinaryTree

    @cached_property
    def signals(self) -> dict[str, Signal]:
        return {stage.name: stage.writes({}) for stage in self.encoder}

    @property
    def encoder(self) -> tuple[ContextMachine, Blend]:
        return self.context, self.blend

    @property
    def tokens(self) -> int:
        return self.decoder.tokens


AnyProgram: TypeAlias = Program | TreeProgram


def to_stored(program: AnyProgram) -> tuple[list[dict[str, Any]], dict[str, NDArray[Any]]]:
    """A JSON object for each stage, and the arrays they name. A shared array is stored once.

    A file's description has these objects as `stages`. Each has a `type`, which is its class's
    `tag`, then its plain fields, and `arrays`, which maps its other fields to arrays in the
    file. The output stage is the last. An `embedding` that is stored as uint8 has two signed
    4-bit features in each byte: the first half of a row in the low nibbles, and the second in
    the high.

    The description also has `training`, a record that affects no score. If `carries_state` is
    there and true, `</s>` is stepped like any token; otherwise it leads back to the start state.
    That is every machine at its `initial_cell` or `initial_states`, or for a `Blend` at 7,
    stepped once on `</s>`.
    """
    stages, arrays, names = [], {}, dict[int, str]()
    stage: Any
    for stage in (*program.encoder, program.decoder):
        stored: dict[str, Any] = {"type": stage.tag, "arrays": {}}
        for part in dataclasses.fields(stage):
            value = getattr(stage, part.name)
            if isinstance(value, np.ndarray):
                name = names.setdefault(id(value), f"{stage.name}.{part.name}")
                stored["arrays"][part.name] = name
                if name not in arrays:
                    arrays[name] = _packed(value) if part.name == _PACKED_FIELD else value
            else:
                stored[part.name] = value
        stages.append(stored)
    return stages, arrays


def from_stored(
    stages: Sequence[Mapping[str, Any]], arrays: Mapping[str, NDArray[Any]]
) -> AnyProgram:
    packed = {dict(stored["arrays"]).get(_PACKED_FIELD) for stored in stages}
    arrays = {name: _unpacked(each) if name in packed else each for name, each in arrays.items()}
    *encoder, decoder = found = [_stage_from_stored(stored, arrays) for stored in stages]
    if tuple(map(type, found)) == _TREE_STAGES:
        return TreeProgram(*found)
    return Program(tuple(encoder), decoder)


def _packed(features: NDArray[np.int8]) -> NDArray[Any]:
    """Features of 4 bits become uint8: a row's first half in the low nibbles, and then the rest."""
    if not fits_nibbles(features):
        return features
    low, high = np.hsplit(features.view(np.uint8), 2)
    return np.asarray(low & 15 | high << 4)


def _unpacked(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype != np.uint8:
        return array
    return np.hstack([(array << 4).view(np.int8) >> 4, array.view(np.int8) >> 4])


def _stage_from_stored(stored: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Any:
    parts = dict(stored)
    tag = parts.pop("type")
    if tag not in _STAGE_TYPES:
        raise ModelFileError(f"The model has a stage of unknown type {tag!r}; upgrade lutlm.")
    named = {part: arrays[name] for part, name in dict(parts.pop("arrays")).items()}
    return _STAGE_TYPES[tag](**parts, **named)
