"""The best default model that fits in a file of a given size.

It keeps as many rows as fit, which may be more than the preset's own number. The nodes that have
weights are in proportion to the rows, so at the smallest sizes the rarest nodes have none. The
vocabulary and the speller always stay whole.
"""

from __future__ import annotations

import bisect
import dataclasses
import functools
import math

from lutlm.assembly.compiled.tree_stages import SLICE
from lutlm.errors import OptionError
from lutlm.training.config.settings import Settings
from lutlm.training.config.tree_recipe import TreeRecipe, fit_tree_recipe, useful_rows

_HEADER_BYTES = 4096
_FEWEST_ROWS = 4
# On Penn Treebank, the last node's weights are then worth as much for their bytes as the last row.
_NODES_PER_ROW = 1.5
_ROWS_PER_BYTE_NODE = 12
_FRACTION_OF_USUAL_ROWS = 0.5  # with fewer, a narrower model does better


def fit_to_size(
    preset: str,
    given: Settings,
    tokens: int,
    vocabulary_size: int,
    megabytes: float,
    text_bytes: int,
) -> TreeRecipe:
    """`text_bytes` is what the vocabulary and the tokenizer take in the file."""

    def recipe_with(machines: int, rows: int) -> TreeRecipe:
        keys = {**given, "machines": machines, "rows": rows}
        recipe = fit_tree_recipe(preset, keys, tokens, vocabulary_size)
        nodes = min(vocabulary_size - 1, round(_NODES_PER_ROW * rows))
        in_bytes = min(recipe.byte_nodes, rows // _ROWS_PER_BYTE_NODE)
        return dataclasses.replace(recipe, byte_nodes=in_bytes, nibble_nodes=nodes - in_bytes)

    def file_bytes(machines: int, rows: int) -> int:
        cost = recipe_with(machines, rows).largest_shape(vocabulary_size).cost()
        return cost.array_bytes + text_bytes + _HEADER_BYTES

    usual = fit_tree_recipe(preset, given, tokens, vocabulary_size)
    widths = [given["machines"]] if "machines" in given else range(usual.machines, 0, -SLICE)
    counts = range(1, given.get("rows", useful_rows(tokens, vocabulary_size)) + 1)
    fewest = min(_FEWEST_ROWS, len(counts))
    for machines in widths:
        rows = bisect.bisect(
            counts, round(megabytes * 1e6), key=functools.partial(file_bytes, machines)
        )
        if rows >= (fewest if machines == widths[-1] else _FRACTION_OF_USUAL_ROWS * usual.rows):
            return recipe_with(machines, rows)
    least = math.ceil(file_bytes(widths[-1], fewest) / 1e3) / 1e3
    raise OptionError(
        f"No model of this text fits in {megabytes:g} MB; the least is {least:g} MB. Give that or "
        "more, or lower --vocabulary-size."
    )
