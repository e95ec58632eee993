"""The configuration of a PyTorch model, as one small group of keys for each part of training.

A field that is not itself a group is a key of a preset or a `--config` file, where all keys are at
the top level. docs/configuration.md explains them. The defaults here give way to a preset's values,
and those to what `fitting.py` makes of the other keys and the corpus.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from lutlm.assembly.compiled.stages import (
    BLOCK_COLUMNS,
    FEW_GATES,
    HIGHEST_LEVEL,
    MANY_GATES,
    MAX_WIDTH,
    MOST_SYMBOLS,
)
from lutlm.training.config.ranges import (
    Count,
    Density,
    DropoutRate,
    Fraction,
    NonNegative,
    Positive,
    Width,
)

BANK_SIZE = 64
VALUE_CODES = 15
_FEWEST_FEATURES = 64


@dataclass(frozen=True)
class QuantisationConfig:
    """The sparse family has at most 16 codes. The others have learnt codes by default.

    A grid over a part of w units needs a w-th power of codes. Tables have room for all the codes,
    even where "mixed" uses fewer. Any quantiser works with any family but "float", and with either
    sparsifier.
    """

    quantiser: Literal["uniform", "codebook", "mixed"] = "uniform"
    codes: Annotated[int, Meta(ge=2, le=MOST_SYMBOLS)] = 15
    bit_cost: NonNegative = 0.02


@dataclass(frozen=True)
class SparsityConfig:
    """A wire is a weight that pruning keeps. Every sum ends with the same number of them.

    A block is 16 sums by 4 inputs, so a density is rounded to a multiple of 4 inputs. Single wires
    are stored singly, but run as the blocks that hold them.
    """

    sparsifier: Literal["projection", "l0"] = "projection"
    prune_by: Literal["block", "wire"] = "block"
    density: Density = 0.25
    feedback_density: Density = 0.25
    inputs: Count | None = None
    feedback_inputs: Count | None = None

    @property
    def by_block(self) -> bool:
        return self.prune_by == "block"


@dataclass(frozen=True)
class EncoderConfig:
    """The recurrent layers.

    Banks and blocks need a multiple of 64 machines; any other number gets "machine" and "wire".

    For m machines of k codes and V tokens, "monolithic" has kV transitions, "product" k^m V for
    each machine, and "cartesian" mkV. There, m must divide `units`. Above the first layer, a
    Cartesian or direct machine with s inputs (2 by default) has k^(1+s). It reads only the layer
    below. A direct machine has feedback only if asked; it then reads one more wire, and its first
    tables are V times as large.
    """

    family: Literal["sparse", "monolithic", "product", "cartesian", "float"] = "sparse"
    machines: Width = 256  # in each layer
    fit_to_corpus: bool = True

    layers: Annotated[int, Meta(ge=1, le=256)] = 1
    add_outputs: bool = True
    scale_totals: bool = True
    layer_pace: Positive = 1.0

    # Of the sparse family.
    direct: bool = False
    gate: bool = True
    # Over 4 cost time with AVX2 and NEON.
    gate_codes: Annotated[int, Meta(ge=2, le=MANY_GATES)] = FEW_GATES
    feedback: bool = True
    gate_feedback: bool = False
    tables: Literal["bank", "machine"] = "bank"

    # Of the others.
    cell: Literal["elman", "gru"] = "gru"
    units: Width = 64

    quantisation: QuantisationConfig = QuantisationConfig()
    sparsity: SparsityConfig = SparsityConfig()

    @property
    def width(self) -> int:
        """How many numbers a layer writes."""
        return self.machines if self.family == "sparse" else self.units

    @property
    def codes(self) -> int:
        return self.quantisation.codes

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
        """How many of a machine's sums have feedback."""
        return self.feedback * (1 + (self.gate and self.gate_feedback))

    @property
    def fan_in(self) -> int:
        """How many machines of the layer below a sum reads, once pruned."""
        return self.wires(self.sparsity.density, self.sparsity.inputs)

    @property
    def feedback_fan_in(self) -> int:
        sparsity = self.sparsity
        return self.feedback * self.wires(sparsity.feedback_density, sparsity.feedback_inputs)

    def wires(self, density: float, count: int | None = None) -> int:
        """`count` wires, or else that fraction of the machines, in whole blocks if need be."""
        block = BLOCK_COLUMNS if self.sparsity.by_block else 1
        return min(self.machines, block * max(1, round((count or density * self.machines) / block)))

    def total_scale(self, layers: int) -> float:
        """What a total of layers' outputs is multiplied by before it is read."""
        return float(layers**-0.5) if self.scale_totals else 1.0


@dataclass(frozen=True)
class GatingConfig:
    """The gate before the decoder. It needs one layer of gated banks on a uniform grid."""

    output_gate: bool = False
    output_density: Fraction = 0.0
    output_codes: Annotated[int, Meta(ge=2, le=HIGHEST_LEVEL)] = 29

    def fan_in(self, encoder: EncoderConfig) -> int:
        """How many of the new states a gate reads."""
        return encoder.wires(self.output_density) if self.output_density else 0


@dataclass(frozen=True)
class WordConfig:
    """A word's features cost room in the file, but no time when scoring."""

    embedding: Width | None = None  # as wide as a layer if None
    feature_bits: Literal[4, 8] = 8
    word_weights: Literal["tied", "projected", "own"] = "tied"

    def features(self, encoder: EncoderConfig) -> int:
        return self.embedding or max(_FEWEST_FEATURES, encoder.width)


@dataclass(frozen=True)
class DecoderConfig:
    """Up to 128 tokens, each is a class of its own, so both kinds of softmax are the same."""

    softmax: Literal["two-level", "full"] = "two-level"
    classes: Count = 64
    class_density: Density = 1.0
    word_columns: Count = MAX_WIDTH
    row_cost: NonNegative = 0.0  # see `classes.find_classes`
    shortcut: bool = True


@dataclass(frozen=True)
class DropoutConfig:
    word_dropout: DropoutRate = 0.0
    input_dropout: DropoutRate = 0.3
    feedback_dropout: DropoutRate = 0.0
    layer_dropout: DropoutRate = 0.1
    output_dropout: DropoutRate = 0.12


@dataclass(frozen=True)
class NetworkConfig:
    """All that the network itself depends on."""

    words: WordConfig = WordConfig()
    encoder: EncoderConfig = EncoderConfig()
    gating: GatingConfig = GatingConfig()
    decoder: DecoderConfig = DecoderConfig()
    dropout: DropoutConfig = DropoutConfig()

    @property
    def features(self) -> int:
        return self.words.features(self.encoder)


@dataclass(frozen=True)
class LearningConfig:
    epochs: Count = 12
    learning_rate: Positive = 0.01
    weight_decay: NonNegative = 0.2
    streams: Annotated[int, Meta(ge=1, le=1 << 16)] = 128
    window: Annotated[int, Meta(ge=1, le=1 << 16)] = 32  # the tokens of each stream in a batch
    validations: Count = 20
    calibrate: bool = False  # it needs 10,000 tokens of validation text, and time left

    teacher_share: Fraction = 0.7
    drawn_streams: Annotated[float, Meta(ge=0, le=100)] = 0.0  # for each stream of the corpus


@dataclass(frozen=True)
class Recipe:
    """Everything about a run that does not come from the text."""

    network: NetworkConfig = NetworkConfig()
    learning: LearningConfig = LearningConfig()

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> "Recipe":
        return cls().with_keys(keys)

    def to_keys(self) -> dict[str, Any]:
        return {field.name: value for field, value in _leaves(self)}

    def with_keys(self, keys: Mapping[str, Any]) -> "Recipe":
        if unknown := keys.keys() - KEY_TYPES.keys():
            raise ValueError(f"it has an unknown key, {min(unknown)!r}")
        return _replaced(self, keys)  # type: ignore[no-any-return]


def _leaves(group: Any) -> Iterator[tuple[dataclasses.Field[Any], Any]]:
    for field in dataclasses.fields(group):
        value = getattr(group, field.name)
        yield from _leaves(value) if dataclasses.is_dataclass(value) else [(field, value)]


def _replaced(group: Any, keys: Mapping[str, Any]) -> Any:
    fields = {
        name: _replaced(old, keys) if dataclasses.is_dataclass(old) else keys.get(name, old)
        for name, old in vars(group).items()
    }
    return type(group)(**fields)


KEY_TYPES = {field.name: field.type for field, _ in _leaves(Recipe())}
