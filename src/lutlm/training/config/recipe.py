"""The typed configuration of a run. Its fields are the keys of a preset or a `--config` file."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Literal

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, FEW_GATES, MAX_WIDTH

BANK_SIZE = 64
VALUE_CODES = 15
_FEWEST_FEATURES = 64


@dataclass(frozen=True)
class Recipe:
    """Everything about a run that does not come from the text. docs/training.md explains."""

    family: Literal["sparse", "monolithic", "product", "cartesian", "float"] = "sparse"
    machines: int = 256  # in each layer
    fit_to_corpus: bool = True

    layers: int = 1
    add_outputs: bool = True
    scale_totals: bool = True
    layer_pace: float = 1.0
    direct: bool = False
    gate: bool = True
    gate_codes: int = FEW_GATES
    feedback: bool = True
    gate_feedback: bool = False
    output_gate: bool = False
    output_density: float = 0.0
    output_codes: int = 29
    tables: Literal["bank", "machine"] = "bank"

    cell: Literal["elman", "gru"] = "gru"
    units: int = 64

    quantiser: Literal["uniform", "codebook", "mixed"] = "uniform"
    codes: int = 15
    bit_cost: float = 0.02

    sparsifier: Literal["projection", "l0"] = "projection"
    prune_by: Literal["block", "wire"] = "block"
    density: float = 0.25
    feedback_density: float = 0.25
    inputs: int | None = None
    feedback_inputs: int | None = None

    softmax: Literal["two-level", "full"] = "two-level"
    classes: int = 64
    class_density: float = 1.0
    word_columns: int = MAX_WIDTH
    row_cost: float = 0.0  # see `classes.find_classes`
    shortcut: bool = True

    embedding: int | None = None  # as wide as a layer if None
    feature_bits: Literal[4, 8] = 8
    word_weights: Literal["tied", "projected", "own"] = "tied"

    epochs: int = 12
    word_dropout: float = 0.0
    input_dropout: float = 0.3
    feedback_dropout: float = 0.0
    layer_dropout: float = 0.1
    output_dropout: float = 0.12
    learning_rate: float = 0.01
    weight_decay: float = 0.2
    streams: int = 128
    window: int = 32  # the tokens of each stream in a batch
    validations: int = 20
    calibrate: bool = False

    teacher_share: float = 0.7
    drawn_streams: float = 0.0  # for each stream of the corpus

    @property
    def width(self) -> int:
        """How many numbers a layer writes."""
        return self.machines if self.family == "sparse" else self.units

    @property
    def features(self) -> int:
        return self.embedding or max(_FEWEST_FEATURES, self.width)

    @property
    def has_direct_layers(self) -> bool:
        """Whether a machine above the first layer is a table over the symbols that it reads."""
        return self.direct or self.family == "cartesian"

    @property
    def banks(self) -> int:
        return self.machines // BANK_SIZE if self.tables == "bank" else self.machines

    @property
    def gates(self) -> int:
        return self.gate_codes if self.gate else 1

    @property
    def sums(self) -> int:
        """For each machine: one for its value, and perhaps one for its gate."""
        return 1 + self.gate

    @property
    def fed_sums(self) -> int:
        return self.feedback * (1 + (self.gate and self.gate_feedback))

    @property
    def fan_in(self) -> int:
        """How many machines of the layer below a sum reads, once pruned."""
        return self._whole_groups(self.inputs or self.density * self.machines)

    @property
    def feedback_fan_in(self) -> int:
        wanted = self.feedback_inputs or self.feedback_density * self.machines
        return self.feedback * self._whole_groups(wanted)

    @property
    def output_fan_in(self) -> int:
        """How many of the new states an output gate reads."""
        reads = self.output_gate and self.output_density > 0
        return reads * self._whole_groups(self.output_density * self.machines)

    @property
    def against_output_gate(self) -> str | None:
        """A key that rules one out. Its table needs one layer of banks on an even grid."""
        needs = {"family": "sparse", "layers": 1, "direct": False, "gate": True, "tables": "bank"}
        needs["quantiser"] = "uniform"
        return next((key for key, value in needs.items() if getattr(self, key) != value), None)

    def total_scale(self, layers: int) -> float:
        """What a total of layers' outputs is multiplied by before it is read."""
        return float(layers**-0.5) if self.scale_totals else 1.0

    def _whole_groups(self, wires: float) -> int:
        group = BLOCK_COLUMNS if self.prune_by == "block" else 1
        return min(self.machines, group * max(1, round(wires / group)))


KEYS = tuple(field.name for field in dataclasses.fields(Recipe))
DROPOUTS = tuple(key for key in KEYS if key.endswith("_dropout"))
