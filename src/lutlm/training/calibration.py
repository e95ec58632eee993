"""Scaling a compiled model's logits, as training leaves it too sure of itself on new text."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from lutlm.assembly.language_model import AssemblyModel
from lutlm.assembly.program import Program
from lutlm.model import Evaluation, LanguageModel
from lutlm.text.corpus import Ids, as_plain, sentence_stops

FEWEST_TOKENS = 10_000  # with fewer, chance would move the scales as far as the text does
TRIALS = 5
_STEP, _FURTHEST = 0.08, 0.2


def perplexity_on(model: LanguageModel, ids: Ids) -> float:
    end = model._lexicon.end
    scores = model._score_ids(as_plain(ids, end), sentence_stops(ids, end))
    return Evaluation(float(scores.sum()), len(ids), 0).perplexity


def calibrated(model: AssemblyModel, valid: Ids) -> AssemblyModel:
    """With one scale for the classes and one for the words. Its record has its perplexity."""
    before = model._training["validation_perplexity"]

    def scaled(classes: float, words: float, **facts: float) -> AssemblyModel:
        program, record = _scaled(model._program, classes, words), model._training | facts
        return AssemblyModel(program, model._lexicon, record, model._carries_state)

    def loss(classes: float, words: float) -> float:
        return math.log(perplexity_on(scaled(classes, words), valid) / before)

    # A token's loss is its class's plus its word's, so each scale is found alone.
    scales = _lowest(lambda scale: loss(scale, 1)), _lowest(lambda scale: loss(1, scale))
    after = perplexity_on(scaled(*scales), valid)
    if after >= before:
        return model
    return scaled(*scales, validation_perplexity=after, uncalibrated_perplexity=before)


def _lowest(loss: Callable[[float], float]) -> float:
    """Of the parabola through three points. The loss is convex, and 0 at a scale of 1."""
    below, above = loss(1 - _STEP), loss(1 + _STEP)
    if below + above <= 1e-9:  # no class has two words
        return 1.0
    return 1 + min(max(_STEP / 2 * (below - above) / (below + above), -_FURTHEST), _FURTHEST)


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
