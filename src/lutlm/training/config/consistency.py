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


def require_consistent(recipe: Recipe, given: Settings) -> None:
    """`recipe` is a preset with the `given` keys set."""

    def refuse(key: str, other: str, remedy: str) -> None:
        first, second = (show(each, getattr(recipe, each)) for each in (key, other))
        raise OptionError(f"In the configuration, {first} contradicts {second}; {remedy}.")

    def rule_out(cause: str, *keys: str) -> None:
        for key in keys:
            # To turn off what is absent anyway says nothing false.
            if given.get(key, False) is not False and (key, given[key]) not in _HARMLESS:
                refuse(key, cause, f"remove {key}, or change {cause}")

    if recipe.family == "sparse":
        rule_out("family", "cell", "units")
    else:
        of_layers = () if recipe.family == "cartesian" else ("layers", *_BETWEEN_LAYERS)
        rule_out("family", *of_layers, *_OF_SPARSE, *_OF_FEEDBACK)
    if cause := recipe.against_output_gate:
        rule_out(cause, "output_gate")
    is_dense = recipe.layers == 1 and not recipe.feedback
    is_one_cell = recipe.layers == 1 and recipe.family != "sparse"
    for holds, cause, keys in (
        (recipe.family == "float", "family", _OF_QUANTISED),
        (recipe.family == "monolithic", "family", ("machines",)),
        (is_one_cell and recipe.class_density == 1, "family", ("sparsifier",)),
        (is_dense and recipe.class_density == 1, "feedback", ("sparsifier",)),
        (
            is_dense and not recipe.direct and recipe.machines % BANK_SIZE == 0,
            "feedback",
            ("prune_by",),
        ),
        (recipe.layers == 1, "layers", _BETWEEN_LAYERS),
        (not recipe.feedback, "feedback", _OF_FEEDBACK),
        (not recipe.gate, "gate", ("gate_feedback", "gate_codes")),
        (not recipe.output_gate, "output_gate", ("output_density", "output_codes")),
        (recipe.quantiser != "mixed", "quantiser", ("bit_cost",)),
        (recipe.softmax == "full", "softmax", _OF_CLASSES),
        ("inputs" in given, "inputs", ("density",)),
        ("feedback_inputs" in given, "feedback_inputs", ("feedback_density",)),
    ):
        if holds:
            rule_out(cause, *keys)

    if given.get("word_columns", 0) > recipe.width:
        size = "machines" if recipe.family == "sparse" else "units"
        refuse("word_columns", size, f"give at most {recipe.width}")
    if recipe.word_weights == "tied" and recipe.features < min(recipe.word_columns, recipe.width):
        refuse("embedding", "word_weights", 'give "projected", or no more word_columns than that')
    if recipe.feature_bits == 4 and recipe.features % 2:
        refuse("feature_bits", "embedding", "a byte holds two features, so give an even embedding")
    for key in ("inputs", "feedback_inputs"):
        if given.get(key, 0) > recipe.machines:
            refuse(key, "machines", f"give at most {recipe.machines} {key}")
    if recipe.family == "sparse":
        if recipe.codes > CODES:
            refuse("codes", "family", f"give at most {CODES} codes")
        if recipe.direct and recipe.prune_by == "block":
            refuse("prune_by", "direct", 'a direct machine has wires of its own, so give "wire"')
        for key, whole, single in (("tables", "bank", "machine"), ("prune_by", "block", "wire")):
            if recipe.machines % BANK_SIZE and getattr(recipe, key) == whole:
                refuse(key, "machines", f'give "{single}", or a multiple of {BANK_SIZE} machines')
        for key in ("inputs", "feedback_inputs"):
            if given.get(key, 0) % BLOCK_COLUMNS and recipe.prune_by == "block":
                refuse(key, "prune_by", f'give "wire", or a multiple of {BLOCK_COLUMNS} {key}')
    elif recipe.family != "float":
        width, left_over = divmod(recipe.units, recipe.machines)
        if left_over:
            refuse("units", "machines", "give each machine as many units")
        if recipe.quantiser != "codebook" and round(recipe.codes ** (1 / width)) ** width != (
            recipe.codes
        ):
            refuse(
                "codes",
                "quantiser",
                f"a grid over a machine's {width} units has 2^{width} codes or more; "
                f'give units = {recipe.machines}, or quantiser = "codebook"',
            )
