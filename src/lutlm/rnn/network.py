"""`ElmanNetwork`: a recurrent network of one layer, as a `LanguageModel`."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from lutlm.automata.exact_model import ExactModel, LineScorer
from lutlm.automata.graph import Graph, vocabulary_of
from lutlm.core import container
from lutlm.core.guarantees import Guarantees
from lutlm.core.hooks import State
from lutlm.core.sampling import side_by_side
from lutlm.errors import MissingDependencyError, NetworkError, require_choice
from lutlm.rnn import analysis, native, smooth
from lutlm.rnn.dense import DenseEngine, DenseRecurrence
from lutlm.rnn.recurrence import Recurrence
from lutlm.rnn.stepper import OVERFLOW, Stepper, pack, unpack
from lutlm.rnn.weights import ACTIVATIONS, MATRICES, OPTIONS, VECTORS, Weights, assemble
from lutlm.rnn.wrapped import conversion
from lutlm.rnn.wrapped.pytorch import from_torch
from lutlm.support import extension
from lutlm.support.arrays import Floats
from lutlm.support.memory import require_memory
from lutlm.text.id_arrays import Ids
from lutlm.text.tokenizing.tokenizers import END
from lutlm.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from lutlm.rnn.pytorch import ElmanModule
    from lutlm.rnn.wrapped.recurrent import RecurrentModel

_Result = TypeVar("_Result")


class ElmanNetwork(ExactModel):
    """h' = activation(U h + V r(symbol) + b), and the next token is drawn by projection(E h + c).

    This is the language model of Svete & Cotterell (2023), in float64. Scoring really runs the
    recurrence: on the active units alone for Heaviside and ReLU, and by dense products over many
    lines at once for sigmoid and tanh. A ReLU network whose values overflow raises an error.

    E and c may hold -inf, and 0 times -inf is 0. If every logit is -inf, the string has probability
    0. Tanh units go below 0, so with them E may not hold -inf and h cannot be rescaled; use `mask`
    or c to forbid a token. Sparsemax is accurate absolutely and not relatively, and gives 0 below
    1e-12, so very small probabilities need softmax.

    Matrices may be dense or SciPy's sparse ones. Below, there are D units and k symbols.

    Args:
        alphabet: The k symbols.
        recurrent: U, D by D.
        input: V, D by k, or D by the size of a symbol's code.
        bias: b.
        initial: The first h, from which the first token is predicted.
        output: E, with a row for each symbol and then one for `</s>`. It may hold -inf.
        output_bias: c, 0 by default.
        activation: "heaviside", which is 1 above 0 and otherwise 0, "relu", "sigmoid" or "tanh".
        projection: "softmax", "sparsemax", or "normalise", which divides by the sum.
        substeps: How many times the recurrence runs on each symbol.
        symbol_codes: r, with a column for each symbol. One-hot by default.
        readout: Layers of (weights, bias) between h and E, outside the recurrence.
        mask: Z, shaped like E. A token is impossible where Z h is above 0.
        rescale: Divide h by its sum after each symbol.
        unit: "word" or "char".
    """

    kind = "network"

    def __init__(
        self,
        alphabet: Iterable[Any],
        recurrent: Any,
        input: Any,
        bias: Any,
        initial: Any,
        output: Any,
        output_bias: Any = None,
        *,
        activation: str = "heaviside",
        projection: str = "softmax",
        substeps: int = 1,
        symbol_codes: Any = None,
        readout: Iterable[tuple[Any, Any]] = (),
        mask: Any = None,
        rescale: bool = False,
        unit: str = "word",
    ) -> None:
        vocabulary = vocabulary_of(alphabet, unit)
        activation = activation or "heaviside"
        require_choice("activation", activation, ACTIVATIONS + smooth.ACTIVATIONS, NetworkError)
        weights = (smooth.assemble if activation in smooth.ACTIVATIONS else assemble)(
            vocabulary,
            recurrent=recurrent,
            input=input,
            bias=bias,
            initial=initial,
            output=output,
            output_bias=output_bias,
            activation=activation,
            projection=projection,
            substeps=substeps,
            symbol_codes=symbol_codes,
            readout=readout,
            mask=mask,
            rescale=rescale,
        )
        self._adopt(vocabulary, weights, None)

    @property
    def alphabet(self) -> tuple[str, ...]:
        return self.vocabulary[:-1]

    @property
    def units(self) -> int:
        """The hidden units. `info()` counts those of the read-out apart."""
        return self._weights.units

    def hidden(self, state: State) -> Floats:
        """The hidden vector in a state. After an impossible token it is all 0."""
        return unpack(self._memory(state) or b"", self.units)

    def to_arrays(self, *, dense: bool = True) -> dict[str, Any]:
        """Copies of the arguments that would build this network: `ElmanNetwork(**arrays)`.

        The matrices are NumPy arrays, or with `dense=False` SciPy's sparse ones.
        """
        weights, unit = self._weights, self._vocabulary.tokenizer.unit
        if dense:
            matrices = [
                *(getattr(weights, name) for name in MATRICES),
                *(m for m, _ in weights.readout),
            ]
            size = 8 * sum(math.prod(matrix.shape) for matrix in matrices)
            require_memory(size, "Dense weights", "ask for to_arrays(dense=False)")

        def copy(matrix: Any) -> Any:
            return matrix.toarray(order="C") if dense else matrix.copy()

        return {
            "alphabet": self.alphabet,
            **{name: copy(getattr(weights, name)) for name in MATRICES},
            **{name: getattr(weights, name).copy() for name in VECTORS},
            "readout": [(copy(matrix), bias.copy()) for matrix, bias in weights.readout],
            **{name: getattr(weights, name) for name in OPTIONS},
            "unit": unit if unit == "char" else "word",
        }

    def to_torch(self) -> ElmanModule:
        """A `torch.nn.Module` with the same probabilities, in dense float64 parameters.

        Called on symbols' numbers of shape (batch, T), it gives natural log-probabilities of shape
        (batch, T + 1, k + 1). Its `hidden_states(ids)` gives h after each prefix, for probing, and
        its `log_prob(strings)` gives each string's natural log-probability. `from_torch` brings it
        back.

        Heaviside units pass back a sigmoid's gradient. Where all their sums are whole numbers, the
        module puts their threshold at 1/2: the states are the same, and a small update does not
        flip them. What was impossible stays impossible in fine-tuning.
        """
        try:
            from lutlm.rnn.pytorch import ElmanModule
        except ImportError as error:
            raise MissingDependencyError("This needs PyTorch; run: pip install torch") from error
        return ElmanModule(self.to_arrays())

    @staticmethod
    def from_torch(*parts: Any, **options: Any) -> ElmanNetwork:
        """A copy of a network in PyTorch, which can be saved.

        Give the module that `to_torch` made, or the arguments of `lutlm.from_torch`: the words, an
        embedding, a one-layer `torch.nn.RNN` or `RNNCell`, an output layer, and its options.
        """
        if len(parts) != 1 or options:
            model = cast("RecurrentModel", from_torch(*parts, **options))
            return ElmanNetwork(**conversion.elman_arguments(model))
        if not hasattr(parts[0], "to_arrays"):
            raise NetworkError(
                f"A {type(parts[0]).__name__} does not come from to_torch(); give the words, the "
                "embedding, the RNN and the output layer."
            )
        return ElmanNetwork(**parts[0].to_arrays())

    def __repr__(self) -> str:
        return f"<lutlm ElmanNetwork: {self.units:,} units, {len(self.alphabet):,} symbols>"

    @classmethod
    def _of(cls, vocabulary: Vocabulary, weights: Weights, method: str | None) -> ElmanNetwork:
        network = cls.__new__(cls)
        network._adopt(vocabulary, weights, method)
        return network

    def _adopt(self, vocabulary: Vocabulary, weights: Weights, method: str | None) -> None:
        if weights.tokens != len(vocabulary.tokens) or vocabulary.tokens[-1] != END:
            raise NetworkError(
                f"The weights are for {weights.tokens - 1} symbols, but the alphabet has "
                f"{len(vocabulary.tokens) - 1}; give `symbol_codes` a column for each."
            )
        super().__init__(vocabulary)
        self._weights, self._method, self._start = weights, method, pack(weights.initial)

    @property
    def _is_smooth(self) -> bool:
        return self._weights.activation in smooth.ACTIVATIONS

    def _exact_recurrence(self) -> Recurrence:
        return DenseRecurrence(self._weights)

    @cached_property
    def _engine(self) -> Stepper | DenseEngine | extension.core.Elman:
        if self._is_smooth:
            return DenseEngine(self._weights)
        extension.warn_if_missing()
        return Stepper(self._weights) if extension.MISSING else native.build_engine(self._weights)

    def _first_memory(self) -> Hashable:
        return self._start

    def _next_memory(self, memory: Any, symbol: int) -> Hashable:
        return _in_range(self._engine.advance, memory, symbol)

    def _log_probability(self, memory: Any, token: int) -> float:
        return float(_in_range(self._engine.log_probabilities, memory)[token])

    def _probabilities(self, memory: Any) -> Floats:
        return np.exp(_in_range(self._engine.log_probabilities, memory))

    def _log_distributions(self, states: Sequence[State]) -> Floats:
        if not isinstance(engine := self._engine, DenseEngine):
            memories = map(self._memory, states)
            return np.array([_in_range(engine.log_probabilities, each) for each in memories])
        return engine.recurrence.log_probabilities(engine.rows(list(map(self._memory, states))))

    def _sample_ids(self, count: int, random: np.random.Generator) -> Ids:
        if self._guarantees().continuous:
            return side_by_side(self, count, random)
        return super()._sample_ids(count, random)

    def _advance(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        if not isinstance(engine := self._engine, DenseEngine):
            return super()._advance(states, tokens)
        rows = engine.rows(list(map(self._memory, states)))
        following = engine.recurrence.advance(rows, np.array(tokens, np.int32))
        return [(self._fingerprint, pack(row)) for row in following]

    def _line_scorer(self) -> LineScorer | None:
        if isinstance(engine := self._engine, Stepper):
            return None
        return lambda *arguments: _in_range(engine.score_lines, *arguments)

    def _guarantees(self) -> Guarantees:
        return analysis.guarantees(self._weights)

    def _as_graph(self) -> Graph | None:
        return analysis.forward_automaton(self._weights, self._vocabulary)

    def _details(self) -> dict[str, Any]:
        weights = self._weights
        return {
            "units": weights.units,
            "readout_units": weights.readout_units,
            "substeps": weights.substeps,
            "weights": weights.count,
            "activation": weights.activation,
            "projection": weights.projection,
            "masked": bool(weights.mask.nnz),
            **({} if self._method is None else {"method": self._method}),
        }

    def _to_contents(self) -> container.Contents:
        """As in `Weights.to_stored`, with the `method` that built it, or null.

        The vocabulary ends with `</s>`. With sigmoid or tanh units the kind is `smooth-network`,
        so that a lutlm without them asks to be upgraded.
        """
        description, arrays = self._weights.to_stored()
        description |= {"unit": self._vocabulary.tokenizer.unit, "method": self._method}
        arrays |= self._vocabulary.to_arrays()
        kind = smooth.STORED_KIND if self._is_smooth else self.kind
        return container.Contents(
            kind, description, arrays, version=self._vocabulary.format_version
        )

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> ElmanNetwork:
        description, arrays = contents.description, contents.arrays
        vocabulary = Vocabulary.from_arrays(description["unit"], arrays)
        is_smooth = description["activation"] in smooth.ACTIVATIONS
        stored = smooth.SmoothWeights if is_smooth else Weights
        return cls._of(vocabulary, stored.from_stored(description, arrays), description["method"])


def _in_range(run: Callable[..., _Result], *arguments: Any) -> _Result:
    try:
        return run(*arguments)
    except OverflowError as error:
        raise NetworkError(OVERFLOW) from error
