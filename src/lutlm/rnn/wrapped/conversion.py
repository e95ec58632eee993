"""The models of `lutlm.from_torch`, as Elman networks, and as a quantised network stores them."""

from __future__ import annotations

from typing import Any

import numpy as np

from lutlm.core import container
from lutlm.errors import NetworkError
from lutlm.rnn.wrapped.recurrent import Layer, LayerStack, RecurrentModel
from lutlm.support.arrays import Floats
from lutlm.text.vocabulary import Vocabulary

_SUMS_PER_UNIT = {"tanh": 1, "relu": 1, "gru": 3, "lstm": 4}


def elman_arguments(model: RecurrentModel) -> dict[str, Any]:
    stack, end = model._recurrence, model._vocabulary.end
    layer = stack.layers[0]
    if len(stack.layers) > 1 or layer.cell not in ("tanh", "relu"):
        raise NetworkError(
            "An Elman network is one layer of torch.nn.RNN or RNNCell, with no gates; give this "
            "one to lutlm.from_torch instead."
        )
    symbols = np.delete(np.arange(len(model.vocabulary)), end)
    return {
        "alphabet": [model.vocabulary[symbol] for symbol in symbols],
        "recurrent": layer.feedback.T,
        "input": layer.input.T,
        "bias": layer.input_bias + layer.feedback_bias,
        "initial": stack.first[0],
        "output": stack.output.T[[*symbols, end]],
        "output_bias": stack.output_bias[[*symbols, end]],
        "activation": layer.cell,
        "symbol_codes": stack.embedding[symbols].T,
        "unit": model._vocabulary.tokenizer.unit,
    }


def to_contents(model: RecurrentModel) -> container.Contents:
    """The kind is `torch`, which occurs only inside a quantised network.

    The description lists each layer's type in `cells`. The float64 arrays are `embedding`,
    `initial`, `output`, `output_bias`, and under `layer0/` and so on the fields of `Layer`.
    """
    stack = model._recurrence
    arrays = {
        f"layer{number}/{name}": array
        for number, layer in enumerate(stack.layers)
        for name, array in layer._asdict().items()
        if isinstance(array, np.ndarray)
    }
    arrays |= {"embedding": stack.embedding, "initial": stack.first[0]}
    arrays |= {"output": stack.output, "output_bias": stack.output_bias}
    cells = [layer.cell for layer in stack.layers]
    description = {"unit": model._vocabulary.tokenizer.unit, "cells": cells}
    return container.Contents(model.kind, description, arrays | model._vocabulary.to_arrays())


def from_contents(contents: container.Contents) -> RecurrentModel:
    unit, arrays = contents.description["unit"], contents.arrays
    tokens = Vocabulary.from_arrays(unit, arrays).tokens

    def read(name: str, *shape: int) -> Floats:
        array = arrays[name]
        is_allowed = np.isfinite(array) | (np.isneginf(array) & (name == "output_bias"))
        if array.shape != shape or array.dtype != np.float64 or not is_allowed.all():
            raise ValueError(f"{name} has the wrong shape or type, or is not finite")
        return array

    embedding = read("embedding", len(tokens), width := arrays["embedding"].shape[1])
    layers = []
    for number, cell in enumerate(contents.description["cells"]):
        name = f"layer{number}/"
        outputs, projects = len(arrays[f"{name}feedback"]), f"{name}projection" in arrays
        units = len(arrays[f"{name}projection"]) if projects and cell == "lstm" else outputs
        sums = _SUMS_PER_UNIT[cell] * units
        shapes = (width, sums), (sums,), (outputs, sums), (sums,)
        parts: list[Any] = [
            read(name + field, *shape)
            for field, shape in zip(Layer._fields[1:-1], shapes, strict=True)
        ]
        parts.append(read(f"{name}projection", units, outputs) if projects else None)
        layers.append(Layer(cell, *parts))
        width = outputs
    output = read("output", width, len(tokens)), read("output_bias", len(tokens))
    initial = read("initial", sum(layer.memory_size for layer in layers))
    return RecurrentModel(tokens, unit, LayerStack(embedding, layers, output, initial, None))
