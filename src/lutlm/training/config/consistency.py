"""Keys that contradict each other. One that the user set and that would do nothing counts too."""

from __future__ import annotations

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, CODES
from lutlm.errors import OptionError
from lutlm.training.config.recipe import BANK_SIZE, Recipe
from lutlm.training.config.settings import Settings, show

_BETWEEN_LAYERS = (
    "add_outputs",
    "scale_totals",
    "layer_pace",
    "density",
    "inputs",
    "layer_dropout",
)
_OF_FEEDBACK = ("gate_feedback", "feedback_density", "feedback_inputs", "feedback_dropout")
_OF_SPARSE = (
    "direct",
    "gate",
    "gate_codes",
    "feedback",
    "tables",
    "prune_by",
    "fit_to_corpus",
)
_OF_QUANTISED = ("machines", "quantiser", "codes", "bit_cost", "feature_bits", "calibrate")
_OF_CLASSES = ("classes", "class_density", "row_cost", "shortcut")
_HARMLESS = (("layers", 1), ("machines", 1))
# An output gate's table needs one layer of banks on an even grid.
ONE_GATED_LAYER = {
    "family": "sparse",
    "layers": 1,
    "direct": False,
    "gate": True,
    "tables": "bank",
    "quantiser": "uniform",
}


def against_output_gate(recipe: Recipe) -> str | None:
    """A key that rules one out."""
    values = recipe.to_keys()
    return next((key for key, needed in ONE_GATED_LAYER.items() if values[key] != needed), None)


def require_consistent(recipe: Recipe, given: Settings) -> None:
    """`recipe` is a preset with the `given` keys set."""
    values, network = recipe.to_keys(), recipe.network
    encoder, decoder, words = network.encoder, network.decoder, network.words
    quantiser, sparsity = encoder.quantisation.quantiser, encoder.sparsity

    def refuse(key: str, other: str, remedy: str) -> None:
        first, second = (show(each, values[each]) for each in (key, other))
        raise OptionError(f"In the configuration, {first} contradicts {second}; {remedy}.")

    def rule_out(cause: str, *keys: str) -> None:
        for key in keys:
            # To turn off what is absent anyway says nothing false.
            if given.get(key, False) is not False and (key, given[key]) not in _HARMLESS:
                refuse(key, cause, f"remove {key}, or change {cause}")

    if encoder.family == "sparse":
        rule_out("family", "cell", "units")
    else:
        of_layers = () if encoder.family == "cartesian" else ("layers", *_BETWEEN_LAYERS)
        rule_out("family", *of_layers, *_OF_SPARSE, *_OF_FEEDBACK)
    if cause := against_output_gate(recipe):
        rule_out(cause, "output_gate")
    is_dense = encoder.layers == 1 and not encoder.feedback
    is_one_cell = encoder.layers == 1 and encoder.family != "sparse"
    for holds, cause, keys in (
        (encoder.family == "float", "family", _OF_QUANTISED),
        (encoder.family == "monolithic", "family", ("machines",)),
        (is_one_cell and decoder.class_density == 1, "family", ("sparsifier",)),
        (is_dense and decoder.class_density == 1, "feedback", ("sparsifier",)),
        (
            is_dense and not encoder.direct and encoder.machines % BANK_SIZE == 0,
            "feedback",
            ("prune_by",),
        ),
        (encoder.layers == 1, "layers", _BETWEEN_LAYERS),
        (not encoder.feedback, "feedback", _OF_FEEDBACK),
        (not encoder.gate, "gate", ("gate_feedback", "gate_codes")),
        (not network.gating.output_gate, "output_gate", ("output_density", "output_codes")),
        (quantiser != "mixed", "quantiser", ("bit_cost",)),
        (decoder.softmax == "full", "softmax", _OF_CLASSES),
        ("inputs" in given, "inputs", ("density",)),
        ("feedback_inputs" in given, "feedback_inputs", ("feedback_density",)),
    ):
        if holds:
            rule_out(cause, *keys)

    if given.get("word_columns", 0) > encoder.width:
        size = "machines" if encoder.family == "sparse" else "units"
        refuse("word_columns", size, f"give at most {encoder.width}")
    if words.word_weights == "tied" and network.features < min(decoder.word_columns, encoder.width):
        refuse("embedding", "word_weights", 'give "projected", or no more word_columns than that')
    if words.feature_bits == 4 and network.features % 2:
        refuse("feature_bits", "embedding", "a byte holds two features, so give an even embedding")
    for key in ("inputs", "feedback_inputs"):
        if given.get(key, 0) > encoder.machines:
            refuse(key, "machines", f"give at most {encoder.machines} {key}")
    if encoder.family == "sparse":
        if encoder.codes > CODES:
            refuse("codes", "family", f"give at most {CODES} codes")
        if encoder.direct and sparsity.by_block:
            refuse("prune_by", "direct", 'a direct machine has wires of its own, so give "wire"')
        for key, whole, single in (("tables", "bank", "machine"), ("prune_by", "block", "wire")):
            if encoder.machines % BANK_SIZE and values[key] == whole:
                refuse(key, "machines", f'give "{single}", or a multiple of {BANK_SIZE} machines')
        for key in ("inputs", "feedback_inputs"):
            if given.get(key, 0) % BLOCK_COLUMNS and sparsity.by_block:
                refuse(key, "prune_by", f'give "wire", or a multiple of {BLOCK_COLUMNS} {key}')
    elif encoder.family != "float":
        width, left_over = divmod(encoder.units, encoder.machines)
        if left_over:
            refuse("units", "machines", "give each machine as many units")
        if quantiser != "codebook" and round(encoder.codes ** (1 / width)) ** width != (
            encoder.codes
        ):
            refuse(
                "codes",
                "quantiser",
                f"a grid over a machine's {width} units has 2^{width} codes or more; "
                f'give units = {encoder.machines}, or quantiser = "codebook"',
            )
