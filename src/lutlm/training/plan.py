"""What a recipe will cost once compiled, worked out before anything is built."""

from __future__ import annotations

import dataclasses
import operator

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, BLOCK_ROWS, CODES, padded, room_for_gates
from lutlm.assembly.costs import Cost
from lutlm.errors import OptionError, require_at_least
from lutlm.formats.reading import ModelSource
from lutlm.support.memory import in_words, require_memory
from lutlm.training.config.fitting import TUNED_TOKENS, TUNED_VOCABULARY
from lutlm.training.config.recipe import VALUE_CODES, EncoderConfig, NetworkConfig, Recipe
from lutlm.training.config.resolve import choose, resolve
from lutlm.training.config.settings import ConfigSource, read_config
from lutlm.training.config.tree_recipe import TreeRecipe
from lutlm.training.pretrained import Pretrained

_COPIES_OF_TABLES = 5  # while compiling: the arrays, the engine's, and those made to hash and save
_BYTES_PER_TRAINED_WEIGHT = 40  # with its gradient, Adam's moments, and a checkpoint's copies
# For the default model, with a checkpoint's copy, and the sums that its tree is grown from.
_BYTES_PER_ROW_MACHINE, _BYTES_PER_NODE_MACHINE = 14, 20
# What a vocabulary of English words takes in a file, with its speller.
_BYTES_PER_WORD, _BYTES_FOR_ANY_WORDS = 12, 3000


def plan(
    preset: str = "default",
    config: ConfigSource = None,
    *,
    vocabulary_size: int = TUNED_VOCABULARY,
    tokens: int = TUNED_TOKENS,
    teacher: ModelSource | None = None,
    start_from: ModelSource | None = None,
    size: float | None = None,
) -> Cost:
    """The cost of the model that `train` would make from so many tokens, however large it is.

    The other arguments are `train`'s. A teacher or a model to start from gives the vocabulary.

    For `fast` and `default` it is the most, since their rows depend on the text itself. With `size`
    it is an estimate, since the vocabulary's own text takes some of the file. A PyTorch
    model can differ if training leaves a class empty, or is at its best before pruning has ended.
    """
    return plan_with_notice(preset, config, vocabulary_size, tokens, teacher, start_from, size)[0]


def plan_with_notice(
    preset: str,
    config: ConfigSource,
    vocabulary_size: int,
    tokens: int,
    teacher: ModelSource | None,
    start_from: ModelSource | None,
    size: float | None,
) -> tuple[Cost, str | None]:
    """With what `train` would say if the request means another preset."""
    # NumPy's integers would overflow.
    vocabulary_size, tokens = operator.index(vocabulary_size), operator.index(tokens)
    require_at_least("The vocabulary size", vocabulary_size, 3)
    require_at_least("The number of tokens", tokens, 1)
    pretrained = Pretrained.open(teacher, start_from)
    if vocabulary := pretrained.vocabulary:
        if vocabulary_size not in (TUNED_VOCABULARY, len(vocabulary.tokens)):
            raise OptionError("The given model settles the vocabulary; leave out its size.")
        vocabulary_size = len(vocabulary.tokens)
    request = pretrained.request(preset, read_config(config), size)
    text_bytes = _BYTES_PER_WORD * vocabulary_size + _BYTES_FOR_ANY_WORDS
    recipe = resolve(request, tokens, vocabulary_size, text_bytes)
    if isinstance(recipe, TreeRecipe):
        # A model to start from keeps its runs, however many rows they share.
        cost = (pretrained.tree_shape or recipe.largest_shape(vocabulary_size)).cost()
    else:
        cost = dataclasses.replace(
            _network_cost(recipe.network, vocabulary_size),
            slides_transitions=_slides_count(recipe.network.encoder, vocabulary_size),
        )
    return cost, choose(request).notice


def _network_cost(network: NetworkConfig, tokens: int) -> Cost:
    """`tokens` is the size of the vocabulary."""
    encoder, decoder, features = network.encoder, network.decoder, network.features
    decoder_weights = decoder.classes * encoder.width + tokens * decoder.word_columns
    if encoder.family == "float":
        sums = encoder.units * (3 if encoder.cell == "gru" else 1)
        products = sums * (features + encoder.units)
        numbers = products + sums + decoder_weights + tokens * (2 + features + decoder.classes)
        return Cost(0, 0, 0, products, 0, decoder_weights, array_bytes=4 * numbers)

    decoder_bytes = decoder_weights + 12 * (decoder.classes + tokens)
    cost = Cost(decoder_multiply_adds=decoder_weights, array_bytes=decoder_bytes)
    if decoder.shortcut:
        cost += _rows(features, tokens, decoder.classes)
    if decoder.shortcut or (
        encoder.family == "sparse" and not (encoder.direct and encoder.feedback)
    ):
        # The features, which all rows are built from.
        cost += Cost(array_bytes=tokens * features * network.words.feature_bits // 8)
    if encoder.family != "sparse":
        others = (encoder.machines - 1) * (encoder.family == "product")
        cost += _direct(encoder, tokens * encoder.codes**others, others)
        for _ in range(1, encoder.layers):
            cost += _direct(encoder, encoder.codes**encoder.fan_in, encoder.fan_in)
        return cost + Cost(additions=encoder.add_outputs * (encoder.layers - 1) * encoder.units)

    for number in range(encoder.layers):
        cost += _layer(encoder, features, tokens, is_first=number == 0)
    if network.gating.output_gate:
        cost += _output_gate(network, tokens)
    totals = [encoder.layers] if encoder.direct else range(2, encoder.layers + 1)
    additions = encoder.add_outputs * sum(layers - 1 for layers in totals) * encoder.machines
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
    encoder, features = recipe.network.encoder, recipe.network.features
    cost = _network_cost(recipe.network, tokens)
    needed = _COPIES_OF_TABLES * cost.array_bytes
    what = f"Compiling {in_words(cost.array_bytes)} of tables and weights"
    require_memory(needed, what, _remedy(encoder))
    layer_weights = 3 * encoder.width * (encoder.layers + 1) * features
    weights = features * (tokens + 4 * features) + layer_weights
    remedy = "lower machines, units or layers, or the vocabulary size"
    require_memory(_BYTES_PER_TRAINED_WEIGHT * weights, "Training this network", remedy)


def _slides_count(encoder: EncoderConfig, tokens: int) -> int | None:
    """Shopov & Mihov's formulas. None is for a model of a kind that they do not have."""
    if encoder.family == "float":
        return None
    if encoder.family == "sparse" and encoder.feedback:
        return None
    machines, codes = encoder.machines, encoder.codes
    if encoder.family == "product":
        return int(codes**machines * tokens)
    # A summing machine's value and gate each have wires of their own.
    wires = min(machines, encoder.fan_in * (1 if encoder.has_direct_layers else encoder.sums))
    return int(machines * codes * (tokens + (encoder.layers - 1) * codes**wires))


def _remedy(encoder: EncoderConfig) -> str:
    if encoder.family == "product":
        return (
            f"each machine has {encoder.codes}^{encoder.machines} transitions for each token, so "
            'lower codes or machines, or give family = "cartesian"'
        )
    if encoder.family == "cartesian" and encoder.layers > 1:
        return (
            f"a machine with {encoder.fan_in} inputs has {encoder.codes}^{encoder.fan_in + 1} "
            "transitions; lower inputs, codes or machines, or the vocabulary size"
        )
    if not encoder.direct:
        return "lower machines, codes, units or layers, or the vocabulary size"
    inputs = encoder.fan_in * (encoder.layers > 1) + encoder.feedback_fan_in
    for_tokens = ", and one in the first layer reads every token too" * encoder.feedback
    return (
        f"a machine with {inputs} inputs has {encoder.codes}^{inputs + 1} transitions{for_tokens}; "
        f"lower inputs or codes, or give {'feedback = false or ' * encoder.feedback}direct = false"
    )


def _layer(encoder: EncoderConfig, features: int, tokens: int, is_first: bool) -> Cost:
    machines = encoder.machines
    if encoder.direct and (encoder.feedback or not is_first):
        inputs = encoder.fan_in * (not is_first) + encoder.feedback_fan_in
        return _direct(encoder, tokens**is_first * encoder.codes**inputs, inputs)

    thresholds = VALUE_CODES - 1 + encoder.gates - 1
    cost = Cost(lookups=encoder.sums * machines, array_bytes=thresholds)
    for number in range(encoder.sums):
        cost += _rows(features, tokens, machines) if is_first else _sum(encoder, encoder.fan_in)
        if number < encoder.fed_sums:
            cost += _sum(encoder, encoder.feedback_fan_in)
    symbols = VALUE_CODES * encoder.gates
    if encoder.tables == "machine" or encoder.direct:
        return cost + _direct(encoder, symbols, encoder.sums)
    table_bytes = encoder.banks * CODES * (room_for_gates(encoder.gates) * CODES + 1)
    return cost + Cost(machines, machines * CODES * symbols, machines, array_bytes=table_bytes)


def _output_gate(network: NetworkConfig, tokens: int) -> Cost:
    encoder, features = network.encoder, network.features
    machines, gates = encoder.machines, encoder.gates
    stored = gates - 1 + room_for_gates(gates) * CODES
    cost = Cost(0, machines * gates * encoder.codes, 2 * machines, array_bytes=stored)
    cost += _rows(features, tokens, machines)
    fan_in = network.gating.fan_in(encoder)
    return cost + _sum(encoder, fan_in) if fan_in else cost


def _rows(features: int, tokens: int, width: int) -> Cost:
    stored = 2 * tokens + width * (features + 4)
    return Cost(transitions=tokens * width, lookups=width, array_bytes=stored)


def _sum(encoder: EncoderConfig, fan_in: int) -> Cost:
    wires = encoder.machines * fan_in
    groups = wires // (BLOCK_ROWS * BLOCK_COLUMNS) if encoder.sparsity.by_block else wires
    return Cost(multiply_adds=wires, array_bytes=wires + 2 * groups + 6 * encoder.machines)


def _direct(encoder: EncoderConfig, inputs: int, wires: int) -> Cost:
    """With its codebook."""
    machines = Cost(encoder.machines, encoder.machines * encoder.codes * inputs, encoder.machines)
    others = encoder.machines * (2 * wires + 1) + encoder.codes * encoder.width
    return dataclasses.replace(machines, array_bytes=machines.transitions + others)
