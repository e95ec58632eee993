"""The q-quantisation of a trained network (Shopov & Mihov 2023): rounding makes it finite."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2

from lutlm.automata.algorithms.divergence import Divergence, divergence
from lutlm.core import container
from lutlm.core.guarantees import Guarantees
from lutlm.core.hooks import State, Traits
from lutlm.core.kinds import model_from
from lutlm.core.model import LanguageModel
from lutlm.errors import NetworkError, OptionError, require_at_least
from lutlm.rnn import smooth, threshold
from lutlm.rnn.baseline import Baseline
from lutlm.rnn.network import ElmanNetwork
from lutlm.rnn.quantisers import Codebook, Grid, Product, Quantiser, values_of
from lutlm.rnn.recurrence import BatchedModel, Recurrence, Rows
from lutlm.rnn.wrapped import conversion
from lutlm.rnn.wrapped.recurrent import RecurrentModel
from lutlm.support.arrays import Floats, arrays_under, put_under
from lutlm.text.id_arrays import Ids, sentence_stops

_NETWORK_KINDS = ElmanNetwork.kind, smooth.STORED_KIND, threshold.STORED_KIND, Baseline.kind
_KMEANS_ROUNDS = 30
_DECIMALS = 12  # states that agree so far are one point to k-means


def quantise(
    network: LanguageModel, quantiser: Quantiser | Iterable[Quantiser]
) -> QuantisedNetwork:
    """The finite-state model that rounds a network's state, at the start and after every step.

    This is Shopov & Mihov's q-quantisation. It changes no weight; `train` has families of models
    that learn with the rounding in place. `automata.extract` lists the result's states, if they fit
    its budget.

    A `Codebook` of k codes allows k states, and a `Grid` of k levels on D units allows k^D. A list
    of quantisers is their product: each takes the next units of the state. The result's
    `info()["state_bits"]` is the base-2 logarithm of the number allowed.

    The units that are rounded depend on the network:

    - In an `ElmanNetwork` they are h. A read-out is not rounded.
    - In a model from `lutlm.from_torch` they are each layer's outputs in turn, and after an LSTM's
      outputs its cells. Cells may lie beyond ±1, so give them a wider grid.
    - In a model trained with `family = "float"` they are its hidden vector. It also remembers its
      last token, which multiplies its states by up to the size of its vocabulary.
    """
    return QuantisedNetwork(network, quantiser)


def learn_codebooks(
    network: LanguageModel, codes: int, parts: int = 1, *, tokens: int = 20_000, seed: int = 0
) -> list[Codebook]:
    """A codebook of up to `codes` codes for each of `parts` equal parts of the state.

    They are found by k-means, on the states that the network visits as it draws about `tokens`.
    """
    recurrence = _recurrence_of(network)
    require_at_least("The number of codes", codes, 1)
    require_at_least("The number of tokens", tokens, codes)
    require_at_least("The seed", seed, 0)
    if not 1 <= parts <= recurrence.units:
        raise OptionError(
            f"There are {parts} parts, and the state has {recurrence.units:,} units; give 1 to "
            f"{recurrence.units:,}."
        )
    random = np.random.default_rng(seed)
    ids = network._sample_ids(tokens, random)
    steps = recurrence.walk(ids, sentence_stops(ids, network._vocabulary.end))
    visited = np.concatenate([rows[:, : recurrence.units] for _, rows, _ in steps])
    return [Codebook(_centres(part, codes, random)) for part in np.array_split(visited, parts, 1)]


class QuantisedNetwork(BatchedModel):
    """What `quantise` gives: a network whose state is rounded after every step.

    Its states are made as they are needed, so it scores, samples and saves however many there are.
    """

    kind = "quantised-network"

    def __init__(self, network: LanguageModel, quantiser: Quantiser | Iterable[Quantiser]) -> None:
        recurrence = _recurrence_of(network)
        self._original, self._product = network, Product(quantiser, recurrence.units)
        if isinstance(network, ElmanNetwork):
            _refuse_infinite_logits(network, self._product.least())
        super().__init__(network._vocabulary, None, network._traits.carries_state)
        self._traits = Traits(network._traits.carries_state, network._traits.forgets)
        self._run_by(_Rounding(recurrence, self._product))

    @property
    def original(self) -> LanguageModel:
        """The network before rounding, which is saved with it."""
        return self._original

    @cached_property
    def divergence(self) -> Divergence:
        """KL(original || this) for each string, as `lutlm.divergence` gives it by default."""
        return divergence(self._original, self)

    def hidden(self, state: State) -> Floats:
        """The rounded hidden vector in a state. After an impossible token it is all 0."""
        return np.nan_to_num(self._rows([state])[0, : self._recurrence.units])

    def _guarantees(self) -> Guarantees:
        proven = self._original._guarantees()
        return Guarantees(True, proven.can_always_stop, proven.full_support)

    def _details(self) -> dict[str, Any]:
        return {
            "units": self._recurrence.units,
            "quantisers": len(self._product.parts),
            "state_bits": round(self._product.bits, 2),
        }

    def _contents_with(self, training: Mapping[str, Any]) -> container.Contents:
        """The description has the original `model`'s `kind` and `description`, and `units`.

        That model's arrays have `model/` before their names. `units` lists how many units each
        quantiser takes. The float64 arrays `quantiser0`, `quantiser1` and so on are a grid's
        levels if they have one dimension, and a codebook's rows if they have two.
        """
        own, parts = _contents_of(self._original), self._product.parts
        description = {
            "unit": self._vocabulary.tokenizer.unit,
            "model": {"kind": own.kind, "description": own.description},
            "units": [part.units for part in parts],
        }
        arrays = {f"quantiser{number}": values_of(part) for number, part in enumerate(parts)}
        arrays |= put_under("model", own.arrays)
        return container.Contents(self.kind, description, arrays, version=own.version)

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> QuantisedNetwork:
        entry, arrays = contents.description["model"], contents.arrays
        own = container.Contents(entry["kind"], entry["description"], arrays_under("model", arrays))
        parts: list[Quantiser] = []
        for number, units in enumerate(contents.description["units"]):
            values = arrays[f"quantiser{number}"]
            parts.append(Grid(values, units) if values.ndim == 1 else Codebook(values))
        network = _network_from(own)
        try:
            return cls(network, parts)
        except OptionError as error:
            raise ValueError("its quantisers do not fit its network") from error


class _Rounding(Recurrence):
    def __init__(self, inner: Recurrence, product: Product) -> None:
        self._inner, self._product, self.first = inner, product, product.round(inner.first)
        self.units, self.lines_at_once = inner.units, inner.lines_at_once

    def advance(self, rows: Rows, tokens: Ids) -> Rows:
        return self._product.round(self._inner.advance(rows, tokens))

    def log_probabilities(self, rows: Rows) -> Floats:
        return self._inner.log_probabilities(rows)

    def chosen_logs(self, rows: Rows, tokens: Ids) -> Floats:
        return self._inner.chosen_logs(rows, tokens)


def _recurrence_of(network: LanguageModel) -> Recurrence:
    if isinstance(network, ElmanNetwork | Baseline | RecurrentModel):
        return network._exact_recurrence()
    raise OptionError(
        f"Only a network's state can be rounded, and this is {network!r:.80}; give an "
        "rnn.ElmanNetwork, a model from lutlm.from_torch, or a float baseline."
    )


def _contents_of(network: LanguageModel) -> container.Contents:
    if isinstance(network, RecurrentModel):
        return conversion.to_contents(network)
    return network._to_contents()


def _network_from(contents: container.Contents) -> LanguageModel:
    if contents.kind == RecurrentModel.kind:
        return conversion.from_contents(contents)
    if contents.kind not in _NETWORK_KINDS:
        raise ValueError(f"what it rounds is no network, but a {contents.kind!r}")
    return model_from(contents)


def _refuse_infinite_logits(network: ElmanNetwork, least: Floats) -> None:
    weights = network._weights
    if not weights.readout and np.isneginf(weights.output[:, np.flatnonzero(least < 0)].data).any():
        raise NetworkError(
            "A unit with an output weight of -inf could be rounded to below 0, which makes a "
            "logit of +inf; give it codes of 0 or above."
        )


def _centres(points: Floats, count: int, random: np.random.Generator) -> Floats:
    points = points.round(_DECIMALS)
    if len(distinct := np.unique(points, axis=0)) <= count:
        return distinct
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # it is dropped below
        centres, nearest = kmeans2(points, count, _KMEANS_ROUNDS, minit="++", seed=random)
    return np.asarray(centres[np.unique(nearest)])
