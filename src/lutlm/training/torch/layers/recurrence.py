"""Stepping machines through time by table look-up, and backpropagation through those steps.

A cell has only a thousand possible inputs, so its results and its slopes are both looked up. That
takes far fewer operations than autograd would record, and operations, not arithmetic, are
what a network this small waits for.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from lutlm.training.torch.layers.products import for_products
from lutlm.training.torch.layers.replay import Replayed


class Tables(NamedTuple):
    """A cell at every (bank, gate, state, value)."""

    states: Tensor  # the next state's number
    levels: Tensor  # and its level
    slopes: Tensor  # of that level by the value's sigmoid, any gate's, and the previous level


class Start(NamedTuple):
    """Machines' states, by number and by level."""

    states: Tensor
    levels: Tensor


def run_tables(
    sums: Tensor, feedback: Tensor, tables: Tables, continues: Tensor, rest: Start, first: Start
) -> Tensor:
    """The states (time, stream, machine), as levels.

    Args:
        sums: (time, stream, sum), for the values and then for any gates.
        feedback: (rows, machines), from the previous levels to the first `rows` sums.
        continues: (time, stream, 1), 0 where the machines first go back to `rest`.
        rest: (machine,).
        first: (stream, machine), before the first step.
    """
    feedback = for_products(feedback)
    arguments = sums, feedback, tables.levels, tables.slopes, tables.states, continues, rest, first
    levels: Tensor = _Recurrence.apply(*arguments)  # type: ignore[no-untyped-call]
    return levels


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        sums: Tensor,
        feedback: Tensor,
        table: Tensor,
        slopes: Tensor,
        states: Tensor,
        continues: Tensor,
        rest: Start,
        first: Start,
    ) -> Tensor:
        banks, gates, _, values = table.shape
        machines = len(rest.levels)
        # A state is held as the place of its row in the tables. Floats count that far exactly.
        bank_rows = torch.arange(banks, dtype=sums.dtype, device=sums.device) * table[0].numel()
        next_rows = bank_rows[:, None, None, None] + states * values
        machine_rows = bank_rows.repeat_interleave(machines // banks)
        rest_rows, rows = (machine_rows + start.states * values for start in (rest, first))
        top_codes = torch.cat([sums.new_full((machines,), top - 1) for top in (values, gates)])
        levels, previous, squashed, entries = _run_forward(
            sums,
            feedback,
            continues,
            top_codes[: sums.shape[2]],
            *(next_rows, rest_rows, rows),
            *(table, rest.levels, first.levels),
        )
        context.save_for_backward(feedback, slopes, continues, previous, squashed, entries)
        return levels

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        feedback, slopes, continues, previous, squashed, entries = context.saved_tensors
        to_sums, to_fed, to_levels = _run_backward(
            gradients[0], feedback, slopes, continues, squashed, entries
        )
        to_feedback = to_fed.flatten(0, 1).T @ previous.flatten(0, 1)
        to_table = torch.zeros_like(slopes[0])
        to_table.view(-1).index_add_(0, entries.view(-1), to_levels.view(-1))
        return to_sums, to_feedback, to_table, *[None] * 5


@Replayed
def _run_forward(
    sums: Tensor,
    feedback: Tensor,
    continues: Tensor,
    top_codes: Tensor,
    next_rows: Tensor,
    rest_rows: Tensor,
    rows: Tensor,
    next_levels: Tensor,
    rest_levels: Tensor,
    level: Tensor,
) -> tuple[Tensor, ...]:
    """At each time: the levels after and before, the sums' sigmoids, and the tables' entries."""
    (_, gates, codes, values), machines = next_levels.shape, len(rest_levels)
    next_rows, next_levels, rows = next_rows.flatten(), next_levels.flatten(), rows.clone()
    squashed, to_sums = sums.clone(), feedback.T.contiguous()
    fed = squashed[..., : len(feedback)]
    levels = sums.new_empty(len(sums), *level.shape)
    previous = torch.empty_like(levels, dtype=feedback.dtype)
    entries = torch.empty_like(levels, dtype=torch.int32)
    symbols = torch.empty_like(sums[0])
    value, gate = symbols[:, :machines], symbols[:, machines:]
    steps = zip(continues, previous, fed, squashed, entries, levels, strict=True)
    for kept, before, fed_now, squashing, entry, after in steps:
        if len(feedback):
            fed_now += (before.copy_(torch.lerp(rest_levels, level, kept)) @ to_sums).to(sums.dtype)
        torch.mul(squashing.sigmoid_(), top_codes, out=symbols).round_()
        torch.lerp(rest_rows, rows, kept, out=rows).add_(value)
        entry.copy_(rows.add_(gate, alpha=codes * values) if gates > 1 else rows)
        entry.clamp_(0, len(next_rows) - 1)  # a NaN is left for the gradient to report
        torch.index_select(next_rows, 0, entry.view(-1), out=rows.view(-1))
        torch.index_select(next_levels, 0, entry.view(-1), out=after.view(-1))
        level = after
    return levels, previous, squashed, entries


@Replayed
def _run_backward(
    gradient: Tensor,
    feedback: Tensor,
    slopes: Tensor,
    continues: Tensor,
    squashed: Tensor,
    entries: Tensor,
) -> tuple[Tensor, ...]:
    """The gradients of the sums, of those with feedback in its type, and of the levels."""
    times, streams, machines = entries.shape
    to_levels = gradient.clone(memory_format=torch.contiguous_format)
    to_sums = torch.empty_like(squashed)
    to_fed = feedback.new_empty(times, streams, len(feedback))
    by_symbol = to_sums.view(times, streams, -1, machines).transpose(1, 2)
    found = slopes.new_empty(len(slopes), streams, machines)
    look_ups = list(zip(slopes.flatten(1), found.flatten(1), strict=True))
    to_symbols, to_previous = found[:-1], found[-1]
    for time in reversed(range(times)):
        entry, sigmoids = entries[time].view(-1), squashed[time]
        for table, row in look_ups:
            torch.index_select(table, 0, entry, out=row)
        found.mul_(to_levels[time])
        torch.addcmul(sigmoids, sigmoids, sigmoids, value=-1, out=to_sums[time])
        by_symbol[time].mul_(to_symbols)
        to_fed[time].copy_(to_sums[time, :, : len(feedback)])
        if time:
            if len(feedback):
                to_previous += (to_fed[time] @ feedback).to(slopes.dtype)
            to_levels[time - 1].addcmul_(to_previous, continues[time])
    return to_sums, to_fed, to_levels
