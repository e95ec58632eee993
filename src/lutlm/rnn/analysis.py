"""What can be read off a network's weights without running it."""

from __future__ import annotations

import functools

import numpy as np

from lutlm.automata.graph import Graph
from lutlm.core.guarantees import Guarantees
from lutlm.rnn.stepper import Stepper, pack
from lutlm.rnn.weights import Weights
from lutlm.support.arrays import sum_by
from lutlm.text.vocabulary import Vocabulary

_ROUNDING = 1e-12


def guarantees(weights: Weights) -> Guarantees:
    finite_state = weights.activation == "heaviside"
    full_support = (
        weights.projection == "softmax"
        and not weights.mask.nnz
        and bool(np.isfinite(weights.output.data).all() and np.isfinite(weights.output_bias).all())
    )
    is_bounded = weights.activation != "relu"
    bound = _expected_length_bound(weights) if is_bounded and full_support else None
    continuous = is_bounded and not finite_state
    return Guarantees(finite_state, full_support, full_support, bound, continuous=continuous)


def _expected_length_bound(weights: Weights) -> float:
    """If no symbol's logit tops that of </s> by more than its gap, the odds against stopping are at
    most the sum of exp(gap), and so is the expected length."""
    end_rows = weights.output.tocsr()[np.full(weights.tokens - 1, weights.tokens - 1)]
    gaps = weights.output.tocsr()[:-1] - end_rows
    gaps = (abs(gaps) if weights.activation == "tanh" else gaps.maximum(0)).sum(axis=1)
    gaps = gaps + weights.output_bias[:-1] - weights.output_bias[-1]
    first = Stepper(weights).log_probabilities(pack(weights.initial))  # h0 may be outside the cube
    with np.errstate(over="ignore"):
        return float(max(np.exp(gaps).sum(), np.exp(first[:-1] - first[-1]).sum()))


def forward_automaton(weights: Weights, vocabulary: Vocabulary) -> Graph | None:
    """If the network runs the forward algorithm, the automaton whose states are its units.

    Its vectors may never repeat, or seem to only because they underflow, so questions about it are
    put to this automaton instead.
    """
    options = weights.activation, weights.projection, weights.substeps, weights.rescale
    if options != ("relu", "normalise", 1, True) or weights.readout or weights.mask.nnz:
        return None
    gates, steps = weights.symbol_input.toarray(), weights.recurrent.tocoo()
    is_open = gates == 0  # a unit may be open to one symbol, and is silenced by every other
    if (
        weights.bias.any()
        or weights.output_bias.any()
        or not (is_open | (gates <= -1)).all()
        or (is_open.sum(axis=1) > 1).any()
        or not is_open.any()
        or any((part < 0).any() for part in (steps.data, weights.output.data, weights.initial))
    ):
        return None
    used = is_open.any(axis=1)[steps.row]
    sources, targets = steps.col[used].astype(np.int64), steps.row[used]
    symbols, predictions = is_open.argmax(axis=1)[targets], weights.output.toarray()
    cells = symbols * weights.units + sources
    passed_on = sum_by(cells, steps.data[used], gates.size).reshape(gates.shape[::-1])
    totals = [*predictions.sum(axis=0), weights.initial.sum()]
    # What a unit predicts for a symbol must be the mass that it passes on by that symbol.
    is_close = functools.partial(np.allclose, rtol=_ROUNDING, atol=0)
    if not (is_close(passed_on, predictions[:-1]) and is_close(totals, 1)):
        return None
    arcs = sources, symbols, targets, steps.data[used]
    return Graph.build(vocabulary, weights.initial, predictions[-1], arcs)
