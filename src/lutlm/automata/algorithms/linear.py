"""Summing over all paths: x = b + M b + M M b + ..., where M holds the weights between states."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from lutlm.automata.algorithms.connectivity import strong_components
from lutlm.automata.graph import Graph
from lutlm.errors import AutomatonError
from lutlm.support.arrays import Floats

# Past this, the factors of a well-mixed component fill in and take minutes.
_LARGEST_FACTORED_COMPONENT = 2000
# A sum whose paths are longer than this on average is one that only rounding keeps finite.
_LONGEST_MEAN_PATH = 1e13
_RESIDUAL = 1e-13
_NEGLIGIBLE = 1e-280  # near underflow, where ratios mean nothing
_KRYLOV_SIZE, _KRYLOV_ROUNDS, _POLISHING_STEPS = 80, 10, 200


def sum_paths(graph: Graph) -> Floats:
    """For each state, the weight of all paths from it, with the final weight where it stops.

    Every state must have a path to a final one. The sum is then finite exactly if the solution of
    (I - M) x = final is positive. A sum may underflow to 0.
    """
    if not graph.states:
        return np.zeros(0)
    solve = _solver(graph)
    with np.errstate(all="ignore"):
        sums = solve(graph.final)
        if not ((sums >= 0) & (sums < np.inf)).all():
            raise _divergence_error()
        if not (abs(solve(sums) / sums) <= _LONGEST_MEAN_PATH)[sums > _NEGLIGIBLE].all():
            raise _divergence_error()
    return sums


def expected_visits(graph: Graph) -> Floats:
    """How often each state is in use, on average. Every state must be reachable."""
    arcs = graph.targets, graph.symbols, graph.sources, graph.weights
    backwards = Graph.build(graph.vocabulary, graph.final, graph.initial, arcs, graph.names)
    return sum_paths(backwards)


def _solver(graph: Graph) -> Callable[[Floats], Floats]:
    from scipy import sparse

    # SciPy labels components in topological order, so the matrix comes out block-triangular and
    # its factors fill in only within a component.
    components = strong_components(graph)
    order = components.argsort(kind="stable")
    place, shape = order.argsort(), (graph.states,) * 2
    steps = sparse.csr_matrix((graph.weights, (place[graph.sources], place[graph.targets])), shape)
    system = (sparse.identity(graph.states) - steps).tocsc()
    if np.bincount(components).max() <= _LARGEST_FACTORED_COMPONENT:
        solve = _factorise(system, "NATURAL")
        return lambda ends: solve(ends[order])[place]

    factorised = functools.cache(lambda: _factorise(system, "MMD_AT_PLUS_A"))

    # A graph either mixes fast, and iteration settles, or has narrow cuts, and factors stay thin.
    def solve_large(ends: Floats) -> Floats:
        sums = _iterate(system, steps, ends[order])
        return (factorised()(ends[order]) if sums is None else sums)[place]

    return solve_large


def _factorise(system: Any, ordering: str) -> Callable[[Floats], Floats]:
    from scipy.sparse.linalg import splu

    try:
        # With pivots on the diagonal nothing else cancels, so small sums are as exact as large.
        factors = splu(system, ordering, diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError as error:
        raise _divergence_error() from error
    return lambda ends: np.asarray(factors.solve(ends))


def _iterate(system: Any, steps: Any, ends: Floats) -> Floats | None:
    from scipy.sparse.linalg import gmres

    sums = np.zeros_like(ends)
    for _ in range(_KRYLOV_ROUNDS):
        sums = gmres(system, ends, sums, rtol=_RESIDUAL / 100, restart=_KRYLOV_SIZE, maxiter=1)[0]
        # GMRES is accurate only beside the largest sum. Plain steps mend the small ones.
        for _ in range(_POLISHING_STEPS):
            sums, before = steps @ sums + ends, sums
            if (abs(sums - before) <= _RESIDUAL * abs(sums)).all():
                return np.asarray(sums)
    return None


def _divergence_error() -> AutomatonError:
    return AutomatonError(
        "The weights of all the automaton's strings have no finite sum, or too nearly so for "
        "float64; lower the weights on its cycles."
    )
