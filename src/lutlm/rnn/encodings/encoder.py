"""From an automaton to a network: the methods, their sizes, and the choice between them."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import overload

from lutlm.automata.acceptor import Acceptor
from lutlm.automata.graph import Graph
from lutlm.automata.kinds import AnyAutomaton, probabilistic_graph, require_deterministic
from lutlm.errors import (
    AutomatonError,
    LutlmWarning,
    OptionError,
    TooLargeError,
    require_at_least,
    require_choice,
)
from lutlm.rnn.encodings import digits, forward, one_step, separable, shift
from lutlm.rnn.encodings.plan import Options, Plan
from lutlm.rnn.network import ElmanNetwork
from lutlm.rnn.threshold import ThresholdNetwork, with_accepting_unit
from lutlm.rnn.weights import ACTIVATIONS, BYTES_PER_WEIGHT, assemble
from lutlm.support import memory

# Of two with the same size the earlier is chosen, so the plainer ones come first.
_PLANNERS: dict[str, Callable[[Graph, Options], Plan]] = {
    "minsky": one_step.minsky,
    "compact": one_step.compact,
    "pairs": one_step.pairs,
    "lines": one_step.lines,
    "grid": one_step.grid,
    "separable": separable.index_matching,
    "separable-bits": separable.bit_matching,
    "shift": shift.shift_register,
    "dewdney": digits.dewdney,
    "indyk": digits.indyk,
    "bits": digits.bits,
    "forward": forward.forward,
}
METHODS = tuple(_PLANNERS)
_WITH_DIGITS = "dewdney", "indyk", "bits"
_WITH_LINES = "minsky", "compact", "pairs", "lines"
# Sparsemax is accurate to about 1e-15, but not relatively.
_SMALLEST_SPARSEMAX_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Size:
    """What one method of `encode` would build. `units` are the hidden ones alone."""

    method: str
    activation: str
    units: int
    readout_units: int
    substeps: int
    keeps_weights: bool
    has_output_bias: bool
    bytes_to_build: int  # an estimate


@overload
def encode(
    automaton: Acceptor,
    method: str | None = ...,
    *,
    activation: str | None = ...,
    projection: str | None = ...,
    readout: bool = ...,
    permutations: int | None = ...,
    seed: int = ...,
) -> ThresholdNetwork: ...
@overload
def encode(
    automaton: AnyAutomaton,
    method: str | None = ...,
    *,
    activation: str | None = ...,
    projection: str | None = ...,
    readout: bool = ...,
    permutations: int | None = ...,
    seed: int = ...,
) -> ElmanNetwork: ...
def encode(
    automaton: Acceptor | AnyAutomaton,
    method: str | None = None,
    *,
    activation: str | None = None,
    projection: str | None = None,
    readout: bool = True,
    permutations: int | None = None,
    seed: int = 0,
) -> ElmanNetwork:
    """A network that gives every string the automaton's probability.

    With n states, k symbols, m arcs and B = ceil(log2 k), the methods and their Heaviside units are
    these. † marks this library's own results, which are tested but not peer-reviewed.

    - "minsky" has a unit for each state and symbol, as Svete & Cotterell (2023) give it: n k.
    - "compact" has one for each target and symbol that occur together: at most m + 1.
    - "pairs" † has one for each source and target that occur together: at most min(m, n^2) + 1.
    - "lines" † mixes those two by a minimum cover, and is no larger than either.
    - "grid" † also takes two units (three with ReLU) for each layer of arcs with distinct sources
      or symbols: at most 1 + n sqrt(8 k). It saves units, and not parameters.
    - "separable" † has two for each state, which compare the symbol's number: 2 n + 1.
      "separable-bits" † compares its bits, in two sub-steps: n (2 B + 1). Both first separate an
      automaton that is not separable, which can raise n to n k + 1.
    - "shift" applies where the last N - 1 symbols fix the state, and holds them in a shift
      register. If the logits are a sum of one term for each position, it has (N - 1) k units that
      feed the output directly. Otherwise it has (N - 1) ceil(log2(k + 1)) and a read-out.
    - "dewdney" holds the state as two one-hot digits: O(k n^(3/4)), in 3 sub-steps. "indyk" holds
      it as four: about O(k sqrt(n)), in 4. "bits" † also reads the symbol a bit at a time: about
      O(sqrt(n k) + log k), in 4 B, which is the size of the paper's Theorem C.1 by another route.
      All three keep the weights through a read-out of n more units. They use the cover of "grid" in
      place of the original decompositions, so the sizes marked "about" are measured and not proved.
    - "forward" has at most m + 1 ReLU units, and takes any probabilistic automaton. It holds the
      rescaled forward vector and divides its output by the sum, which goes beyond the paper's
      model. It loses a path once that is 1e308 times less likely than the rest. `check`, `extract`
      and `equivalent` recognise it, and work on the automaton that it runs.

    "grid" and "separable" have several units active at once, where -inf would meet its opposite.
    With softmax they therefore use the network's mask for zeros, which also goes beyond the paper.

    For an `Acceptor` the result is a `ThresholdNetwork`, which accepts the same strings. Its hidden
    units are those of the same method with weights. Its read-out is one accepting unit and those
    that feed it: at most sqrt(8 n) for "dewdney", O(sqrt(n)) for "indyk" and "bits", and one for
    each accepted context for "shift", which needs an arc for every state and symbol.

    Args:
        automaton: Deterministic, unless the method is "forward". It is not minimised first.
            An acceptor need not be for "minsky", "compact", "pairs" and "lines" with Heaviside
            units: a unit is then active for each state that it may be in.
        method: One of `METHODS`. By default, the exact one with the fewest units, its read-out's
            included, that fits in memory.
        activation: "heaviside" (the default) or "relu". "forward" is always ReLU.
        projection: "softmax" (the default) or "sparsemax". "forward" divides by the sum.
        readout: False keeps only the language for "dewdney", "indyk" and "bits": the possible
            strings stay the same, and their probabilities do not.
        permutations: How many numberings of the states those three try. The first is their own.
            By default 8, and fewer for a large automaton.
        seed: For those numberings.
    """
    encoder = Encoder(automaton, activation, projection, readout, permutations, seed)
    return encoder.build(method or encoder.smallest(encoder.sizes()))


def sizes(
    automaton: Acceptor | AnyAutomaton,
    *,
    activation: str | None = None,
    projection: str | None = None,
    readout: bool = True,
    permutations: int | None = None,
    seed: int = 0,
) -> dict[str, Size]:
    """The size that `encode` would give by each method that applies. No network is built."""
    return Encoder(automaton, activation, projection, readout, permutations, seed).sizes()


class Encoder:
    """One automaton with one set of options."""

    def __init__(
        self,
        automaton: Acceptor | AnyAutomaton,
        activation: str | None,
        projection: str | None,
        readout: bool,
        permutations: int | None,
        seed: int,
    ) -> None:
        accepting = isinstance(automaton, Acceptor)
        self._options = options = Options(
            activation or "heaviside",
            projection or "softmax",
            readout or accepting,
            permutations,
            seed,
            accepting,
        )
        require_choice("activation", options.activation, ACTIVATIONS)
        require_choice("projection", options.projection, ("softmax", "sparsemax"))
        if permutations is not None:
            require_at_least("The number of permutations", permutations, 1)
        require_at_least("The seed", seed, 0)
        self._allows_forward = activation != "heaviside" and projection is None
        if accepting and projection is not None:
            raise OptionError(
                "An acceptor's network ends in a threshold unit; leave the projection out."
            )
        self._graph = (
            _with_a_start(automaton._graph)
            if isinstance(automaton, Acceptor)
            else probabilistic_graph(automaton)
        )

    def sizes(self) -> dict[str, Size]:
        found = {}
        for method in METHODS:
            with contextlib.suppress(AutomatonError, OptionError, TooLargeError):
                found[method] = self._size(method, self._plan(method))
        return found

    def smallest(self, options: Mapping[str, Size]) -> str:
        if not self._options.readout:
            raise self._no_readout_error()
        if not options:  # building it says why
            return "compact" if self._options.accepting else "forward"
        fitting = [
            size for size in options.values() if size.bytes_to_build <= memory.usable_bytes()
        ]
        return min(
            fitting or options.values(), key=lambda size: size.units + size.readout_units
        ).method

    def build(self, method: str) -> ElmanNetwork:
        require_choice("method", method, METHODS)
        graph, options = self._graph, self._options
        if not options.readout and method not in _WITH_DIGITS:
            raise self._no_readout_error()
        plan = self._plan(method)
        memory.require_memory(
            self._size(method, plan).bytes_to_build,
            f"The {method} network, with {plan.units:,} units and up to {plan.weights:,} weights,",
            "choose another method, or minimise the automaton first",
        )
        if options.projection == "sparsemax" and plan.keeps_weights:
            _warn_of_small_probabilities(graph)
        chosen = {"activation": options.activation, "projection": options.projection}
        parts = chosen | plan.build() | {"substeps": plan.substeps}
        if options.accepting:
            weights = assemble(graph.vocabulary, **with_accepting_unit(parts, graph.alphabet_size))
            return ThresholdNetwork._of(graph.vocabulary, weights, f"{method}, acceptor")
        name = method if plan.keeps_weights else f"{method}, language only"
        return ElmanNetwork._of(graph.vocabulary, assemble(graph.vocabulary, **parts), name)

    def _plan(self, method: str) -> Plan:
        if self._options.accepting:
            _require_acceptor_method(self._graph, method, self._options.activation)
        elif method != "forward":
            require_deterministic(self._graph, f"The {method} encoding", "use --method forward")
        elif not self._allows_forward:
            raise OptionError(
                "The forward network, the only one for a non-deterministic automaton, has ReLU "
                "units and divides its output by the sum; leave the activation and projection out."
            )
        return _PLANNERS[method](self._graph, self._options)

    def _size(self, method: str, plan: Plan) -> Size:
        activation = "relu" if method == "forward" else self._options.activation
        readout_units = plan.readout_units + self._options.accepting
        facts = readout_units, plan.substeps, plan.keeps_weights, plan.has_output_bias
        return Size(method, activation, plan.units, *facts, plan.weights * BYTES_PER_WEIGHT)

    @staticmethod
    def _no_readout_error() -> OptionError:
        return OptionError(
            f"Only {', '.join(_WITH_DIGITS)} can do without a read-out; choose one as the method."
        )


def _with_a_start(graph: Graph) -> Graph:
    """An acceptor of no strings may have no start, and a network must begin somewhere."""
    return graph if len(graph.starts) else Graph.build(graph.vocabulary, [1], [0], ([], [], [], []))


def _require_acceptor_method(graph: Graph, method: str, activation: str) -> None:
    if method == "forward":
        raise OptionError(
            "The forward network adds up weights, and an acceptor has none; use --method compact."
        )
    # A ReLU unit would count its paths, and in time outweigh the symbol that should silence it.
    if graph.nondeterminism and (method not in _WITH_LINES or activation != "heaviside"):
        raise AutomatonError(
            f"The acceptor is not deterministic: {graph.nondeterminism}. Determinise it first, or "
            f"use Heaviside units and one of {', '.join(_WITH_LINES)}."
        )


def _warn_of_small_probabilities(graph: Graph) -> None:
    least = min(graph.weights.min(initial=1), graph.final[graph.final > 0].min(initial=1))
    if least < _SMALLEST_SPARSEMAX_PROBABILITY:
        warnings.warn(
            f"Sparsemax is accurate only to about 1e-15 and gives 0 below 1e-12, so a probability "
            f"of {least:.3g} may not be kept exactly; use softmax for that.",
            LutlmWarning,
            stacklevel=4,
        )
