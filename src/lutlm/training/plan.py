"""What a recipe will cost once compiled, worked out before anything is built."""

from __future__ import annotations

import dataclasses
import operator

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, BLOCK_ROWS, CODES, padded, room_for_gates
from lutlm.assembly.costs import Cost
from lutlm.errors import require_at_least
from lutlm.support.memory import in_words, require_memory
from lutlm.training.config.fitting import TUNED_TOKENS, TUNED_VOCABULARY
from lutlm.training.config.recipe import VALUE_CODES, Recipe
from lutlm.training.config.resolve import Request, resolve
from lutlm.training.config.settings import ConfigSource, read_config
from lutlm.training.config.tree_recipe import TreeRecipe

_COPIES_OF_TABLES = 5  # while compiling: the arrays, the engine's, and those made to hash and save
_BYTES_PER_TRAINED_WEIGHT = 40  # with its gradient, Adam's moments, and a checkpoint's copies
# For the default model, with a checkpoint's copy, and the sums that its tree is grown from.
_BYTES_PER_ROW_MACHINE, _BYTES_PER_NODE_MACHINE = 14, 20


def plan(
    preset: str = "default",
    config: ConfigSource = None,
    *,
    vocabulary_size: int = TUNED_VOCABULARY,
    tokens: int = TUNED_TOKENS,
) -> Cost:
    """The cost of the model that `train` would make from so many tokens, however large it is.

    For `fast` and `default` it is the most, since their rows depend on the text itself.
    """
    # NumPy's integers would overflow.
    vocabulary_size, tokens = operator.index(vocabulary_size), operator.index(tokens)
    require_at_least("The vocabulary size", vocabulary_size, 3)
    require_at_least("The number of tokens", tokens, 1)
    recipe = resolve(Request(preset, read_config(config)), tokens, vocabulary_size)
    stored = recipe_cost(recipe, vocabulary_size)
    return dataclasses.replace(stored, slides_transitions=_slides_count(recipe, vocabulary_size))


def recipe_cost(recipe: Recipe | TreeRecipe, tokens: int) -> Cost:
    """`tokens` is the size of the vocabulary."""
    if isinstance(recipe, TreeRecipe):
        return recipe.largest_shape(tokens).cost()
    decoder_weights = recipe.classes * recipe.width + tokens * recipe.word_columns
    if recipe.family == "float":
        sums = recipe.units * (3 if recipe.cell == "gru" else 1)
        products = sums * (recipe.features + recipe.units)
        numbers = (
            products + sums + decoder_weights + tokens * (2 + recipe.features + recipe.classes)
        )
        return Cost(0, 0, 0, products, 0, decoder_weights, array_bytes=4 * numbers)

    decoder_bytes = decoder_weights + 12 * (recipe.classes + tokens)
    cost = Cost(decoder_multiply_adds=decoder_weights, array_bytes=decoder_bytes)
    if recipe.shortcut:
        cost += _rows(recipe, tokens, recipe.classes)
    if recipe.shortcut or (recipe.family == "sparse" and not (recipe.direct and recipe.feedback)):
        # The features, which all rows are built from.
        cost += Cost(array_bytes=tokens * recipe.features * recipe.feature_bits // 8)
    if recipe.family != "sparse":
        others = (recipe.machines - 1) * (recipe.family == "product")
        cost += _direct(recipe, tokens * recipe.codes**others, others)
        for _ in range(1, recipe.layers):
            cost += _direct(recipe, recipe.codes**recipe.fan_in, recipe.fan_in)
        return cost + Cost(additions=recipe.add_outputs * (recipe.layers - 1) * recipe.units)

    for number in range(recipe.layers):
        cost += _layer(recipe, tokens, is_first=number == 0)
    if recipe.output_gate:
        cost += _output_gate(recipe, tokens)
    totals = [recipe.layers] if recipe.direct else range(2, recipe.layers + 1)
    additions = recipe.add_outputs * sum(layers - 1 for layers in totals) * recipe.machines
    return cost + Cost(additions=additions)


def require_room(recipe: Recipe | TreeRecipe, tokens: int) -> None:
    if isinstance(recipe, TreeRecipe):
        numbers = padded(recipe.machines) * (
            _BYTES_PER_ROW_MACHINE * recipe.rows + _BYTES_PER_NODE_MACHINE * tokens
        )
        require_memory(
            numbers, "Training this model", "lower machines, rows or the vocabulary size"
        )
        return
    cost = recipe_cost(recipe, tokens)
    needed = _COPIES_OF_TABLES * cost.array_bytes
    what = f"Compiling {in_words(cost.array_bytes)} of tables and weights"
    require_memory(needed, what, _remedy(recipe))
    layer_weights = 3 * recipe.width * (recipe.layers + 1) * recipe.features
    weights = recipe.features * (tokens + 4 * recipe.features) + layer_weights
    remedy = "lower machines, units or layers, or the vocabulary size"
    require_memory(_BYTES_PER_TRAINED_WEIGHT * weights, "Training this network", remedy)


def _slides_count(recipe: Recipe | TreeRecipe, tokens: int) -> int | None:
    """Shopov & Mihov's formulas. None is for a model of a kind that they do not have."""
    if isinstance(recipe, TreeRecipe) or recipe.family == "float":
        return None
    if recipe.family == "sparse" and recipe.feedback:
        return None
    machines, codes = recipe.machines, recipe.codes
    if recipe.family == "product":
        return int(codes**machines * tokens)
    # A summing machine's value and gate each have wires of their own.
    wires = min(machines, recipe.fan_in * (1 if recipe.has_direct_layers else recipe.sums))
    return int(machines * codes * (tokens + (recipe.layers - 1) * codes**wires))


def _remedy(recipe: Recipe) -> str:
    if recipe.family == "product":
        return (
            f"each machine has {recipe.codes}^{recipe.machines} transitions for each token, so "
            'lower codes or machines, or give family = "cartesian"'
        )
    if recipe.family == "cartesian" and recipe.layers > 1:
        return (
            f"a machine with {recipe.fan_in} inputs has {recipe.codes}^{recipe.fan_in + 1} "
            "transitions; lower inputs, codes or machines, or the vocabulary size"
        )
    if not recipe.direct:
        return "lower machines, codes, units or layers, or the vocabulary size"
    inputs = recipe.fan_in * (recipe.layers > 1) + recipe.feedback_fan_in
    for_tokens = ", and one in the first layer reads every token too" * recipe.feedback
    return (
        f"a machine with {inputs} inputs has {recipe.codes}^{inputs + 1} transitions{for_tokens}; "
        f"lower inputs or codes, or give {'feedback = false or ' * recipe.feedback}direct = false"
    )


def _layer(recipe: Recipe, tokens: int, is_first: bool) -> Cost:
    machines = recipe.machines
    if recipe.direct and (recipe.feedback or not is_first):
        inputs = recipe.fan_in * (not is_first) + recipe.feedback_fan_in
        return _direct(recipe, tokens**is_first * recipe.codes**inputs, inputs)

    thresholds = VALUE_CODES - 1 + recipe.gates - 1
    cost = Cost(lookups=recipe.sums * machines, array_bytes=thresholds)
    for number in range(recipe.sums):
        cost += _rows(recipe, tokens, machines) if is_first else _sum(recipe, recipe.fan_in)
        if number < recipe.fed_sums:
            cost += _sum(recipe, recipe.feedback_fan_in)
    symbols = VALUE_CODES * recipe.gates
    if recipe.tables == "machine" or recipe.direct:
        return cost + _direct(recipe, symbols, recipe.sums)
    table_bytes = recipe.banks * CODES * (room_for_gates(recipe.gates) * CODES + 1)
    return cost + Cost(machines, machines * CODES * symbols, machines, array_bytes=table_bytes)


def _output_gate(recipe: Recipe, tokens: int) -> Cost:
    machines, gates = recipe.machines, recipe.gates
    stored = gates - 1 + room_for_gates(gates) * CODES
    cost = Cost(0, machines * gates * recipe.codes, 2 * machines, array_bytes=stored)
    cost += _rows(recipe, tokens, machines)
    return cost + _sum(recipe, recipe.output_fan_in) if recipe.output_fan_in else cost


def _rows(recipe: Recipe, tokens: int, width: int) -> Cost:
    stored = 2 * tokens + width * (recipe.features + 4)
    return Cost(transitions=tokens * width, lookups=width, array_bytes=stored)


def _sum(recipe: Recipe, fan_in: int) -> Cost:
    wires = recipe.machines * fan_in
    groups = wires // (BLOCK_ROWS * BLOCK_COLUMNS) if recipe.prune_by == "block" else wires
    return Cost(multiply_adds=wires, array_bytes=wires + 2 * groups + 6 * recipe.machines)


def _direct(recipe: Recipe, inputs: int, tapes: int) -> Cost:
    """With its codebook."""
    machines = Cost(recipe.machines, recipe.machines * recipe.codes * inputs, recipe.machines)
    others = recipe.machines * (2 * tapes + 1) + recipe.codes * recipe.width
    return dataclasses.replace(machines, array_bytes=machines.transitions + others)
