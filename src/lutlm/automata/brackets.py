"""Balanced brackets of bounded depth (after Hewitt et al. 2020)."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lutlm.automata.graph import BYTES_PER_ARC, Graph, vocabulary_of
from lutlm.automata.probabilistic import Automaton
from lutlm.errors import OptionError, require_at_least
from lutlm.support.arrays import Floats
from lutlm.support.memory import require_memory
from lutlm.text.vocabulary import Vocabulary

_USUAL_BRACKETS = "()", "[]", "{}", "<>"


@dataclass(frozen=True)
class DyckLanguage:
    """The alphabet is each type's opening bracket, and then each type's closing one."""

    vocabulary: Vocabulary
    depth: int
    opening: Floats  # the probability of opening each type, below the greatest depth
    closing: float

    @classmethod
    def of(
        cls,
        brackets: int | Sequence[Sequence[str]],
        depth: int,
        opening: float | Sequence[float],
        unit: str,
    ) -> DyckLanguage:
        if isinstance(brackets, int | np.integer):
            require_at_least("The number of bracket types", brackets, 1)
            few = brackets <= len(_USUAL_BRACKETS)
            numbered = ((f"({number}", f"){number}") for number in range(brackets))
            brackets = _USUAL_BRACKETS[:brackets] if few else list(numbered)
        require_at_least("The depth", depth := operator.index(depth), 1)
        if not brackets or any(len(pair) != 2 for pair in brackets):
            raise OptionError("The brackets must be a number of types, or pairs like ['()', '[]'].")
        types, given = len(brackets), np.asarray(opening, np.float64)
        each = given if given.ndim else np.full(types, given / types)
        if not (each.shape == (types,) and (each > 0).all() and each.sum() < 1):
            raise OptionError(
                f"The probability of opening is {opening}; give one number, or one for each type, "
                "above 0 and with a sum below 1."
            )
        alphabet = [pair[side] for side in (0, 1) for pair in brackets]
        return cls(vocabulary_of(alphabet, unit), depth, each, float(1 - each.sum()))


def dyck(
    brackets: int | Sequence[Sequence[str]],
    depth: int,
    opening: float | Sequence[float] = 0.5,
    *,
    unit: str = "word",
) -> Automaton:
    """The automaton whose states are the stacks of at most `depth` open brackets.

    Args:
        brackets: Pairs of brackets, or how many types: ( [ { < for up to four, else (0 (1 ...
        depth: At this depth the top bracket always closes.
        opening: The probability of opening a bracket, shared evenly or given for each type.
            Otherwise the top bracket closes, or the string ends if none is open.
    """
    language = DyckLanguage.of(brackets, depth, opening, unit)
    types, depth = len(language.opening), language.depth
    states = depth + 1 if types == 1 else (types ** (depth + 1) - 1) // (types - 1)
    require_memory(
        2 * states * BYTES_PER_ARC,
        f"The automaton for {types} types of bracket at depth {depth}",
        "ask for the network instead, which grows only in step with the depth",
    )
    # Stacks are numbered as in a heap: pushing type i onto stack q gives types * q + i + 1.
    stacks = np.arange(1, states)
    below, tops = np.divmod(stacks - 1, types)
    closing = np.where(stacks * types + 1 < states, language.closing, 1)
    arcs = (
        np.concatenate([below, stacks]),
        np.concatenate([tops, types + tops]),
        np.concatenate([stacks, below]),
        np.concatenate([language.opening[tops], closing]),
    )
    empty = np.arange(states) == 0
    return Automaton._of(Graph.build(language.vocabulary, empty, empty * language.closing, arcs))
