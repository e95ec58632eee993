"""From a trained network to a model that needs no PyTorch. `plan.py` predicts its counts."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lutlm.assembly.compiled import stages
from lutlm.assembly.compiled.program import Program
from lutlm.assembly.language_model import AssemblyModel
from lutlm.assembly.slides_count import CELL
from lutlm.core.model import LanguageModel
from lutlm.rnn.baseline import Baseline, BaselineWeights
from lutlm.support.arrays import Floats
from lutlm.text.vocabulary import Vocabulary
from lutlm.training.pretrained import OUTPUT, SHORTCUT
from lutlm.training.torch.compiling import integers
from lutlm.training.torch.compiling.integers import Levels, to_numpy
from lutlm.training.torch.compiling.tabulation import (
    bank_stage,
    machine_stage,
    tabulate_cell,
    tabulate_machines,
    tabulate_upper_cell,
)
from lutlm.training.torch.layers.machines import GATE, Machines, Symbol
from lutlm.training.torch.layers.output_gate import OUTPUT_GAIN, OutputGate
from lutlm.training.torch.network import SHORTCUT_STEPS, Network

# For learnt codes. More steps would leave a 16-bit sum too few for the weights.
_CODE_STEPS = 31


@torch.no_grad()
def compile_network(
    network: Network,
    vocabulary: Vocabulary,
    record: Mapping[str, Any] | None = None,
    carries_state: bool = False,
) -> LanguageModel:
    words = torch.arange(len(network.word_row), device=network.word_row.device)
    features = network.features(words, network.embedding[network.word_row])
    if network.config.encoder.family == "float":
        return Baseline(_float_weights(network, features), vocabulary, record, carries_state)
    return AssemblyModel(_Compiler(network, features).program(), vocabulary, record, carries_state)


class _Compiler:
    def __init__(self, network: Network, features: Tensor) -> None:
        self._network, self._config, self._features = network, network.config.encoder, features
        self._feature_rows = integers.quantise_rows(
            to_numpy(features), network.config.words.feature_bits
        )
        self._stages: list[stages.EncoderStage] = []

    def program(self) -> Program:
        network = self._network
        outputs = self._add_layers() if self._config.family == "sparse" else self._add_cells()
        if network.output_gate:
            outputs = self._add_output_gate(network.output_gate, outputs)
        if network.shortcut is not None:
            weights = SHORTCUT_STEPS * to_numpy(network.shortcut)
            bias = np.zeros(len(weights))
            self._add(integers.row_lookup(SHORTCUT, self._feature_rows, weights, bias))
        class_rows, word_rows = ([*map(to_numpy, rows)] for rows in _decoder_rows(network))
        decoder = stages.OutputTree(
            "decoder",
            outputs.name,
            np.zeros(len(network.class_bias), np.int32),
            *integers.logit_rows(class_rows[0], class_rows[1], outputs),
            to_numpy(network.word_class + 1, np.int32),
            *integers.logit_rows(word_rows[0], word_rows[1], outputs),
            addend=None if network.shortcut is None else SHORTCUT,
            addend_scale=1 / SHORTCUT_STEPS / math.log(2),
        )
        return Program(tuple(self._stages), decoder)

    def _add(self, stage: stages.EncoderStage) -> str:
        self._stages.append(stage)
        return stage.name

    def _levels(self, name: str) -> Levels:
        is_grid = (
            self._config.family == "sparse" and self._config.quantisation.quantiser == "uniform"
        )
        steps = (self._config.codes - 1) / 2 if is_grid else _CODE_STEPS
        return Levels(name, steps, steps, round(2 * steps))

    def _add_cells(self) -> Levels:
        config, written, below = self._config, list[Levels](), None
        for number, layer in enumerate(self._network.layers, 1):
            if below is None:
                name, levels = CELL, self._levels("levels")
                self._add(tabulate_cell(name, layer, self._features, config))
            else:
                name, levels = f"layer{number}", self._levels(f"layer{number}_levels")
                self._add(tabulate_upper_cell(name, layer, *below, config))
            codes = levels.store(to_numpy(layer.quantiser.codes()))
            self._add(stages.Codebook(levels.name, (name,), codes))
            written.append(levels)
            below = name, layer
        return self._add_total(written, may_saturate=True)

    def _add_layers(self) -> Levels:
        config, written = self._config, list[Levels]()
        below: tuple[str, Machines] | Tensor = self._features
        for number, trained in enumerate(self._network.layers, 1):
            # In float64, so that rounding cannot spoil the form that gives a table its quick way.
            layer, name = copy.deepcopy(trained).double(), f"layer{number}"
            uses_banks = config.tables == "bank" and not config.direct
            levels = self._levels(name if uses_banks else f"{name}_levels")
            codes = levels.store(to_numpy(layer.quantiser.codes()))
            if config.direct and (written or config.feedback):
                self._add(tabulate_machines(name, layer, below, config))
            else:
                source = self._add_total(written) if written else None
                symbols = [self._add_symbol(name, layer, s, source, levels) for s in layer.symbols]
                if uses_banks:
                    self._add_banks(name, layer, symbols, codes[..., 0])
                else:
                    self._add(machine_stage(name, symbols, layer))
            if not uses_banks:
                codes = codes.repeat(layer.count // len(codes), 0)
                self._add(stages.Codebook(levels.name, (name,), codes))
            written.append(levels)
            below = name, layer
        # The decoder has no rounding of its own to hide a coarse total behind.
        return self._add_total(written, may_saturate=True)

    def _add_total(self, written: list[Levels], may_saturate: bool = False) -> Levels:
        """What is read above these layers."""
        if len(written) == 1 or not self._config.add_outputs:
            return written[-1]
        stage, levels = integers.total(f"total{len(written)}", written, may_saturate)
        self._add(stage)
        return levels._replace(steps=levels.steps / self._config.total_scale(len(written)))

    def _add_symbol(
        self, name: str, layer: Machines, symbol: Symbol, below: Levels | None, own: Levels
    ) -> str:
        config, name = self._config, f"{name}_{symbol.name}"
        first, by_block = layer.symbols.index(symbol) * layer.count, config.sparsity.by_block

        def in_steps(weights: Tensor) -> Floats:
            return to_numpy(symbol.steps * weights[first : first + layer.count])

        weights = in_steps(layer.projection()), in_steps(layer.bias)
        sums = self._add(
            integers.row_lookup(f"{name}_row", self._feature_rows, *weights)
            if below is None
            else integers.sparse_sum(
                f"{name}_below", below, None, *weights, fan_in=config.fan_in, by_block=by_block
            )
        )
        if layer.feedback and len(feedback := in_steps(layer.feedback())):
            reads = f"{name}_sum", own, sums, feedback, 0.0
            fan_in = config.feedback_fan_in
            sums = self._add(integers.sparse_sum(*reads, fan_in=fan_in, by_block=by_block))
        return self._add(stages.Quantiser(name, sums, _thresholds(symbol)))

    def _add_output_gate(self, gate: OutputGate, states: Levels) -> Levels:
        config, steps = self._config, gate.symbol.steps
        weights = steps * to_numpy(gate.projection), steps * to_numpy(gate.bias)
        sums = self._add(integers.row_lookup(f"{OUTPUT}_row", self._feature_rows, *weights))
        if gate.from_states:
            reads = f"{OUTPUT}_sum", states, sums, steps * to_numpy(gate.from_states()), 0.0
            fan_in, by_block = gate.fan_in, config.sparsity.by_block
            sums = self._add(integers.sparse_sum(*reads, fan_in=fan_in, by_block=by_block))
        symbols = self._add(stages.Quantiser(f"{OUTPUT}_gate", sums, _thresholds(gate.symbol)))
        self._add(stages.Gating(OUTPUT, symbols, states.name, gate.table()))
        return Levels(OUTPUT, gate.middle / OUTPUT_GAIN, gate.middle, round(2 * gate.middle))

    def _add_banks(self, name: str, layer: Machines, symbols: list[str], codes: Any) -> None:
        value, *gate = symbols
        if not gate:  # a table always reads one, and with no thresholds it is always 0
            sums, none = self._stages[-2].name, np.zeros(0, np.int8)
            gate = [self._add(stages.Quantiser(f"{name}_{GATE.name}", sums, none))]
        self._add(bank_stage(name, gate[0], value, layer, codes))


def _thresholds(symbol: Symbol) -> Any:
    sums = np.arange(-128, 128)
    codes = np.rint(symbol.top_code / (1 + np.exp(-symbol.gain * sums / symbol.steps)))
    return sums[:-1].repeat(np.diff(codes).astype(np.int64)).astype(np.int8)


def _decoder_rows(network: Network) -> tuple[tuple[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """The weights and biases of the classes, and of the words in the vocabulary's order."""
    words = network.word_rows()[network.word_row], network.word_bias[network.word_row]
    return (network.class_weights(), network.class_bias), words


def _float_weights(network: Network, features: Tensor) -> BaselineWeights:
    layer, (classes, words) = network.layers[0], _decoder_rows(network)
    shortcuts = network.class_biases(features)
    tensors = features, layer.projection, layer.feedback, layer.bias, classes[0], shortcuts, *words
    arrays = (to_numpy(tensor, np.float32) for tensor in tensors)
    return BaselineWeights(to_numpy(network.word_class, np.int32), *arrays)
