"""The shift register, for an automaton whose state follows from the last few symbols."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from lutlm.automata.graph import Graph
from lutlm.errors import AutomatonError
from lutlm.rnn.encodings import plan
from lutlm.rnn.encodings.plan import Options, Parts, Plan
from lutlm.support.arrays import Floats, Indices

_LONGEST_CONTEXT = 16
# A full table has a state for each context, and a pruned or minimised one has fewer.
_MOST_CONTEXTS, _MOST_CONTEXTS_PER_STATE = 20_000, 4
_LARGEST_FIT = 4_000_000
_FIT_ERROR = 1e-13


def shift_register(graph: Graph, options: Options) -> Plan:
    """A block for each symbol of context, the newest first. An empty block is before the start.

    If the logits are a sum of one term for each position, the blocks are one-hot and feed the
    output directly. Otherwise they are binary, and a read-out has a unit for each context, or
    for each that an acceptor accepts.
    """
    if options.accepting and graph.arcs < graph.states * graph.alphabet_size:
        raise AutomatonError(
            "A shift register forgets that a symbol had no arc, so an acceptor needs an arc for "
            "every symbol in every state; choose another method."
        )
    contexts, states = _contexts(graph)
    symbols, length = graph.alphabet_size, contexts.shape[1]
    binary = plan.bits_of(np.arange(symbols + 1), plan.bit_count(symbols + 1))
    units = length * len(binary)
    if options.accepting:
        contexts, states = contexts[graph.final[states] > 0], states[graph.final[states] > 0]
    elif length * symbols <= units + len(states) and (
        direct := _direct(graph, contexts, states, options)
    ):
        return direct

    def build() -> Parts:
        vectors = _vectors(binary, contexts)
        readout = [(2 * vectors - 1, 1 - vectors.sum(axis=1))]
        return (
            _register(binary, length)
            | {"readout": readout}
            | plan.one_hot_output(graph, states, options)
        )

    weights = units * (len(states) + symbols) + plan.output_weights(graph, len(states))
    return Plan(units, weights, build, readout_units=len(states))


def _direct(graph: Graph, contexts: Indices, states: Indices, options: Options) -> Plan | None:
    symbols, length = graph.alphabet_size, contexts.shape[1]
    is_full = graph.arcs == graph.states * symbols and graph.final.all()
    if not (is_full and 0 < len(states) * length * symbols <= _LARGEST_FIT):
        return None
    one_hot = np.eye(symbols + 1)[1:]
    logits = plan.predictions(graph)[:, states].T
    if options.projection == "softmax":
        logits = np.log(logits) - np.log(logits[:, -1:])
    features = np.column_stack([_vectors(one_hot, contexts), np.ones(len(states))])
    fitted = np.linalg.lstsq(features, logits, rcond=None)[0]
    if abs(features @ fitted - logits).max() > _FIT_ERROR:
        return None
    parts = _register(one_hot, length) | {"output": fitted[:-1].T, "output_bias": fitted[-1]}
    return Plan(length * symbols, 2 * fitted.size, lambda: parts, has_output_bias=True)


def _register(codes: Floats | Indices, length: int) -> Parts:
    """`codes` has a column for nothing, and then one for each symbol."""
    width, units = len(codes), length * len(codes)
    return {
        "recurrent": sparse.eye(units, k=-width),
        "input": sparse.eye(units, width),
        "symbol_codes": codes[:, 1:],
        "bias": np.zeros(units),
        "initial": np.zeros(units),
    }


def _vectors(codes: Floats | Indices, contexts: Indices) -> Floats:
    return (
        codes.T[contexts].reshape(len(contexts), contexts.shape[1] * len(codes)).astype(np.float64)
    )


def _contexts(graph: Graph) -> tuple[Indices, Indices]:
    """The shortest contexts that fix the state, as rows of symbol + 1, and their states."""
    base = graph.alphabet_size + 1
    most = max(_MOST_CONTEXTS, _MOST_CONTEXTS_PER_STATE * graph.states)
    for length in range(1, _LONGEST_CONTEXT + 1):
        if base ** (length + 1) * graph.states >= 2**63:
            break
        if found := _states_by_context(graph, base, length, most):
            codes, states = np.array(sorted(found.items())).T
            return codes[:, None] // base ** np.arange(length) % base, states
    raise _not_an_ngram(most)


def _states_by_context(graph: Graph, base: int, length: int, most: int) -> dict[int, int] | None:
    """The state after each context that a prefix ends in, or None if some context has two."""
    found, queue, contexts = {0: int(graph.starts[0])}, [0], base**length
    for context in queue:
        arcs = slice(*graph.offsets[found[context] : found[context] + 2])
        longer = (context * base + graph.symbols[arcs] + 1) % contexts
        for following, target in zip(longer.tolist(), graph.targets[arcs].tolist(), strict=True):
            if following not in found:
                queue.append(following)
            if found.setdefault(following, target) != target:
                return None
        if len(found) > most:
            raise _not_an_ngram(most)
    return found


def _not_an_ngram(most: int) -> AutomatonError:
    return AutomatonError(
        "A shift register needs an n-gram model, but this automaton's state does not follow from "
        f"its last few symbols, or it has over {most:,} contexts; choose another method."
    )
