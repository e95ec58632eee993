"""Scaling a compiled model's logits, as training leaves it too sure of itself on new text."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from lutlm.assembly.compiled.program import Program
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core.model import LanguageModel
from lutlm.core.scores import Evaluation
from lutlm.text.id_arrays import Ids, as_plain, sentence_stops
from lutlm.training.scaling import best_scale

FEWEST_TOKENS = 10_000  # with fewer, chance would move the scales as far as the text does
TRIALS = 5


def perplexity_on(model: LanguageModel, ids: Ids) -> float:
    end = model._vocabulary.end
    scores = model._score_ids(as_plain(ids, end), sentence_stops(ids, end))
    return Evaluation(float(scores.sum()), len(ids), 0).perplexity


def calibrated(model: AssemblyModel, valid: Ids) -> AssemblyModel:
    """With one scale for the classes and one for the words. Its record has its perplexity."""
    before, original = model._training["validation_perplexity"], model._program
    assert isinstance(original, Program)

    def scaled(classes: float, words: float, **facts: float) -> AssemblyModel:
        program, record = _scaled(original, classes, words), model._training | facts
        return AssemblyModel(program, model._vocabulary, record, model._traits.carries_state)

    def loss(classes: float, words: float) -> float:
        return math.log(perplexity_on(scaled(classes, words), valid) / before)

    # A token's loss is its class's plus its word's, so each scale is found alone.
    scales = best_scale(lambda scale: loss(scale, 1)), best_scale(lambda scale: loss(1, scale))
    after = perplexity_on(scaled(*scales), valid)
    if after >= before:
        return model
    return scaled(*scales, validation_perplexity=after, uncalibrated_perplexity=before)


def _scaled(program: Program, classes: float, words: float) -> Program:
    tree = program.decoder
    decoder = dataclasses.replace(
        tree,
        branch_scales=tree.branch_scales * np.float32(classes),
        branch_biases=tree.branch_biases * np.float32(classes),
        addend_scale=tree.addend_scale * classes,
        token_scales=tree.token_scales * np.float32(words),
        token_biases=tree.token_biases * np.float32(words),
    )
    return Program(program.encoder, decoder)
