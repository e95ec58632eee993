"""A network as a `torch.nn.Module`, for probing and fine-tuning. Imported only by `to_torch`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lutlm.rnn.stepper import SPARSEMAX_FLOOR

_SURROGATE_SLOPE = 4.0


class ElmanModule(nn.Module):
    """The parameters have the names of `ElmanNetwork`'s arguments.

    A Heaviside unit passes back the gradient of a sigmoid. What was impossible stays so: the
    places of -inf and the mask are buffers, and not learnt.
    """

    symbol_codes: Tensor
    initial: Tensor
    mask: Tensor
    forbidden: Tensor
    always_forbidden: Tensor

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        super().__init__()
        names = "alphabet", "activation", "projection", "substeps", "rescale", "unit"
        self._options = {name: arrays[name] for name in names}
        # Whole-number sums sit right on the threshold of 0, where any update would flip them.
        # Halfway to 1 they give the same states, with room on both sides.
        self.threshold = 0.5 if _has_whole_sums(arrays) else 0.0
        self.recurrent = _parameter(arrays["recurrent"])
        self.input = _parameter(arrays["input"])
        self.bias = _parameter(arrays["bias"])
        self.readout = nn.ParameterList(_parameter(matrix) for matrix, _ in arrays["readout"])
        self.readout_bias = nn.ParameterList(_parameter(bias) for _, bias in arrays["readout"])
        self.output = _parameter(np.nan_to_num(arrays["output"], neginf=0))
        self.output_bias = _parameter(np.nan_to_num(arrays["output_bias"], neginf=0))
        for name in "symbol_codes", "initial", "mask":
            self.register_buffer(name, torch.from_numpy(arrays[name]))
        self.register_buffer("forbidden", torch.from_numpy(np.isinf(arrays["output"])))
        self.register_buffer("always_forbidden", torch.from_numpy(np.isinf(arrays["output_bias"])))

    def hidden_states(self, ids: Tensor) -> Tensor:
        """For symbols' numbers of shape (batch, T), h after each prefix: (batch, T + 1, units)."""
        states = [hidden := self.initial.expand(len(ids), -1)]
        for inputs in (self.symbol_codes.T[ids] @ self.input.T).unbind(1):
            for _ in range(self._options["substeps"]):
                hidden = self._activate(hidden @ self.recurrent.T + inputs + self.bias)
            if self._options["rescale"]:
                hidden = _normalised(hidden)
            states.append(hidden)
        return torch.stack(states, 1)

    def forward(self, ids: Tensor) -> Tensor:
        """The natural log-probabilities after each prefix: (batch, T + 1, k + 1), `</s>` last."""
        features = self.hidden_states(ids)
        for matrix, bias in zip(self.readout, self.readout_bias, strict=True):
            features = self._activate(features @ matrix.T + bias)
        logits = features @ self.output.T + self.output_bias
        impossible = (features != 0).to(logits.dtype) @ self.forbidden.T.to(logits.dtype) > 0
        impossible |= (features @ self.mask.T > 0) | self.always_forbidden
        # A row with nothing possible is left whole here, to keep NaN out of the gradients.
        logits = logits.masked_fill(impossible & ~impossible.all(-1, keepdim=True), -math.inf)
        if self._options["projection"] == "softmax":
            logs = logits.log_softmax(-1)
        elif self._options["projection"] == "sparsemax":
            logs = _log(_sparsemax(logits))
        else:
            logs = _log(_normalised(logits.clamp(min=0)))
        return logs.masked_fill(impossible, -math.inf)

    def log_prob(self, strings: Iterable[Sequence[str]]) -> Tensor:
        """Each string's natural log-probability, `</s>` included. A string is a list of symbols."""
        numbers = {symbol: number for number, symbol in enumerate(self._options["alphabet"])}
        end, unknown = len(numbers), len(numbers) + 1
        rows = [
            torch.tensor([*(numbers.get(y, unknown) for y in string), end]) for string in strings
        ]
        if not rows:
            return self.bias.new_zeros(0)
        padded = nn.utils.rnn.pad_sequence(rows, True, -1).to(self.bias.device)
        logs = nn.functional.pad(self(padded[:, :-1].clamp(0, end - 1)), (0, 1), value=-math.inf)
        chosen = logs.gather(-1, padded.clamp(min=0)[..., None])[..., 0]
        return chosen.masked_fill(padded < 0, 0).sum(1)

    def to_arrays(self) -> dict[str, Any]:
        """The weights as they are now, for `ElmanNetwork(**arrays)`."""

        def plain(tensor: Tensor) -> Any:
            return tensor.detach().double().cpu().numpy().copy()

        layers = zip(self.readout, self.readout_bias, strict=True)
        names = "recurrent", "input", "symbol_codes", "initial", "mask"
        return {
            **self._options,
            **{name: plain(getattr(self, name)) for name in names},
            "bias": plain(self.bias) - self.threshold,
            "readout": [(plain(matrix), plain(bias) - self.threshold) for matrix, bias in layers],
            "output": plain(self.output.masked_fill(self.forbidden, -math.inf)),
            "output_bias": plain(self.output_bias.masked_fill(self.always_forbidden, -math.inf)),
        }

    def _activate(self, sums: Tensor) -> Tensor:
        if self._options["activation"] != "heaviside":
            activated: Tensor = getattr(torch, self._options["activation"])(sums)
            return activated
        soft = torch.sigmoid(_SURROGATE_SLOPE * (sums - self.threshold))
        return (sums > self.threshold).to(sums.dtype) + (soft - soft.detach())


def _has_whole_sums(arrays: Mapping[str, Any]) -> bool:
    names = "recurrent", "input", "symbol_codes", "bias", "initial"
    parts = [*(arrays[name] for name in names), *(p for layer in arrays["readout"] for p in layer)]
    is_binary = arrays["activation"] == "heaviside" and not arrays["rescale"]
    return is_binary and all(np.array_equal(part, part.round()) for part in parts)


def _parameter(values: Any) -> nn.Parameter:
    return nn.Parameter(torch.from_numpy(values))


def _normalised(amounts: Tensor) -> Tensor:
    totals = amounts.sum(-1, keepdim=True)
    return amounts / totals.masked_fill(totals == 0, 1)


def _log(probabilities: Tensor) -> Tensor:
    zero = probabilities == 0
    return probabilities.masked_fill(zero, 1).log().masked_fill(zero, -math.inf)


def _sparsemax(logits: Tensor) -> Tensor:
    shifted = (logits - logits.amax(-1, keepdim=True)).clamp(min=-2)  # nothing below -1 is kept
    falling = shifted.sort(descending=True).values
    totals = falling.cumsum(-1)
    ranks = torch.arange(1, logits.shape[-1] + 1, device=logits.device)
    kept = (1 + ranks * falling > totals).sum(-1, keepdim=True)
    excess = shifted - (totals.gather(-1, kept - 1) - 1) / kept
    return excess.masked_fill(excess <= SPARSEMAX_FLOOR, 0)
