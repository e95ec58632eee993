"""Stepping machines through time by table look-up, and backpropagation through those steps.

A cell has only a thousand possible inputs, so its results and its slopes are both looked up. That
takes a fifth of the operations that autograd would record, and operations, not arithmetic, are
what a network this small waits for.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from lutlm.assembly.stages import CODES, GATE_CODES

TOP_CODE = 14  # states, values and outputs are the levels -7/7 to 7/7
ZERO_CODE = 7


def run_tables(
    sums: Tensor,
    feedback: Tensor,
    results: Tensor,
    slopes: Tensor,
    continues: Tensor,
    memory: Tensor,
) -> tuple[Tensor, Tensor]:
    """The outputs (time, stream, machine), and the memory after the last step.

    Args:
        sums: (time, stream, 2 * machines), for the values and then the gates.
        feedback: (2 * machines, machines), from the previous outputs to the sums.
        results: (2, bank, gate, state, value), the next state and the output.
        slopes: (2, 3, bank, gate, state, value), of those two by the value, gate and state.
        continues: (time, stream, 1), 0 where the memory is to be cleared first.
        memory: (2, stream, machine), the states and outputs so far.
    """
    outputs: Tensor
    arguments = sums, feedback, results.flatten(1), slopes.flatten(2), continues, memory
    outputs, memory = _Recurrence.apply(*arguments)  # type: ignore[no-untyped-call]
    return outputs, memory


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        sums: Tensor,
        feedback: Tensor,
        results: Tensor,
        slopes: Tensor,
        continues: Tensor,
        memory: Tensor,
    ) -> tuple[Tensor, Tensor]:
        times, (_, streams, machines) = len(sums), memory.shape
        bank_entries = GATE_CODES * CODES * CODES
        bank = (
            torch.arange(machines, device=sums.device)
            * (results.shape[1] // bank_entries)
            // machines
        )
        zero_state_rows = (bank * bank_entries + ZERO_CODE * CODES).to(sums.dtype)
        top_codes = sums.new_tensor([TOP_CODE, GATE_CODES - 1]).repeat_interleave(machines)
        # A state is carried as its row's distance from the zero state's.
        next_rows, next_outputs = (ZERO_CODE * results[0]).round() * CODES, results[1]
        rows, output = (ZERO_CODE * memory[0]).round() * CODES, memory[1]

        squashed, to_sums = torch.empty_like(sums), feedback.T.contiguous()
        previous, outputs = (sums.new_empty(times, streams, machines) for _ in range(2))
        entries = torch.empty_like(outputs, dtype=torch.int32)
        codes = torch.empty_like(sums[0])
        values, gates = codes.chunk(2, 1)
        steps = zip(sums, continues, previous, squashed, entries.flatten(1), outputs, strict=True)
        for from_word, kept, before, squashing, entry, after in steps:
            torch.mul(output, kept, out=before)
            torch.addmm(from_word, before, to_sums, out=squashing).sigmoid_()
            torch.mul(squashing, top_codes, out=codes).round_()
            found = zero_state_rows.addcmul(rows, kept).add_(values).add_(gates, alpha=CODES**2)
            entry.copy_(found.view(-1))
            rows = next_rows.index_select(0, entry).view_as(output)
            torch.index_select(next_outputs, 0, entry, out=after.view(-1))
            output = after

        context.save_for_backward(feedback, slopes, continues, previous, squashed, entries)
        memory = torch.stack([rows / (ZERO_CODE * CODES), output])
        context.mark_non_differentiable(memory)
        return outputs, memory

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        feedback, slopes, continues, previous, squashed, entries = context.saved_tensors
        times, streams, machines = entries.shape
        # A value spans 2 as its sigmoid spans 1.
        slopes = (slopes * slopes.new_tensor([2.0, 1.0, 1.0])[:, None]).flatten(0, 1)
        to_outputs = gradients[0].clone(memory_format=torch.contiguous_format)
        to_states = torch.zeros_like(to_outputs)
        to_sums = squashed.addcmul(squashed, squashed, value=-1)  # the sigmoid's slope, so far
        by_symbol = to_sums.view(times, streams, 2, machines).transpose(1, 2)
        found = slopes.new_empty(6, streams * machines)
        through_state, through_output = found.view(2, 3, streams, machines)
        to_symbols, to_previous_state = through_state[:2], through_state[2]
        for time in reversed(range(times)):
            entry = entries[time].view(-1)
            for table, row in zip(slopes, found, strict=True):
                torch.index_select(table, 0, entry, out=row)
            through_state.mul_(to_states[time]).addcmul_(through_output, to_outputs[time])
            by_symbol[time].mul_(to_symbols)
            if time:
                torch.mul(to_previous_state, continues[time], out=to_states[time - 1])
                to_outputs[time - 1].addcmul_(to_sums[time] @ feedback, continues[time])

        to_feedback = to_sums.flatten(0, 1).T @ previous.flatten(0, 1)
        to_results = slopes.new_zeros(2, slopes.shape[1])
        for total, each in zip(to_results, (to_states, to_outputs), strict=True):
            total.index_add_(0, entries.view(-1), each.view(-1))
        return to_sums, to_feedback, to_results, None, None, None
