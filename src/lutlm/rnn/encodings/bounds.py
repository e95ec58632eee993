"""How few hidden units any network for an automaton could have."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.algorithms.connectivity import can_stop
from lutlm.automata.algorithms.minimisation import minimise, minimised
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, probabilistic_graph, require_deterministic
from lutlm.errors import AutomatonError, require_choice
from lutlm.rnn.encodings.encoder import Size
from lutlm.support.arrays import Floats

# Any block of the table gives a valid bound, so these limits can only make it lower.
_MOST_SUPPORTS = 200
_LARGEST_BLOCK = 512
_RANK_TOLERANCE = 1e-7  # generous, for the same reason


@dataclass(frozen=True)
class LowerBounds:
    """The size of the minimal automaton, and three bounds on the hidden units."""

    states: int
    symbols: int
    arcs: int
    counting: int  # for Heaviside units that start at 0 or 1, whatever the output
    rank: int  # for any units, if the logits are E h
    rank_with_bias: int  # for any units, if the logits are E h + c

    def met_by(self, size: Size) -> bool:
        """Whether no network of the same kind could have fewer hidden units."""
        rank = self.rank_with_bias if size.has_output_bias else self.rank
        is_linear = not size.readout_units and size.method != "forward"
        return size.keeps_weights and (
            (size.activation == "heaviside" and size.units == self.counting)
            or (is_linear and size.units == rank)
        )


def lower_bounds(automaton: Acceptor | AnyAutomaton, projection: str = "softmax") -> LowerBounds:
    """Bounds on the hidden units of any network for a tight deterministic automaton.

    The automaton is minimised first, to n states, and has k symbols. A size is optimal only if it
    meets a bound whose assumptions it satisfies, which `LowerBounds.met_by` tells.

    - `counting` is ceil(log2 n), since each state needs its own h. It holds for Heaviside units
      that start at 0 or 1.
    - `rank` holds for any units whose logits are E h. Where probabilities are above 0, the
      differences of logits are known and are linear in h. It is at most min(n, k).
    - `rank_with_bias` is the same for logits E h + c, with one state's row subtracted.

    Any `Acceptor` will do too. Its ranks are 0, and its n includes the dead state if an arc is
    missing.

    The rest is this library's own reasoning, which is not peer-reviewed. Some automata need n units
    for every k, with Heaviside units, softmax and no bias: n log-odds that are independent over the
    rationals cannot be subset sums of fewer numbers. That bound is not computed.

    Svete & Cotterell conclude that Minsky's n k units are optimal, from separate bounds of Ω(n) and
    Ω(k). The product does not follow. The "grid" encoding is smaller for sparsemax and for softmax
    with no zeros, and "pairs" for every output once k is much larger than n. For softmax with
    zeros, k ≤ n and no mask, the question is open.
    """
    require_choice("projection", projection, ("softmax", "sparsemax"))
    if isinstance(automaton, Acceptor):
        graph = minimise(automaton)._graph
        # The dead state needs a hidden vector too.
        vectors = max(1, graph.states + (graph.arcs < graph.states * graph.alphabet_size))
        counting = (vectors - 1).bit_length()
        return LowerBounds(graph.states, graph.alphabet_size, graph.arcs, counting, 0, 0)
    graph = probabilistic_graph(automaton)
    require_deterministic(graph, "A lower bound")
    graph = minimised(graph)
    if not can_stop(graph).all():
        raise AutomatonError(
            "Lower bounds hold only for a tight automaton, and this one may never stop; "
            "`lutlm automaton push` conditions it on stopping."
        )
    counting = (graph.states - 1).bit_length()
    return LowerBounds(
        graph.states, graph.alphabet_size, graph.arcs, counting, *_ranks(graph, projection)
    )


def _ranks(graph: Graph, projection: str) -> tuple[int, int]:
    """Where probabilities are above 0, differences of logits are known, and are linear in h."""
    stops = np.flatnonzero(graph.final)
    places = (
        np.append(graph.sources, stops),
        np.append(graph.symbols, [graph.alphabet_size] * len(stops)),
    )
    shape = graph.states, graph.alphabet_size + 1
    table = sparse.csr_array((np.append(graph.weights, graph.final[stops]), places), shape)
    support, sizes = table.sign(), np.diff(table.indptr)
    plain = with_bias = 0
    tried: set[bytes] = set()
    for state in np.argsort(-sizes, kind="stable"):
        tokens = table.indices[table.indptr[state] : table.indptr[state + 1]][:_LARGEST_BLOCK]
        if len(tokens) - 1 <= with_bias or len(tried) == _MOST_SUPPORTS:
            break
        if tokens.tobytes() in tried:
            continue
        tried.add(tokens.tobytes())
        states = np.flatnonzero(support @ np.isin(np.arange(shape[1]), tokens) == len(tokens))
        block = table[states[:_LARGEST_BLOCK]][:, tokens].toarray()
        logits = np.log(block) if projection == "softmax" else block
        gaps = logits[:, 1:] - logits[:, :1]
        plain, with_bias = max(plain, _rank(gaps)), max(with_bias, _rank(gaps - gaps[0]))
    return plain, with_bias


def _rank(matrix: Floats) -> int:
    return int(
        (np.linalg.svd(matrix, compute_uv=False) > _RANK_TOLERANCE * max(matrix.shape)).sum()
    )
