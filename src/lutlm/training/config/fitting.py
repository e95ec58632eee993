"""From a preset and a configuration to the recipe for one corpus. A key that the user set stays."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, BLOCK_ROWS, MAX_WIDTH
from lutlm.training.config.consistency import require_consistent
from lutlm.training.config.recipe import BANK_SIZE, DROPOUTS, Recipe
from lutlm.training.config.settings import LARGE, TAUGHT, Settings, preset_settings

# The presets were tuned on Penn Treebank as `fit_recipe` gives them to it: it falls just short of
# this size, and so gets half the streams.
TUNED_TOKENS, TUNED_VOCABULARY = 930_000, 10_000
# Up to this size each token is a class of its own, which makes the softmax a plain one.
_FLAT_VOCABULARY = 128
_SMALL_VOCABULARY = 1000
_LARGE_TOKENS = 4_000_000
_MOST_DROPOUT = 0.6
_MOST_STREAMS = 512


def combine(preset: str, given: Settings, cases: tuple[str, ...] = ()) -> Recipe:
    """The preset with the given keys, and with whatever those keys imply."""
    recipe = Recipe(**{**preset_settings(preset, cases), **given})
    implied: dict[str, Any] = {}
    if recipe.family != "sparse":
        parts = 4 if recipe.family in ("product", "cartesian") else 1
        implied |= {"machines": parts, "layers": 1, "quantiser": "codebook", "class_density": 1.0}
        implied |= {"codes": {"monolithic": 256, "product": 4}.get(recipe.family, 16)}
        implied |= {"word_columns": MAX_WIDTH, "validations": 4}  # tabulating takes long
        if recipe.family != "float" and given.get("quantiser", "codebook") != "codebook":
            # A grid has a power of a machine's units for its codes, so the units must be few.
            width = 1 if "codes" in given else 4 if recipe.family == "monolithic" else 2
            implied["units"] = width * given.get("machines", parts)
    if recipe.family == "cartesian" and given.get("layers", 1) > 1:
        implied |= {"prune_by": "wire"} | ({} if "density" in given else {"inputs": 2})
    if recipe.machines % BANK_SIZE:
        implied |= {"tables": "machine", "prune_by": "wire", "class_density": 1.0}
    if any(given.get(key, 0) % BLOCK_COLUMNS for key in ("inputs", "feedback_inputs")):
        implied["prune_by"] = "wire"
    if recipe.family == "float" or _suggest(recipe, implied, given).features % 2:
        implied["feature_bits"] = 8
    if recipe.direct:
        implied |= {"tables": "machine", "prune_by": "wire", "feedback": False}
        implied |= {} if "density" in given else {"inputs": 2}
        implied |= {} if "feedback_density" in given else {"feedback_inputs": 1}
    if _suggest(recipe, implied, given).against_output_gate:
        implied["output_gate"] = False
    recipe = _suggest(recipe, implied, given)
    require_consistent(recipe, given)
    return recipe


def fit_recipe(
    preset: str, given: Settings, tokens: int, vocabulary_size: int, is_taught: bool = False
) -> Recipe:
    """Scale a preset from the corpus it was tuned on to this one."""
    cases = (LARGE,) * (tokens >= _LARGE_TOKENS) + (TAUGHT,) * is_taught
    tuned, size = combine(preset, given, cases), tokens / TUNED_TOKENS
    recipe = _fit_shape(tuned, given, tokens, vocabulary_size)
    # A small text needs small batches to give enough steps.
    streams = min(_MOST_STREAMS, _power_of_two(max(4, tuned.streams * math.sqrt(size))))
    # On a large text the rate falls with the decay, or weights would grow until sums saturate.
    pace = streams / tuned.streams / max(1, size)
    learning_rate = tuned.learning_rate * math.sqrt(min(1, pace))
    # Weights fade over the same number of epochs, however many steps an epoch has.
    decay = min(4, streams / tuned.streams / size) * tuned.learning_rate / learning_rate
    if vocabulary_size <= _SMALL_VOCABULARY:
        # What there is to learn lies in the context, which heavy decay keeps from the machines.
        decay = min(2, decay)
    # Dropout follows the number of weights for each token.
    tuned_width = Recipe(**preset_settings(preset, cases)).width
    crowding = _weights(recipe.width, vocabulary_size) / _weights(tuned_width, TUNED_VOCABULARY)
    dropout = min(crowding / size, (crowding / size) ** 0.25)
    fitted = {key: min(_MOST_DROPOUT, dropout * getattr(tuned, key)) for key in DROPOUTS}
    fitted |= {
        "epochs": max(1, round(tuned.epochs * min(size**-0.7, 1))),
        "learning_rate": learning_rate,
        "weight_decay": decay * tuned.weight_decay,
        "streams": streams,
    }
    return _suggest(recipe, fitted, given)


def _fit_shape(tuned: Recipe, given: Settings, tokens: int, vocabulary_size: int) -> Recipe:
    fitted: dict[str, Any] = {"classes": count_classes(tuned, vocabulary_size)}
    if tuned.fit_to_corpus and tuned.family == "sparse":
        # A small text cannot teach many machines.
        read = max(given.get(key, 1) for key in ("inputs", "feedback_inputs", "word_columns"))
        enough = max(BANK_SIZE, math.sqrt(tokens), 2 * read - 1)
        fitted["machines"] = min(tuned.machines, _power_of_two(enough))
        if tuned.embedding and fitted["machines"] < tuned.machines and tuned.word_weights != "tied":
            fitted["embedding"] = min(tuned.embedding, fitted["machines"])
        if vocabulary_size <= _SMALL_VOCABULARY:  # the output layer is then cheap
            fitted |= {
                "gate_feedback": True,
                "feedback_density": max(0.25, tuned.feedback_density),
                "class_density": 1.0,
                "word_columns": tuned.machines,
            }
    if fitted["classes"] == 1:
        fitted |= {"shortcut": False, "class_density": 1.0, "word_columns": MAX_WIDTH}
    recipe = _suggest(tuned, fitted, given)
    readable = recipe.features if recipe.word_weights == "tied" else recipe.width
    return dataclasses.replace(
        recipe,
        classes=min(recipe.classes, vocabulary_size),
        word_columns=min(recipe.word_columns, recipe.width, readable),
    )


def _suggest(recipe: Recipe, values: Settings, given: Settings) -> Recipe:
    return dataclasses.replace(recipe, **{key: values[key] for key in values.keys() - given.keys()})


def count_classes(tuned: Recipe, vocabulary_size: int) -> int:
    if vocabulary_size <= _FLAT_VOCABULARY:
        return vocabulary_size
    if tuned.softmax == "full":
        return 1
    wanted = tuned.classes * math.sqrt(vocabulary_size / TUNED_VOCABULARY)
    # The kernels take a block of rows at a time, so a block part filled would save nothing.
    return BLOCK_ROWS * max(1, round(wanted / BLOCK_ROWS))


def _power_of_two(at_most: float) -> int:
    return 1 << int(math.log2(at_most))


def _weights(width: int, vocabulary_size: int) -> int:
    return width * (vocabulary_size + 8 * width)
