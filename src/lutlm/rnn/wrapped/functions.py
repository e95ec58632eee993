"""`lutlm.from_functions`."""

from __future__ import annotations

import contextlib
import itertools
import math
import pickle
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from lutlm.core.guarantees import ROUNDING_MISS
from lutlm.core.hooks import State, line_totals
from lutlm.core.model import LanguageModel
from lutlm.errors import OptionError, StateError
from lutlm.rnn.wrapped.language_model import WrappedModel
from lutlm.rnn.wrapped.values import copied, frozen, is_tensor
from lutlm.support.arrays import LN_10, Floats, log
from lutlm.text.id_arrays import Ids, Stops
from lutlm.text.tokenizing.tokenizers import BEGIN
from lutlm.text.vocabulary import OUTSIDE

_TRIAL_STEPS, _TRIAL_TOKENS = 24, 300
_TRIAL_TOLERANCE = 1e-4  # a GPU may add in any order


def from_functions(
    words: Iterable[str],
    start: Any,
    advance: Callable[[Any, str], Any],
    distribution: Callable[[Any], Any],
    *,
    unit: str = "word",
) -> LanguageModel:
    """A language model from any code. It does all that the others do, but cannot be saved.

    Nor can it be pickled, alone or in a mixture. To keep what it knows, learn an automaton from it,
    or give it to `train` as the `teacher`.

    States with the same contents count as one, so the exact algorithms work if there are few of
    them. For that, make an object a dataclass, or give it `__eq__` and `__hash__`. The functions
    run on one thread at a time, without PyTorch's gradients.

    Since `advance` may change its argument, `step` copies the lists, dicts, dataclasses, arrays and
    tensors in a state, eight levels deep. Scoring makes one copy for a whole line. Keep large
    tables out of the state. Other objects are copied only if a short trial shows that the functions
    change them, and a change that it missed is an error later. The trial also refuses functions
    that give two answers for one state, as they do with dropout on.

    Args:
        words: The tokens, with `</s>` among them. Any other token counts as `<unk>` if that is
            there, and is otherwise impossible. `<s>` is left out, and the rest are renormalised.
        start: The state before the first token. A state is any value.
        advance: From a state and a token to the next state. It is never given `</s>`, nor a token
            whose probability is 0.
        distribution: From a state to a list, array or tensor of probabilities, in the order of
            `words`. The sum may miss 1 by 0.001, and is then scaled to 1.
        unit: How text is cut into tokens: "word" reads "a b", and "char" reads "ab".
    """
    if isinstance(words, str | bytes) or type(words) in (set, frozenset):
        raise OptionError("The words must be in the order of their probabilities; give a list.")
    for name, function in ("advance", advance), ("distribution", distribution):
        if not callable(function):
            raise OptionError(f"`{name}` is a {type(function).__name__}; give a function.")
    return FunctionModel(list(map(str, words)), start, advance, distribution, unit)


class _Memory:
    """One of the user's states, which no one else holds. Two that are alike are equal."""

    __slots__ = "_key", "deep", "probabilities", "value"

    def __init__(self, value: Any, deep: bool) -> None:
        self.value, self.deep = value, deep
        self.probabilities: Floats | None = None
        self._key: object = None

    def key(self) -> object:
        if self._key is None:
            self._key = frozen(self.value, self.deep)
        return self._key

    def __hash__(self) -> int:
        return hash(self.key())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Memory) and self.key() == other.key()

    def __deepcopy__(self, memo: object) -> _Memory:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Searches pickle a state to weigh it, so only opening it again may fail."""
        data = None
        with contextlib.suppress(Exception):  # an object may refuse with any error
            data = pickle.dumps(self.value)
        return _unpickle_memory, (data, self.deep)


def _unpickle_memory(data: bytes | None, deep: bool) -> _Memory:
    if data is None:
        raise StateError("The model's own state could not be pickled; keep its prefix instead.")
    return _Memory(pickle.loads(data), deep)


class FunctionModel(WrappedModel):
    """`advance` gets a copy of any state that may be needed again, but a line is read with one."""

    kind = "functions"

    def __init__(
        self,
        words: list[str],
        start: Any,
        advance: Callable[[Any, str], Any],
        distribution: Callable[[Any], Any],
        unit: str,
    ) -> None:
        super().__init__([word for word in words if word != BEGIN], unit)
        self._advance_function, self._distribution = advance, distribution
        self._is_predicted = np.array(words) != BEGIN
        self._lock = threading.RLock()
        with self._calling():
            self._deep = self._needs_deep_copies(start)
            self._start = _Memory(self._copy(start), self._deep)

    def state_after(self, prefix: str | bytes) -> State:
        return self._read(self.start(), self._vocabulary.ids_of(self.tokenize(prefix)))

    def _first_memory(self) -> Hashable:
        return self._start

    def _next_memory(self, memory: _Memory, symbol: int) -> Hashable:
        with self._calling(), self._checking_unchanged(memory):
            value = self._advance_function(self._copy(memory.value), self.vocabulary[symbol])
        return _Memory(value, self._deep)

    def _log_probability(self, memory: _Memory, token: int) -> float:
        probability = self._predictions(memory).item(token)
        return math.log(probability) if probability else -math.inf

    def _probabilities(self, memory: _Memory) -> Floats:
        return self._predictions(memory).copy()

    def _score_from(self, state: State, ids: Ids) -> tuple[float, State]:
        scores, memory = self._run(self._memory(state), ids)
        return float(scores.sum()), (self._fingerprint, memory)

    def _score_ids(self, ids: Ids, stops: Stops, per_token: bool = False) -> Floats:
        lines = itertools.pairwise([0, *stops.tolist()])
        each = (self._run(self._start, ids[first:stop])[0] for first, stop in lines)
        scores = np.concatenate([np.zeros(0), *each])
        return scores if per_token else line_totals(scores, stops)

    def _run(self, memory: _Memory | None, ids: Ids) -> tuple[Floats, _Memory | None]:
        """Each token's score, and the memory after them all."""
        probabilities, is_shared, end = np.zeros(len(ids)), True, self._vocabulary.end
        with (
            self._calling(),
            self._checking_unchanged(self._start),
            self._checking_unchanged(memory),
        ):
            for at, token in enumerate(ids.tolist()):
                if memory is not None and token != OUTSIDE:
                    probabilities[at] = self._predictions(memory)[token]
                if token == end:
                    memory, is_shared = self._start, True
                elif memory is None or not probabilities[at]:
                    memory = None
                else:
                    value = self._copy(memory.value) if is_shared else memory.value
                    memory = _Memory(
                        self._advance_function(value, self.vocabulary[token]), self._deep
                    )
                    is_shared = False
        return log(probabilities) / LN_10, memory

    def _predictions(self, memory: _Memory) -> Floats:
        """As in a plain loop, `distribution` sees each state once, and before `advance` does."""
        if memory.probabilities is None:
            with self._calling():
                if memory.probabilities is None:
                    memory.probabilities = self._predict(memory.value)
        return memory.probabilities

    def _predict(self, value: Any) -> Floats:
        given = _as_probabilities(self._distribution(value), len(self._is_predicted))
        probabilities = given[self._is_predicted]
        if not (total := probabilities.sum()):
            raise OptionError(f"`distribution` gave {BEGIN} all the mass; give it none.")
        return np.asarray(probabilities / total)

    def _copy(self, value: Any) -> Any:
        return copied(value, self._deep)

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        """One thread at a time, and with no gradients, whose graph would keep every state."""
        torch = sys.modules.get("torch")
        with self._lock, torch.no_grad() if torch else contextlib.nullcontext():
            yield

    @contextlib.contextmanager
    def _checking_unchanged(self, memory: _Memory | None) -> Iterator[None]:
        """The trial may have missed a rare change to an object that is not copied."""
        if memory is not None:
            self._predictions(memory)
        before = memory is not None and not self._deep and frozen(memory.value, deep=True)
        yield
        if memory is not None and before and frozen(memory.value, deep=True) != before:
            raise OptionError(
                "`advance` changed an object in a state that is still needed, so this model is "
                "spoilt. Make the object a dataclass, or change a copy of it, and wrap it again."
            )

    def _needs_deep_copies(self, start: Any) -> bool:
        """Objects are copied only if the functions change them, since some are known by identity.

        The first trials run on copies, which spares the caller's own `start`.
        """
        for deep in False, True:
            with contextlib.suppress(Exception):  # if the copy is not to blame, it comes again
                if self._repeats(copied(start, deep=True), deep):
                    return deep
        if self._repeats(start, deep=False):
            return False
        raise OptionError(
            "The functions gave two different answers for one state. Turn off any dropout, keep "
            "all that they remember in the state, and change in place only what can be copied."
        )

    def _repeats(self, start: Any, deep: bool) -> bool:
        """Whether, along a few strings, a step leaves its state alone and can be taken again."""

        def predict(value: Any) -> Floats:
            return self._predict(copied(value, deep))

        random, state, first = np.random.default_rng(0), start, predict(start)
        expected, before = first, frozen(start, deep=True)
        for token in np.flatnonzero(first)[:_TRIAL_TOKENS]:
            if token != self._vocabulary.end:
                self._advance_function(copied(start, deep), self.vocabulary[token])
        if frozen(start, deep=True) != before:
            return False
        for _ in range(_TRIAL_STEPS):
            if (token := random.choice(np.flatnonzero(expected))) == self._vocabulary.end:
                state, expected = start, first
                continue
            before, word = frozen(state, deep=True), self.vocabulary[token]
            following = predict(self._advance_function(copied(state, deep), word))
            if frozen(state, deep=True) != before or not _agree(predict(state), expected):
                return False
            state, expected = self._advance_function(copied(state, deep), word), following
            if not _agree(predict(state), expected):
                return False
        return True


def _agree(first: Floats, second: Floats) -> bool:
    return bool(abs(first - second).max() <= _TRIAL_TOLERANCE)


def _as_probabilities(given: Any, count: int) -> Floats:
    try:
        numbers = np.asarray(given.detach().cpu().double() if is_tensor(given) else given, float)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or given is None:
        raise OptionError(
            f"`distribution` returned a {type(given).__name__}; return a list, array or tensor of "
            "probabilities, in the order of the words."
        )
    if numbers.size != count or max(numbers.shape, default=1) != count:
        raise OptionError(
            f"`distribution` returned numbers of shape {numbers.shape}, but there are {count:,} "
            "words; return one probability for each, </s> included."
        )
    least = numbers.min()
    if not (least >= 0 and abs(numbers.sum() - 1) <= ROUNDING_MISS):
        fault = f"sum to {numbers.sum():.6g}" if least >= 0 else f"include {least:.6g}"
        raise OptionError(
            f"`distribution` returned numbers that {fault}, so they are not probabilities. Take "
            "the softmax of logits or logarithms, in float32 or wider; divide counts by their sum."
        )
    return numbers.ravel()
