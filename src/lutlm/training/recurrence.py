"""Stepping machines through time by table look-up, and backpropagation through those steps.

A cell has only a thousand possible inputs, so its results and its slopes are both looked up. That
takes far fewer operations than autograd would record, and operations, not arithmetic, are
what a network this small waits for.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from lutlm.assembly.stages import CODES, GATE_CODES

TOP_CODE = 14  # the codes of states and values stand for the levels -7/7 to 7/7
ZERO_CODE = 7


def run_tables(
    sums: Tensor, feedback: Tensor, table: Tensor, slopes: Tensor, continues: Tensor, memory: Tensor
) -> Tensor:
    """The states (time, stream, machine), as levels.

    Args:
        sums: (time, stream, 2 * machines), for the values and then the gates.
        feedback: (rows, machines), from the previous levels to the first `rows` sums.
        table: (bank, gate, state, value), the next state's code.
        slopes: (3, bank, gate, state, value), of that code by the value's, gate's and state's.
        continues: (time, stream, 1), 0 where the state is to be cleared first.
        memory: (stream, machine), the levels before the first step.
    """
    arguments = sums, feedback, (table.flatten() - ZERO_CODE) / ZERO_CODE, slopes.flatten(1)
    levels: Tensor = _Recurrence.apply(*arguments, continues, memory)  # type: ignore[no-untyped-call]
    return levels


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        sums: Tensor,
        feedback: Tensor,
        table: Tensor,
        slopes: Tensor,
        continues: Tensor,
        level: Tensor,
    ) -> Tensor:
        machines, bank_entries = level.shape[1], GATE_CODES * CODES * CODES
        bank = torch.arange(machines, device=sums.device) * (len(table) // bank_entries) // machines
        # The half lets an entry's number be truncated, whichever way its level was rounded.
        zero_state_rows = (bank * bank_entries + ZERO_CODE * CODES + 0.5).to(sums.dtype)
        top_codes = sums.new_tensor([TOP_CODE, GATE_CODES - 1]).repeat_interleave(machines)

        squashed, to_sums = sums.clone(), feedback.T.contiguous()
        fed = squashed[..., : len(feedback)]
        previous, levels = (sums.new_empty(len(sums), *level.shape) for _ in range(2))
        entries = torch.empty_like(levels, dtype=torch.int32)
        codes = torch.empty_like(sums[0])
        values, gates = codes.chunk(2, 1)
        steps = zip(continues, previous, fed, squashed, entries, levels, strict=True)
        for kept, before, fed_now, squashing, entry, after in steps:
            torch.mul(level, kept, out=before)
            fed_now.addmm_(before, to_sums)
            torch.mul(squashing.sigmoid_(), top_codes, out=codes).round_()
            rows = zero_state_rows.add(before, alpha=ZERO_CODE * CODES)
            entry.copy_(rows.add_(values).add_(gates, alpha=CODES * CODES))
            torch.index_select(table, 0, entry.view(-1), out=after.view(-1))
            level = after
        context.save_for_backward(feedback, slopes, continues, previous, squashed, entries)
        return levels

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        feedback, slopes, continues, previous, squashed, entries = context.saved_tensors
        times, streams, machines = entries.shape
        # From codes to a level by the value's sigmoid, the gate's sigmoid and the previous level.
        slopes = (
            slopes * slopes.new_tensor([TOP_CODE, GATE_CODES - 1, ZERO_CODE])[:, None] / ZERO_CODE
        )
        to_levels = gradients[0].clone(memory_format=torch.contiguous_format)
        to_sums = squashed.addcmul(squashed, squashed, value=-1)  # the sigmoid's slope, so far
        to_fed = to_sums[..., : len(feedback)]
        by_symbol = to_sums.view(times, streams, 2, machines).transpose(1, 2)
        found = slopes.new_empty(3, streams, machines)
        look_ups = list(zip(slopes, found.flatten(1), strict=True))
        to_symbols, to_previous = found[:2], found[2]
        for time in reversed(range(times)):
            entry = entries[time].view(-1)
            for table, row in look_ups:
                torch.index_select(table, 0, entry, out=row)
            found.mul_(to_levels[time])
            by_symbol[time].mul_(to_symbols)
            if time:
                to_previous.addmm_(to_fed[time], feedback)
                to_levels[time - 1].addcmul_(to_previous, continues[time])

        to_feedback = to_fed.flatten(0, 1).T @ previous.flatten(0, 1)
        to_table = torch.zeros_like(slopes[0]).index_add_(0, entries.view(-1), to_levels.view(-1))
        return to_sums, to_feedback, to_table, None, None, None
