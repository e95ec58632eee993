"""From a preset and a configuration to the recipe for one corpus. A key that the user set stays."""

from __future__ import annotations

import math
from typing import Any

from lutlm.assembly.compiled.stages import BLOCK_COLUMNS, BLOCK_ROWS, MAX_WIDTH
from lutlm.training.config.consistency import against_output_gate, require_consistent
from lutlm.training.config.recipe import BANK_SIZE, DecoderConfig, Recipe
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
    recipe = Recipe.from_keys({**preset_settings(preset, cases), **given})
    encoder, family = recipe.network.encoder, recipe.network.encoder.family
    implied = {} if family == "sparse" else _family_defaults(family, given)
    if encoder.machines % BANK_SIZE:
        implied |= {"tables": "machine", "prune_by": "wire", "class_density": 1.0}
    if any(given.get(key, 0) % BLOCK_COLUMNS for key in ("inputs", "feedback_inputs")):
        implied["prune_by"] = "wire"
    if family == "float" or _unless_given(recipe, implied, given).network.features % 2:
        implied["feature_bits"] = 8
    if encoder.direct:
        implied |= {"tables": "machine", "prune_by": "wire", "feedback": False}
        implied |= {} if "density" in given else {"inputs": 2}
        implied |= {} if "feedback_density" in given else {"feedback_inputs": 1}
    if against_output_gate(_unless_given(recipe, implied, given)):
        implied["output_gate"] = False
    recipe = _unless_given(recipe, implied, given)
    require_consistent(recipe, given)
    return recipe


def _family_defaults(family: str, given: Settings) -> dict[str, Any]:
    """For a family other than the sparse one, which the presets are written for."""
    parts = 4 if family in ("product", "cartesian") else 1
    keys = {"machines": parts, "layers": 1, "quantiser": "codebook", "class_density": 1.0}
    keys |= {"codes": {"monolithic": 256, "product": 4}.get(family, 16)}
    keys |= {"word_columns": MAX_WIDTH, "validations": 4}  # tabulating takes long
    if family != "float" and given.get("quantiser", "codebook") != "codebook":
        # A grid has a power of a machine's units for its codes, so the units must be few.
        width = 1 if "codes" in given else 4 if family == "monolithic" else 2
        keys["units"] = width * given.get("machines", parts)
    if family == "cartesian" and given.get("layers", 1) > 1:
        keys |= {"prune_by": "wire"} | ({} if "density" in given else {"inputs": 2})
    return keys


def fit_recipe(
    preset: str, given: Settings, tokens: int, vocabulary_size: int, is_taught: bool = False
) -> Recipe:
    """Scale a preset from the corpus it was tuned on to this one."""
    cases = (LARGE,) * (tokens >= _LARGE_TOKENS) + (TAUGHT,) * is_taught
    recipe = _fit_shape(combine(preset, given, cases), given, tokens, vocabulary_size)
    tuned, size = recipe.learning, tokens / TUNED_TOKENS
    # A small text needs small batches to give enough steps.
    streams = min(_MOST_STREAMS, _power_of_two(max(4, tuned.streams * math.sqrt(size))))
    # On a large text the rate falls with the decay, or weights would grow until sums saturate.
    scale = streams / tuned.streams / max(1, size)
    learning_rate = tuned.learning_rate * math.sqrt(min(1, scale))
    # Weights fade over the same number of epochs, however many steps an epoch has.
    decay = min(4, streams / tuned.streams / size) * tuned.learning_rate / learning_rate
    if vocabulary_size <= _SMALL_VOCABULARY:
        # What there is to learn lies in the context, which heavy decay keeps from the machines.
        decay = min(2, decay)
    # Dropout follows the number of weights for each token.
    tuned_width = Recipe.from_keys(preset_settings(preset, cases)).network.encoder.width
    width = recipe.network.encoder.width
    growth = _weights(width, vocabulary_size) / _weights(tuned_width, TUNED_VOCABULARY)
    dropout = min(growth / size, (growth / size) ** 0.25)
    fitted = {
        key: min(_MOST_DROPOUT, dropout * rate)
        for key, rate in vars(recipe.network.dropout).items()
    }
    fitted |= {
        "epochs": max(1, round(tuned.epochs * min(size**-0.7, 1))),
        "learning_rate": learning_rate,
        "weight_decay": decay * tuned.weight_decay,
        "streams": streams,
    }
    return _unless_given(recipe, fitted, given)


def _fit_shape(tuned: Recipe, given: Settings, tokens: int, vocabulary_size: int) -> Recipe:
    encoder, words = tuned.network.encoder, tuned.network.words
    fitted: dict[str, Any] = {"classes": count_classes(tuned.network.decoder, vocabulary_size)}
    if encoder.fit_to_corpus and encoder.family == "sparse":
        # A small text cannot teach many machines.
        read = max(given.get(key, 1) for key in ("inputs", "feedback_inputs", "word_columns"))
        enough = max(BANK_SIZE, math.sqrt(tokens), 2 * read - 1)
        fitted["machines"] = machines = min(encoder.machines, _power_of_two(enough))
        if words.embedding and machines < encoder.machines and words.word_weights != "tied":
            fitted["embedding"] = min(words.embedding, machines)
        if vocabulary_size <= _SMALL_VOCABULARY:  # the output layer is then cheap
            fitted |= {
                "gate_feedback": True,
                "feedback_density": max(0.25, encoder.sparsity.feedback_density),
                "class_density": 1.0,
                "word_columns": encoder.machines,
            }
    if fitted["classes"] == 1:
        fitted |= {"shortcut": False, "class_density": 1.0, "word_columns": MAX_WIDTH}
    recipe = _unless_given(tuned, fitted, given)
    decoder, width = recipe.network.decoder, recipe.network.encoder.width
    readable = recipe.network.features if words.word_weights == "tied" else width
    classes, columns = (
        min(decoder.classes, vocabulary_size),
        min(decoder.word_columns, width, readable),
    )
    return recipe.with_keys({"classes": classes, "word_columns": columns})


def _unless_given(recipe: Recipe, values: Settings, given: Settings) -> Recipe:
    return recipe.with_keys({key: values[key] for key in values.keys() - given.keys()})


def count_classes(tuned: DecoderConfig, vocabulary_size: int) -> int:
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
