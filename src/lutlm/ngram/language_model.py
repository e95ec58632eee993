"""A back-off n-gram model as a `LanguageModel`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lutlm.automata.backoff import NGRAM_MISS, BackoffAutomaton, FailureGraph
from lutlm.automata.graph import Graph
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.core import container, runtime
from lutlm.core.guarantees import Guarantees
from lutlm.core.hooks import State, refuse_foreign_state
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.ngram.failure_arcs import from_failure_graph, to_failure_graph
from lutlm.ngram.levels import HIGHEST_ORDER, Level, Levels, rows_of
from lutlm.ngram.normalisation import normalised, range_of_sums
from lutlm.ngram.tables import Table, build_levels
from lutlm.support import extension
from lutlm.support.arrays import Floats
from lutlm.support.memory import require_memory
from lutlm.text.vocabulary import Vocabulary

_BYTES_PER_LISTED_NGRAM = 80  # at the peak


class NgramTrie(BackoffModel):
    """N-grams with no engine to score by. They can be written, even if their arrays are on disk."""

    kind = "ngram"

    def __init__(self, vocabulary: Vocabulary, levels: Levels, checksum: bytes | None) -> None:
        super().__init__(vocabulary)
        self._levels, self._checksum = list(levels), checksum

    def _counts(self) -> list[int]:
        return [len(level.words) for level in self._levels]

    def _table(self, order: int, part: slice) -> Table:
        level = self._levels[order - 1]
        rows = rows_of(self._levels, order - 1, part)
        return Table(rows, level.log_probs[part], level.backoffs[part])

    def _own_contents(self) -> container.Contents:
        """All but the vocabulary's arrays. The description has `order`.

        Each order N has the arrays of its `Level`: `N/words`, `N/log_probs`, `N/backoffs` and
        `N/children`.
        """
        arrays = {
            f"{order}/{name}": array
            for order, level in enumerate(self._levels, 1)
            for name, array in level._asdict().items()
        }
        description = {"unit": self._vocabulary.tokenizer.unit, "order": self.order}
        return container.Contents(self.kind, description, arrays)

    def _to_contents(self) -> container.Contents:
        own, vocabulary = self._own_contents(), self._vocabulary
        arrays = {**own.arrays, **vocabulary.to_arrays()}
        return container.Contents(
            self.kind, own.description, arrays, self._checksum, vocabulary.format_version
        )

    @classmethod
    def _from_contents(cls, contents: container.Contents) -> NgramTrie:
        description, arrays = contents.description, contents.arrays
        if description["order"] not in range(1, HIGHEST_ORDER + 1):
            raise ValueError("the order is out of range")
        levels = [
            Level(*(arrays[f"{order}/{name}"] for name in Level._fields))
            for order in range(1, description["order"] + 1)
        ]
        return cls(Vocabulary.from_arrays(description["unit"], arrays), levels, contents.checksum)


class NgramModel(NgramTrie):
    """Get one from `lutlm.ngram.estimate`, or from `lutlm.load` on an ARPA file.

    It scores as it is, normalised or not. The algorithms on automata take only a normalised one,
    and scale each context's predictions to sum to exactly 1. Their scores so differ from `score`'s
    by as much as the file's rounding.
    """

    def __init__(self, lexicon: Vocabulary, levels: Levels, checksum: bytes | None = None) -> None:
        """`checksum` is that of the file that it came from, which saves hashing it again."""
        extension.require("An n-gram model")
        super().__init__(lexicon, levels, checksum)
        self._native = runtime.load_engine(self._own_contents(), lexicon)
        self._state_bytes = len(self._native.start())

    def normalised(self) -> NgramModel:
        """A copy whose predictions sum to 1: unigrams are scaled, and back-offs worked out anew."""
        return NgramModel(self._vocabulary, normalised(self._levels))

    def to_automaton(self) -> BackoffAutomaton:
        """The same model as an automaton with failure arcs. It must be normalised."""
        self._guarantees().require_normalised()
        return BackoffAutomaton(*self._failure_graph(), allowed_miss=NGRAM_MISS)

    def _memory(self, state: State) -> Any:
        """Version 1's states, which may have been pickled, are not padded to the full length."""
        if type(state) is tuple and len(state) == 2 and state[0] == self._fingerprint:
            return None if state[1] is None else bytes.ljust(state[1], self._state_bytes, b"\xff")
        refuse_foreign_state()

    def _failure_graph(self) -> FailureGraph:
        return to_failure_graph(self._vocabulary, self._levels)

    def _as_graph(self) -> Graph | None:
        return self.to_automaton()._as_graph() if self._guarantees().normalised else None

    def _log_distributions(self, states: Sequence[State]) -> Floats:
        """Scaled as in `to_automaton`, so that the algorithms see one model by either way."""
        logs = super()._log_distributions(states)
        if self._guarantees().normalised:
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        return logs

    def _guarantees(self) -> Guarantees:
        return self._proven

    @cached_property
    def _proven(self) -> Guarantees:
        end, begin = self._vocabulary.end, len(self.vocabulary)
        backs_off = all(np.isfinite(level.backoffs).all() for level in self._levels)
        barred = [level.words[level.log_probs == -math.inf] for level in self._levels]
        can_stop = backs_off and not any(end in words for words in barred)
        full_support = backs_off and all((words == begin).all() for words in barred)
        return Guarantees(True, can_stop, full_support, sums=range_of_sums(self._levels, end))


def exact_ngram(model: object) -> NgramModel | None:
    """The model as n-grams, if it is made of them: an automaton in OpenGrm's form is too."""
    if isinstance(model, NgramModel):
        return model
    if isinstance(model, BackoffModel):
        return _listed(model)
    parts = None
    if isinstance(model, BackoffAutomaton):
        parts = from_failure_graph(model._failure_graph())
    elif isinstance(model, WeightedAutomaton) and model._graph.initial.tolist() == [1]:
        parts = from_failure_graph(FailureGraph.plain(model._graph))
    return None if parts is None else NgramModel(*parts)


def _listed(model: BackoffModel) -> NgramModel:
    entries = [model._entries(order) for order in range(1, model.order + 1)]
    require_memory(
        _BYTES_PER_LISTED_NGRAM * sum(model._counts()),
        f"Listing {sum(model._counts()):,} n-grams",
        "use the model as it is, or convert it to ARPA with no other option",
    )
    tables = []
    for order, parts in enumerate(entries, 1):
        table = Table.joined([Table.unlisted(np.zeros((0, order), np.int32)), *parts])
        tables.append(table._replace(backoffs=np.resize(table.backoffs, len(table.rows))))
    return NgramModel(model._vocabulary, build_levels(tables)[0])
