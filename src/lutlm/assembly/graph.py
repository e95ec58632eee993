"""Stages wired together, and their stored form."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.stages import EncoderStage, OutputTree, RowLookup, Signal, Stage, Table
from lutlm.errors import ModelFileError

_STAGE_TYPES = {stage_type.tag: stage_type for stage_type in get_args(Stage)}


@dataclass(frozen=True, eq=False)
class Assembly:
    """For each token the encoder's stages run in order; the decoder then predicts the next token.

    Only tables remember anything. A stage that reads a table not yet run sees its outputs from
    the token before.
    """

    encoder: tuple[EncoderStage, ...]
    decoder: OutputTree
    signals: dict[str, Signal] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        names = [stage.name for stage in self.encoder]
        if len(set(names)) != len(names):
            raise ValueError("two stages have the same name")
        self.signals.update((table.name, table.output) for table in self.tables)
        for stage in self.encoder:
            self.signals[stage.name] = stage.writes(self.signals)
            if isinstance(stage, RowLookup) and len(stage.embedding) != self.tokens:
                raise ValueError(f"stage {stage.name!r} and the decoder differ in vocabulary")
        self.decoder.check_signals(self.signals)

    @property
    def tables(self) -> list[Table]:
        return [stage for stage in self.encoder if isinstance(stage, Table)]

    @property
    def tokens(self) -> int:
        return len(self.decoder.token_parents)

    def memory_layout(self) -> tuple[dict[str, slice], dict[str, slice]]:
        """Where a memory holds each table's cells, and each signal that outlasts its step."""
        kept = [table.name for table in self.tables]
        if self.decoder.addend is not None:
            kept.append(self.decoder.addend)
        cells, signals, used = dict[str, slice](), dict[str, slice](), 0
        for places, names in ((cells, kept[: len(self.tables)]), (signals, kept)):
            for name in names:
                places[name] = slice(used, used := used + self.signals[name].width)
        return cells, signals

    def initial_memory(self) -> bytes:
        cells, signals = self.memory_layout()
        memory = np.zeros(max(place.stop for place in signals.values()), np.uint8)
        for table in self.tables:
            levels = table.levels[:, table.initial_cell & 15].repeat(table.bank_size)
            memory[cells[table.name]], memory[signals[table.name]] = table.initial_cell, levels
        return memory.tobytes()

    def to_stored(self) -> tuple[list[dict[str, Any]], dict[str, NDArray[Any]]]:
        """A JSON object for each stage, and the arrays they name. A shared array is stored once."""
        stages, arrays, names = [], {}, dict[int, str]()
        stage: Stage
        for stage in (*self.encoder, self.decoder):
            stored: dict[str, Any] = {"type": stage.tag, "arrays": {}}
            for part in dataclasses.fields(stage):
                value = getattr(stage, part.name)
                if isinstance(value, np.ndarray):
                    name = names.setdefault(id(value), f"{stage.name}.{part.name}")
                    stored["arrays"][part.name], arrays[name] = name, value
                else:
                    stored[part.name] = value
            stages.append(stored)
        return stages, arrays

    @classmethod
    def from_stored(
        cls, stages: Sequence[Mapping[str, Any]], arrays: Mapping[str, NDArray[Any]]
    ) -> Assembly:
        *encoder, decoder = (_stage_from_stored(stored, arrays) for stored in stages)
        if not isinstance(decoder, OutputTree) or any(isinstance(s, OutputTree) for s in encoder):
            raise ValueError("the last stage, and no other, must be an output tree")
        return cls(tuple(encoder), decoder)


def _stage_from_stored(stored: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Any:
    parts = dict(stored)
    tag = parts.pop("type")
    if tag not in _STAGE_TYPES:
        raise ModelFileError(f"The model has a stage of unknown type {tag!r}; upgrade lutlm.")
    named = {part: arrays[name] for part, name in dict(parts.pop("arrays")).items()}
    return _STAGE_TYPES[tag](**parts, **named)
