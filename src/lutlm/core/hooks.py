"""What a kind of model supplies. `LanguageModel` builds everything else on it.

A kind must write `start`, `step`, `distribution` and its stored form. It may add facts about
itself, and shortcuts. Every shortcut has a default that uses the first three, so overriding one
changes the speed and never the result. The underscores keep the hooks out of the public
interface; any part of lutlm may call them.
"""

from __future__ import annotations

import functools
import itertools
import math
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutlm.core import container
from lutlm.core.guarantees import Guarantees, refuse_overflow
from lutlm.errors import AutomatonError, StateError
from lutlm.support import extension
from lutlm.support.arrays import Floats, highest
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.tokenizing.tokenizers import UNKNOWN
from lutlm.text.vocabulary import Vocabulary

State: TypeAlias = Hashable
Ranking: TypeAlias = list[tuple[int, float]]  # tokens with their probabilities, likeliest first
# For one state: from a count and some tokens to so many of the likeliest of them. It may leave out
# those that are less likely than its last argument.
Ranker: TypeAlias = Callable[[int, Ids, float], Ranking]
_Model = TypeVar("_Model", bound="ModelHooks")

DEFAULT_MAX_TOKENS = 10_000


@dataclass(frozen=True)
class Traits:
    carries_state: bool = False  # `</s>` does not lead back to the start
    forgets: bool = False  # what lies far back in a line makes little difference
    context_length: int | None = None  # how many tokens back it sees, if there is a limit
    wrapped: bool = False  # it holds a user's own code or network, and so has no stored form


class ModelHooks(ABC):
    kind: ClassVar[str]  # its name in a file, and in `kinds.KINDS`
    _traits = Traits()
    _native: extension.core.Engine | None = None  # if the runtime runs this kind

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    # Required

    @abstractmethod
    def start(self) -> State:
        """The state after `<s>`. States are immutable, hashable and picklable.

        What is inside one is not part of the interface.
        """

    @abstractmethod
    def step(self, state: State, token: str) -> tuple[float, State]:
        """The token's log10 probability, and the state after it. `"</s>"` ends the sentence.

        After that comes `start()`, unless the model carries its state. Another model's state raises
        `StateError`.
        """

    @abstractmethod
    def distribution(self, state: State) -> NDArray[np.float64]:
        """The probability of each next token, in the order of `vocabulary`."""

    @abstractmethod
    def _to_contents(self) -> container.Contents:
        """What is saved and pickled."""

    @classmethod
    @abstractmethod
    def _from_contents(cls: type[_Model], contents: container.Contents) -> _Model:
        """The inverse. It raises ValueError or KeyError for contents that are not valid."""

    # Facts

    def _details(self) -> dict[str, Any]:
        """What `info` adds for this kind."""
        return {}

    def _guarantees(self) -> Guarantees:
        return Guarantees()

    def _empty_context(self) -> State:
        """The state for text that does not start a sentence, where what came before is unknown."""
        log10_prob, state = self.step(self.start(), UNKNOWN)
        return state if log10_prob > -math.inf else self.start()

    # Shortcuts, which take token ids

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        """The log10 probability of each line, or of each token."""
        scores, tokens = (
            np.zeros(len(ids)),
            (*self._vocabulary.tokens, UNKNOWN),
        )  # the last is OUTSIDE
        for first, stop in itertools.pairwise([0, *stops.tolist()]):
            state = self.start()
            for at, token in enumerate(ids[first:stop].tolist(), first):
                scores[at], state = self.step(state, tokens[token])
        return scores if per_token else line_totals(scores, stops)

    def _score_from(self, state: State, ids: Ids) -> tuple[float, State]:
        """The log10 probability of some tokens after a state, and the state after them."""
        total, tokens = 0.0, (*self._vocabulary.tokens, UNKNOWN)
        for token in ids.tolist():
            log10_prob, state = self.step(state, tokens[token])
            total += log10_prob
        return total, state

    def _read(self, state: State, ids: Ids) -> State:
        """Only the state after some tokens of one sentence."""
        return self._score_from(state, ids)[1]

    def _advance(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        """Each state after its own token, which is known to be possible."""
        pairs = zip(states, tokens, strict=True)
        return [self.step(state, self._vocabulary.tokens[token])[1] for state, token in pairs]

    def _log_distributions(self, states: Sequence[State]) -> Floats:
        """Natural logarithms, a row for each state. No state follows an impossible token.

        A kind whose probabilities can underflow to 0 must override this.
        """
        with np.errstate(divide="ignore"):
            return np.log([self.distribution(state) for state in states])

    def _ranker(self, state: State) -> Ranker:
        return functools.partial(_rank_densely, self.distribution(state))

    def _draw(self, state: State, temperature: float, random: np.random.Generator) -> int | None:
        """A random next token, or None if none can follow."""
        return draw_from(self.distribution(state), temperature, random)

    def _sample_ids(self, count: int, random: np.random.Generator) -> Ids:
        """Whole sentences, of `count` tokens or more in all. None is over the usual limit."""
        ids, end = array("i"), self._vocabulary.end
        while len(ids) < count:
            state = self.start()
            for _ in range(DEFAULT_MAX_TOKENS):
                totals = self.distribution(state).cumsum()
                token = int(totals.searchsorted(random.random() * totals.item(-1), "right"))
                if token == len(totals):
                    if totals.item(-1):
                        refuse_overflow()
                    raise AutomatonError(
                        "After some prefix the model allows no token at all, so it cannot be "
                        "sampled; extract it exactly, and push the result."
                    )
                if token == end:
                    break
                ids.append(token)
                [state] = self._advance([state], [token])
            ids.append(end)
        return np.asarray(ids, np.int32)


def line_totals(scores: Floats, stops: Stops) -> Floats:
    with np.errstate(over="ignore"):  # a sum below -1e308 is a probability of 0
        return np.add.reduceat(scores, stops - np.diff(stops, prepend=0))


def draw_from(probabilities: Floats, temperature: float, random: np.random.Generator) -> int | None:
    if not probabilities.any():
        return None
    if not math.isfinite(largest := probabilities.max()):
        refuse_overflow()
    totals = np.cumsum((probabilities / largest) ** (1 / temperature))
    return int(totals.searchsorted(random.random() * totals[-1], "right"))


def refuse_foreign_state() -> NoReturn:
    raise StateError(
        "This state comes from another model, or is not a state; begin from this model's "
        "start(), and pass on the state that step() returns second."
    )


def _rank_densely(distribution: Floats, count: int, among: Ids, _: float) -> Ranking:
    likeliest = among[highest(distribution.take(among), count)]
    return list(zip(likeliest.tolist(), distribution[likeliest].tolist(), strict=True))
