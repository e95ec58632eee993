"""The recipe of the default model, and how it follows the size of the corpus."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from lutlm.assembly.compiled.tree_stages import LONGEST_RUN, SLICE
from lutlm.assembly.costs import TreeShape
from lutlm.training.config.ranges import Count, DropoutRate, Positive, Width
from lutlm.training.config.recipe import LearningConfig

USUAL_LEARNING_RATE = 0.01

_MACHINES = {"fast": 2 * SLICE, "default": 4 * SLICE}
# An uneven tree predicts a little better, and has longer paths.
_BALANCES = {"fast": 0.3, "default": 0.2}
_TREE_TOKENS = {"fast": 3_000_000, "default": 6_000_000}
_TUNED_TOKENS, _TUNED_VOCABULARY, _TUNED_ROWS = 930_000, 10_000, 21_000
_ROWS_POWER = 0.408
_MOST_ROWS = 200_000  # so that training takes under 2 GB, however long the text
_SMALL_VOCABULARY = 1000
_TOKENS_PER_ROW = 3  # a run that is seen less often gets none
_STORED_TREE_TOKENS = "scouting_tokens"  # its name in a checkpoint


@dataclass(frozen=True)
class Rates:
    """A rate is for something seen once, and falls as a power of the times that it is seen."""

    word: float
    run: float
    group: float
    row_power: float
    node: float
    node_power: float
    # The fraction of a rate by which a visit shrinks a row, or a node's weights.
    row_decay: float
    node_decay: float
    # The chance that a visit skips the row of a rare word or run.
    word_cut: float
    run_cut: float


@dataclass(frozen=True)
class TreeRecipe:
    """The first six are the keys of a `--config` file. docs/configuration.md explains them."""

    machines: Width
    epochs: Count
    learning_rate: Positive
    dropout: DropoutRate  # the machines hidden from the tree are drawn anew for each sentence
    rows: Annotated[int, Meta(ge=1, le=1 << 24)]  # at most
    longest_run: Annotated[int, Meta(ge=1, le=LONGEST_RUN)]

    rates: Rates
    groups: tuple[int, ...]  # how many at each level, from the coarsest
    balance: float  # the least fraction of a node's visits that each side gets
    tree_tokens: int  # at most, to learn the initial tree from
    byte_nodes: int
    nibble_nodes: int
    validations: int = 10

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> "TreeRecipe":
        fields = {**keys, "rates": Rates(**keys["rates"]), "groups": tuple(keys["groups"])}
        fields["tree_tokens"] = fields.pop(_STORED_TREE_TOKENS)
        return cls(**fields)

    def to_keys(self) -> dict[str, Any]:
        keys = dataclasses.asdict(self)
        keys[_STORED_TREE_TOKENS] = keys.pop("tree_tokens")
        return keys

    def with_keys(self, keys: Mapping[str, Any]) -> "TreeRecipe":
        return dataclasses.replace(self, **keys)

    @property
    def learning(self) -> LearningConfig:
        """What the training loop reads of it, in the same form as for a PyTorch model."""
        return LearningConfig(self.epochs, self.learning_rate, validations=self.validations)

    def largest_shape(self, vocabulary_size: int) -> TreeShape:
        """As if every row were a run's, which takes the most room."""
        nodes, runs = (self.byte_nodes, self.nibble_nodes), self.rows * (self.longest_run > 1)
        return TreeShape(self.machines, vocabulary_size, runs, self.rows, *nodes)


TREE_KEY_TYPES = {field.name: field.type for field in dataclasses.fields(TreeRecipe)[:6]}

# The values that did best on validation text at some sizes of corpus, for 256 machines. Those
# between are interpolated.
_SIZES = (2e4, 1.5e5, 9.3e5, 9.3e6, 5e7)
_TUNED = {
    "epochs": (14, 12, 8, 3.4, 2),
    "fast_epochs": (14, 10, 6.4, 1.9, 1.4),
    "dropout": (0.8, 0.45, 0.34, 0.07, 0.015),
    "word": (0.11, 0.08, 0.09, 0.105, 0.13),
    "run": (0.03, 0.03, 0.037, 0.052, 0.08),
    "group": (0.015, 0.025, 0.035, 0.04, 0.04),
    "row_power": (0.25, 0.2, 0.21, 0.25, 0.25),
    "node": (0.085, 0.08, 0.12, 0.34, 0.3),
    "node_power": (0.15, 0.15, 0.18, 0.25, 0.2),
    "row_decay": (0.12, 0.09, 0.03, 0.008, 0.003),
    "node_decay": (0.012, 0.008, 0.0024, 0.0003, 0.0001),
    "word_cut": (0.42, 0.5, 0.45, 0.5, 0.5),
    "run_cut": (0.7, 0.6, 0.52, 0.6, 0.6),
}


def fit_tree_recipe(
    preset: str, given: Mapping[str, Any], tokens: int, vocabulary_size: int
) -> TreeRecipe:
    """A key that the user has set stays, and the rest suit it."""
    # The same text goes further with a small vocabulary.
    size = math.log(tokens * (_TUNED_VOCABULARY / vocabulary_size) ** 0.4)
    tuned = {
        name: float(np.exp(np.interp(size, np.log(_SIZES), np.log(values))))
        for name, values in _TUNED.items()
    }
    enough = SLICE * max(1, math.isqrt(tokens) // SLICE)
    machines = given.get("machines", min(_MACHINES[preset], enough))
    # More machines fit the text sooner, so they need smaller steps and more dropout.
    width = max(SLICE, machines) / _MACHINES["default"]
    tuned["node"] /= math.sqrt(width)
    dropout = min(0.6, tuned.pop("dropout") * math.sqrt(width)) * (machines >= SLICE // 4)
    usual_epochs, fast_epochs = tuned.pop("epochs"), tuned.pop("fast_epochs")
    epochs = fast_epochs if preset == "fast" else usual_epochs
    # A shorter schedule needs larger steps, and overfits less.
    speed_up = math.sqrt(usual_epochs / epochs)
    tuned |= {name: speed_up * tuned[name] for name in ("word", "run")}
    tuned |= {name: tuned[name] / speed_up for name in ("word_cut", "run_cut")}
    rows = round(_TUNED_ROWS * (tokens / _TUNED_TOKENS) ** _ROWS_POWER)
    groups, nodes = _count_groups(vocabulary_size), vocabulary_size - 1
    byte_nodes = min(nodes, 512)
    recipe = TreeRecipe(
        machines=machines,
        epochs=round(epochs),
        learning_rate=USUAL_LEARNING_RATE,
        dropout=dropout,
        rows=min(rows, useful_rows(tokens, vocabulary_size)),
        longest_run=6 if vocabulary_size <= _SMALL_VOCABULARY else 3,
        rates=Rates(**tuned),
        groups=groups,
        balance=_BALANCES[preset],
        tree_tokens=_TREE_TOKENS[preset],
        byte_nodes=byte_nodes,
        nibble_nodes=nodes - byte_nodes,
    )
    return _with_room_for_groups(recipe.with_keys(given))


def useful_rows(tokens: int, vocabulary_size: int) -> int:
    return min(_MOST_ROWS, 2 * vocabulary_size + tokens // _TOKENS_PER_ROW)


def _count_groups(vocabulary_size: int) -> tuple[int, ...]:
    root = math.sqrt(vocabulary_size)
    groups = min(48, max(1, round(root / 2))), min(512, max(1, vocabulary_size // 8))
    return tuple(sorted(set(groups)))


def _with_room_for_groups(recipe: TreeRecipe) -> TreeRecipe:
    """Words with no row of their own use their group's, so those count among the rows."""
    groups = sorted({min(each, max(1, recipe.rows // 4)) for each in recipe.groups})
    return dataclasses.replace(recipe, groups=tuple(groups))
