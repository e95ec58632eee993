"""A network that holds a bounded stack of brackets (after Hewitt et al. 2020)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lutlm.automata.brackets import DyckLanguage
from lutlm.rnn.encodings import plan
from lutlm.rnn.network import ElmanNetwork
from lutlm.rnn.weights import BYTES_PER_WEIGHT, assemble
from lutlm.support.memory import require_memory


def dyck_network(
    brackets: int | Sequence[Sequence[str]],
    depth: int,
    opening: float | Sequence[float] = 0.5,
    *,
    activation: str = "heaviside",
    unit: str = "word",
) -> ElmanNetwork:
    """The model of `automata.dyck` in 2 B (2 depth - 1) + 1 units, where a type has B bits.

    Each slot of the stack has two blocks: one filled by a push, which shifts the stack down, and
    one by a pop, which shifts it up. The input silences whichever did not happen.

    The automaton needs over g^depth states for g types of bracket, and B is ceil(log2 g) or 1 if
    that is more. The construction follows Hewitt et al. (2020).
    """
    language = DyckLanguage.of(brackets, depth, opening, unit)
    types, depth = len(language.opening), language.depth
    width = 2 * plan.bit_count(types)
    sizes = {"pushed": depth * width, "popped": (depth - 1) * width, "empty": 1}
    units = sum(sizes.values())
    require_memory(
        units * (2 * types + 4) * BYTES_PER_WEIGHT,
        f"A network of {units:,} units",
        "lower the depth",
    )
    codes, slot_units = plan.two_rail_codes(types), sizes["pushed"]
    own_slots = {name: sparse.eye(sizes[name], slot_units) for name in ("pushed", "popped")}
    slots = plan.stacked(sizes, slot_units, **own_slots).T.tocsr()  # from h to the stack, top first
    top, second, bottom = slots[:width], slots[width : 2 * width], slots[-width:]
    recurrent = plan.stacked(
        sizes,
        units,
        pushed=sparse.eye(slot_units, k=-width) @ slots,
        popped=slots[width:],
        empty=-second.sum(axis=0)[None],
    )

    opens = np.repeat([1.0, 0.0], types)
    pushed = np.tile(opens - 1, (slot_units, 1))
    pushed[:width] = np.pad(codes, ((0, 0), (0, types)))
    from_input = np.vstack([pushed, np.tile(-opens, (sizes["popped"], 1)), 1 - opens])

    is_empty = np.arange(units) == units - 1
    forbidden = np.vstack(
        [np.tile(bottom.sum(axis=0), (types, 1)), (1 - codes.T) @ top + is_empty, top.sum(axis=0)]
    )
    weights = assemble(
        language.vocabulary,
        recurrent=recurrent,
        input=from_input,
        bias=np.zeros(units),
        initial=is_empty,
        output=np.where(forbidden > 0, -np.inf, 0),
        output_bias=np.log([*language.opening, *[language.closing] * (types + 1)]),
        activation=activation,
    )
    return ElmanNetwork._of(language.vocabulary, weights, "dyck")
