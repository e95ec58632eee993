"""Writing out machines as tables: running a layer on every input that it can meet.

A table therefore adds no error of its own.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lutlm.assembly.compiled.stages import CODES, Direct, Table, room_for_gates
from lutlm.training.config.recipe import BANK_SIZE, EncoderConfig
from lutlm.training.torch.compiling.integers import to_numpy
from lutlm.training.torch.layers.cells import Recurrent
from lutlm.training.torch.layers.machines import Machines
from lutlm.training.torch.layers.quantisers import NEAR_ZERO

_NUMBERS_AT_ONCE = 1 << 21


def bank_stage(name: str, gate: str, value: str, layer: Machines, levels: NDArray[Any]) -> Table:
    """For machines that share a table in each bank. `levels` is (bank, code)."""
    states, rest = to_numpy(layer.tables().states, np.int64), layer.rest().states.tolist()
    _, gates, codes, values = states.shape
    levels = levels.copy()
    for bank, own in enumerate(rest[::BANK_SIZE]):  # every bank must start at the same number
        swap = np.arange(codes)
        swap[[own, rest[0]]] = rest[0], own
        states[bank], levels[bank] = swap[states[bank][:, swap]], levels[bank, swap]
    # The entries that are never reached are filled in the form that the kernels are quickest at.
    gaps = np.pad(states[..., 0], ((0, 0), (0, 0), (0, CODES - codes)), "edge")
    state, symbol = np.indices((CODES, CODES))
    filled = (symbol + np.sign(state - symbol) * gaps[..., abs(state - symbol)]).clip(0, CODES - 1)
    filled[..., :codes, :values] = states
    cells = (CODES + 1) * filled[:, np.arange(room_for_gates(gates)).clip(max=gates - 1)]
    arrays = cells.astype(np.uint8, "C"), np.pad(levels, ((0, 0), (0, CODES - codes)), "edge")
    return Table(name, gate, value, layer.count, *arrays, initial_cell=(CODES + 1) * rest[0])


def machine_stage(name: str, symbols: list[str], layer: Machines) -> Direct:
    """For machines with a table each, over their value and any gate."""
    tables = to_numpy(layer.tables().states.permute(0, 2, 3, 1), np.uint8)
    tables = tables.repeat(layer.count // len(tables), 0)
    positions = np.arange(layer.count)[:, None].repeat(len(symbols), 1)
    return _direct_stage(name, False, symbols, positions, tables, layer.rest().states)


def tabulate_cell(name: str, layer: Recurrent, features: Tensor, config: EncoderConfig) -> Direct:
    """A machine for each part of the state. It reads the token, and the parts that it needs."""
    parts, following = config.machines, _next_codes(layer, layer.sums(features), config)
    others = np.zeros((parts, 0))
    if config.family == "product":
        others = np.array([np.delete(np.arange(parts), part) for part in range(parts)])
        joint = following.reshape(parts, *[config.codes] * parts, -1)
        following = np.stack([np.moveaxis(joint[at], (at, -1), (0, 1)) for at in range(parts)])
    return _direct_stage(name, True, [name] * others.shape[1], others, following, _rest(layer))


def tabulate_upper_cell(
    name: str, layer: Recurrent, source: str, below: Recurrent, config: EncoderConfig
) -> Direct:
    """Each part reads the parts of the stage `source` to which it has the strongest wires."""
    assert below.quantiser is not None
    parts, codes, wires = config.machines, config.codes, config.fan_in
    width, device = config.units // parts, layer.bias.device
    weights = layer.input_weights().reshape(-1, parts, width, parts, width)
    kept = weights.square().sum((0, 2, 4)).topk(wires, 1).indices.sort(1).values
    chosen = weights.take_along_dim(kept[None, :, None, :, None], 3)
    # (wire, code, sum): what a code on each wire of its part adds to a sum.
    terms = torch.einsum("gpuwv,pwcv->wcgpu", chosen, below.quantiser.codes()[kept]).flatten(2)
    places, tables = codes ** torch.arange(wires - 1, -1, -1, device=device), []
    at_once = max(1, _NUMBERS_AT_ONCE // len(layer.bias))
    for first in range(0, codes**wires, at_once):
        inputs = torch.arange(first, min(first + at_once, codes**wires), device=device)
        added = terms.take_along_dim((inputs // places[:, None] % codes)[..., None], 1)
        tables.append(_next_codes(layer, layer.bias + added.sum(0), config))
    reads = False, [source] * wires, kept.cpu().numpy()
    return _direct_stage(name, *reads, np.concatenate(tables, 2), _rest(layer))


def _next_codes(layer: Recurrent, sums: Tensor, config: EncoderConfig) -> NDArray[np.uint8]:
    """(part, state, row of `sums`). A product's state is that of all its parts."""
    assert layer.quantiser is not None
    parts, codes, is_joint = config.machines, config.codes, config.family == "product"
    # Parts that do not read each other can all be tried at their n-th code together.
    count = codes**parts if is_joint else codes
    places = codes ** (is_joint * torch.arange(parts - 1, -1, -1, device=sums.device))
    following = np.empty((parts, count, len(sums)), np.uint8)
    for batch in torch.arange(count).split(max(1, _NUMBERS_AT_ONCE // sums.numel())):
        numbers = batch.to(sums.device) // places[:, None] % codes
        states = layer.quantiser.code_at(numbers).transpose(0, 1).flatten(1)[:, None]
        moved = layer.move(sums, states @ layer.feedback_weights().T, states)
        nearest = layer.quantiser.nearest(layer.by_part(moved.flatten(0, 1)))
        following[:, batch.numpy()] = to_numpy(nearest, np.uint8).reshape(parts, len(batch), -1)
    return following


def _rest(layer: Recurrent) -> Tensor:
    assert layer.quantiser is not None
    near_zero = torch.full_like(layer.feedback[:1], NEAR_ZERO)
    return layer.quantiser.nearest(layer.by_part(near_zero))[:, 0]


def tabulate_machines(
    name: str, layer: Machines, below: tuple[str, Machines] | Tensor, config: EncoderConfig
) -> Direct:
    """`below` is the layer below with its stage's name, or for the first layer the features."""
    count, states = layer.count, layer.tables().states.to(torch.uint8)
    sources, positions = list[str](), [torch.zeros(count, 0, dtype=torch.long)]

    def terms(weights: Tensor, fan_in: int, source: str, writer: Machines) -> Tensor:
        """(machine, wire, sum, code): what each of the strongest wires adds to each sum."""
        weights = weights.unflatten(0, (-1, count))
        kept = weights.square().sum(0).topk(fan_in, 1).indices.sort(1).values
        sources.extend([source] * fan_in)
        positions.append(kept.cpu())
        chosen = weights.take_along_dim(kept[None], 2).permute(1, 2, 0)
        chosen = torch.nn.functional.pad(chosen, (0, config.sums - len(weights)))
        codes = writer.quantiser.codes()[..., 0].repeat_interleave(count // config.banks, 0)
        return chosen[..., None] * codes[kept][:, :, None]

    gains = layer.gains()
    if isinstance(below, Tensor):
        first = layer.sums(below.double()).T.unflatten(0, (-1, count)).transpose(0, 1)
        from_below = gains.new_zeros(count, 0)
    else:
        first = (gains * layer.bias).view(-1, count).T[..., None]
        from_below = terms(gains[:, None] * layer.projection(), config.fan_in, *below)
    fed = gains.new_zeros(count, 0)
    if config.feedback:
        fed = terms(layer.feedback_weights(), config.feedback_fan_in, name, layer)

    limits, tables = layer.limits()[::count, None], []
    tops = gains.new_tensor([symbol.top_code for symbol in layer.symbols])[:, None]
    for machine in range(count):
        sums = _add_every_code(first[machine], from_below[machine])
        if config.feedback:
            sums = _add_every_code(sums.clamp(-limits, limits), fed[machine])
        value, *gate = (torch.sigmoid(sums) * tops).round().long()
        own = states[machine * config.banks // count].transpose(0, 1)
        tables.append(to_numpy(own[:, gate[0] if gate else 0, value], np.uint8))
    reads = isinstance(below, Tensor), sources, torch.cat(positions, 1).numpy()
    return _direct_stage(name, *reads, np.stack(tables), layer.rest().states)


def _add_every_code(sums: Tensor, wires: Tensor) -> Tensor:
    """From (sum, input) to (sum, input and each wire's code), with the last wire fastest."""
    for wire in wires:
        sums = (sums[..., None] + wire[:, None]).flatten(1)
    return sums


def _direct_stage(
    name: str,
    reads_token: bool,
    sources: list[str],
    positions: NDArray[Any],
    transitions: NDArray[Any],
    rest: Tensor,
) -> Direct:
    """Of machines that write their states."""
    machines, codes, *_ = transitions.shape
    table = np.ascontiguousarray(transitions, np.uint8).reshape(machines, codes, -1)
    reads, first = (tuple(sources), positions.astype(np.int16, "C")), to_numpy(rest, np.uint8)
    return Direct(name, reads_token, *reads, table, None, codes, first, first)
