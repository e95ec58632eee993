"""What a kind of model can prove of itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

from lutlm.errors import AutomatonError, BudgetError

ROUNDING_MISS = 1e-3  # how far a sum may be from 1 when logarithms were written to four decimals


@dataclass(frozen=True)
class Guarantees:
    """What follows from a model's form, with no need to visit its states."""

    finite_state: bool = False  # deterministic, with finitely many states
    can_always_stop: bool = False  # `</s>` is possible after every prefix
    full_support: bool = False  # and so is every other token
    expected_length_at_most: float | None = None
    # The least and greatest sum of a state's predictions, where the form does not make them 1.
    sums: tuple[float, float] = (1.0, 1.0)
    sums_are_sampled: bool = False  # so other states' may lie outside them
    continuous: bool = False  # its states are real vectors, which repeat only by rounding

    @property
    def largest_miss(self) -> float:
        return max(1 - self.sums[0], self.sums[1] - 1)

    @property
    def normalised(self) -> bool:
        return self.largest_miss <= ROUNDING_MISS

    def require_listable(self) -> None:
        if self.continuous:
            raise BudgetError(
                "Sigmoid and tanh units take endless values, so the network's states cannot be "
                "listed; round them with rnn.quantise, or ask for an approximation with "
                "`lutlm extract --states N`."
            )

    def require_normalised(self) -> None:
        if not self.normalised:
            raise AutomatonError(
                f"The model is not normalised: its predictions sum to between {self.sums[0]:.4g} "
                f"and {self.sums[1]:.4g}. Correct that with `lutlm convert --normalise`."
            )


def refuse_overflow() -> NoReturn:
    """An n-gram file may hold any back-off weights. Scoring adds their logs, and so copes."""
    raise AutomatonError(
        "The model is not normalised: it has a weight above 1e308, which is too large to work "
        "with. Correct that with `lutlm convert --normalise`."
    )
