"""Whether two models give every string the same weight, and a shortest string where they do not.

Both searches are Tzeng's (1992): visit strings breadth-first, and extend only those whose pair of
forward vectors is independent of the pairs kept. They differ in how they test independence.
For acceptors the same search is Hopcroft & Karp's (1971), on the subset construction.
"""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lutlm.automata.acceptor import Acceptor, SubsetWalker
from lutlm.automata.algorithms.connectivity import trimmed
from lutlm.automata.algorithms.extraction import finite_graph
from lutlm.automata.algorithms.spans import ExactSpan, RoundedSpan
from lutlm.automata.graph import TOLERANCE, Graph
from lutlm.automata.kinds import AnyAutomaton, as_model, known_graph
from lutlm.automata.walkers import DEFAULT_BUDGET, ModelWalker, VectorWalker, Walker, walker_of
from lutlm.core import container
from lutlm.core.model import LanguageModel
from lutlm.errors import BudgetError, require_at_least
from lutlm.support.arrays import LN_10, Indices
from lutlm.support.memory import require_memory

# An arc may count for less than the tolerance in every string of a basis, and for more in another.
# No finite set of strings rules that out, but the shortest ones are cheap to try as well.
_ALWAYS_KEPT = 256
_NOWHERE = -math.inf, None  # the weight and target of an arc that does not exist


@dataclass(frozen=True)
class Witness:
    """A string on which two models differ, with its log10 weight in each."""

    text: str
    tokens: tuple[str, ...]
    first_log10: float
    second_log10: float


class _Visit(NamedTuple):
    """Where a string leaves the two models. A state is None once the weight is 0."""

    first_log: float
    first: Any
    second_log: float
    second: Any
    before: _Visit | None = None
    token: str = ""

    def tokens(self) -> tuple[str, ...]:
        visit, tokens = self, []
        while visit.before is not None:
            tokens.append(visit.token)
            visit = visit.before
        return tuple(reversed(tokens))


def equivalent(
    first: Acceptor | AnyAutomaton,
    second: Acceptor | AnyAutomaton,
    *,
    tolerance: float = TOLERANCE,
    budget: int = DEFAULT_BUDGET,
) -> bool:
    """Whether every string has the same weight in both. `shortest_witness` has the details."""
    return shortest_witness(first, second, tolerance=tolerance, budget=budget) is None


def shortest_witness(
    first: Acceptor | AnyAutomaton,
    second: Acceptor | AnyAutomaton,
    *,
    tolerance: float = TOLERANCE,
    budget: int = DEFAULT_BUDGET,
) -> Witness | None:
    """A shortest string whose weights differ by more than a relative `tolerance`, or None.

    It takes any two models. If `budget` pairs of states settle nothing, it raises `BudgetError`.
    If either is an `Acceptor`, the languages are compared: every weight above 0 counts as 1.

    Strings are compared as sequences of tokens, and here a token that is not in a model's
    vocabulary has probability 0. Zero equals only zero. Weights that have been through OpenFst's
    float32 need a tolerance of 1e-5.

    Non-deterministic automata take time cubic in their states. They are compared on a few hundred
    of the shortest strings, and on strings whose forward vectors span all the others (Tzeng 1992).
    A difference that stays within the tolerance on those, and grows only on longer strings, is not
    seen. A witness that is returned is always real.
    """
    require_at_least("The tolerance", tolerance, 0)
    require_at_least("The budget", budget, 1)
    if isinstance(first, Acceptor) or isinstance(second, Acceptor):
        return _language_witness(first, second, budget)
    if _are_copies(first, second):
        return None
    models, graphs = (first, second), [known_graph(first), known_graph(second)]
    if any(graph and graph.nondeterminism for graph in graphs):
        # A model too large to list may still differ on a short string, which is looked for below.
        with contextlib.suppress(BudgetError):
            both = [
                g or finite_graph(as_model(m), budget) for m, g in zip(models, graphs, strict=True)
            ]
            vectors: list[Walker] = [VectorWalker(graph, tolerance) for graph in both]
            return _search(
                vectors, _independent_vectors(*both), tolerance, math.inf, compare_all=True
            )
    walkers = [_walker(m, graph, tolerance) for m, graph in zip(models, graphs, strict=True)]
    listed = sum(graph.states for graph in graphs if graph)
    return _search(walkers, _independent_ratios(tolerance), tolerance, budget + 2 * listed)


def shortest_differing_prefix(
    first: AnyAutomaton,
    second: AnyAutomaton,
    *,
    tolerance: float = TOLERANCE,
    budget: int = DEFAULT_BUDGET,
) -> str | None:
    """A shortest prefix after which two language models predict differently, or None."""
    require_at_least("The tolerance", tolerance, 0)
    graphs = [known_graph(as_model(model)) for model in (first, second)]
    walkers = [_walker(first, graphs[0], tolerance), _walker(second, graphs[1], tolerance)]
    budget += sum(graph.states for graph in graphs if graph)
    queue = deque([_Visit(0.0, walkers[0].start, 0.0, walkers[1].start)])
    seen = {(walkers[0].start, walkers[1].start)}
    while queue:
        visit = queue.popleft()._replace(first_log=0.0, second_log=0.0)
        extensions = list(_extensions(walkers, visit))
        steps = [_final_logs(walkers, visit), *((v.first_log, v.second_log) for v in extensions)]
        if any(_differ(*logs, tolerance) for logs in steps):
            return walkers[0].vocabulary.tokenizer.join(visit.tokens())
        for extension in extensions:
            if (pair := (extension.first, extension.second)) not in seen:
                seen.add(pair)
                queue.append(extension)
        if len(seen) > budget:
            raise _unsettled(budget)
    return None


def _language_witness(
    first: Acceptor | AnyAutomaton, second: Acceptor | AnyAutomaton, budget: int
) -> Witness | None:
    from scipy.cluster.hierarchy import DisjointSet  # SciPy, which most commands never need

    graphs = [trimmed(Acceptor.of(model, budget=budget)._graph) for model in (first, second)]
    alike = DisjointSet()

    def is_new(visit: _Visit) -> bool:
        """Two states need no visit if a chain of pairs that were kept already joins them."""
        pair = ("first", visit.first), ("second", visit.second)
        for state in pair:
            alike.add(state)
        return bool(alike.merge(*pair))

    listed = sum(graph.states + 1 for graph in graphs)
    return _search([SubsetWalker(graph) for graph in graphs], is_new, 0, budget + listed)


def _are_copies(first: AnyAutomaton, second: AnyAutomaton) -> bool:
    """This settles it even for a model with too many states to list."""
    if not (isinstance(first, LanguageModel) and isinstance(second, LanguageModel)):
        return False
    if first._traits.wrapped or second._traits.wrapped:  # which have no stored form
        return first is second
    return container.to_bytes(first._to_contents()) == container.to_bytes(second._to_contents())


def _search(
    walkers: list[Walker],
    is_new: Callable[[_Visit], bool],
    tolerance: float,
    budget: float,
    *,
    compare_all: bool = False,
) -> Witness | None:
    """`compare_all` also weighs the strings that are not kept, in case `is_new` has erred."""
    first, second = walkers
    start = _Visit(first.log_initial, first.start, second.log_initial, second.start)
    is_new(start)
    queue, kept = deque([start]), 1
    if witness := _as_witness(walkers, start, tolerance):
        return witness
    while queue:
        for visit in _extensions(walkers, queue.popleft()):
            is_kept = is_new(visit)
            if (is_kept or compare_all) and (witness := _as_witness(walkers, visit, tolerance)):
                return witness
            if is_kept:
                queue.append(visit)
                kept += 1
            if kept > budget:
                raise _unsettled(budget)
    return None


def _as_witness(walkers: list[Walker], visit: _Visit, tolerance: float) -> Witness | None:
    logs = _final_logs(walkers, visit)
    if not _differ(*logs, tolerance):
        return None
    tokens = visit.tokens()
    return Witness(
        walkers[0].vocabulary.tokenizer.join(tokens), tokens, logs[0] / LN_10, logs[1] / LN_10
    )


def _extensions(walkers: list[Walker], visit: _Visit) -> Iterator[_Visit]:
    first, second = _arcs(walkers[0], visit.first), _arcs(walkers[1], visit.second)
    for token in first | second:
        left_log, left = first.get(token, _NOWHERE)
        right_log, right = second.get(token, _NOWHERE)
        yield _Visit(
            visit.first_log + left_log, left, visit.second_log + right_log, right, visit, token
        )


def _arcs(walker: Walker, state: Hashable) -> dict[str, tuple[float, Hashable]]:
    tokens, arcs = walker.vocabulary.tokens, () if state is None else walker.arcs(state)
    return {tokens[symbol]: (log_weight, target) for symbol, log_weight, target in arcs}


def _final_logs(walkers: list[Walker], visit: _Visit) -> tuple[float, float]:
    first = -math.inf if visit.first is None else walkers[0].log_final(visit.first)
    second = -math.inf if visit.second is None else walkers[1].log_final(visit.second)
    return visit.first_log + first, visit.second_log + second


def _differ(first_log: float, second_log: float, tolerance: float) -> bool:
    return first_log != second_log and abs(first_log - second_log) > tolerance


def _independent_ratios(tolerance: float) -> Callable[[_Visit], bool]:
    """At one pair of states two strings are independent if their ratios differ; three never are."""
    ratios: defaultdict[tuple[Hashable, Hashable], list[float]] = defaultdict(list)

    def is_new(visit: _Visit) -> bool:
        known, ratio = ratios[visit.first, visit.second], visit.first_log - visit.second_log
        if known and (len(known) == 2 or not _differ(known[0], ratio, tolerance)):
            return False
        known.append(ratio)
        return True

    return is_new


def _independent_vectors(first: Graph, second: Graph) -> Callable[[_Visit], bool]:
    size = first.states + second.states
    require_memory(
        48 * size**2, f"Comparing non-deterministic automata of {size:,} states", "determinise them"
    )
    rounded, exact = RoundedSpan(size), ExactSpan(first, second)
    residues: dict[tuple[str, ...], Indices] = {}

    def is_new(visit: _Visit) -> bool:
        logs, tokens = np.full(size, -np.inf), visit.tokens()
        if visit.first is not None:
            logs[visit.first.states] = visit.first_log + visit.first.logs
        if visit.second is not None:
            logs[first.states + visit.second.states] = visit.second_log + visit.second.logs
        vector = exact.after(residues[tokens[:-1]], tokens[-1]) if tokens else exact.start
        if is_kept := any([rounded.add(logs), exact.add(vector), len(residues) < _ALWAYS_KEPT]):
            residues[tokens] = vector
        return is_kept

    return is_new


def _walker(model: AnyAutomaton, graph: Graph | None, tolerance: float) -> Walker:
    return walker_of(graph, tolerance) if graph else ModelWalker(as_model(model))


def _unsettled(budget: float) -> BudgetError:
    return BudgetError(
        f"The models agree on the first {budget:,} pairs of states, and there are more, so it is "
        "not known whether they are equivalent; raise --budget."
    )
