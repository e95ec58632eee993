"""Learning a deterministic automaton from strings."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np

from lutlm.automata.graph import vocabulary_of
from lutlm.automata.learning import merging
from lutlm.automata.probabilistic import Automaton
from lutlm.errors import LutlmWarning, OptionError, require_at_least
from lutlm.text import sources
from lutlm.text.id_arrays import Ids, sentence_stops
from lutlm.text.ids import Corpus, in_own_vocabulary
from lutlm.text.tokenizing.tokenizers import END
from lutlm.text.tokens import tokenize

_ONE_HELD_OUT_IN = 10
_USUAL_MOST_STATES = 1000
_USUAL_MOST_ARCS = 4_000_000  # every state has an arc for every symbol


def learn(
    corpus: sources.TextSource,
    valid: sources.TextSource | None = None,
    *,
    unit: str = "word",
    alphabet: Iterable[Any] | None = None,
    threshold: float | None = None,
    max_states: int | None = None,
    seed: int = 0,
) -> Automaton:
    """Learn by state merging. Every string over the alphabet gets a probability above 0.

    The method is ALERGIA's red-blue state merging (Carrasco & Oncina 1994), with a Bayes factor in
    place of Hoeffding's test. A node merges into the state that best predicts its subtree, unless
    the evidence against every state passes the threshold. Each state has an arc for every symbol,
    and its counts are smoothed towards the symbols' overall frequencies.

    It needs many strings: a few long ones give one state. For a vocabulary of words, a model from
    `train` is far better.

    Args:
        corpus: A file or folder, a list of them, or lines. An empty line is the empty string.
        valid: Strings on which to choose the threshold and the smoothing. Without them a tenth
            of the corpus is held out for that, and then the whole corpus is learnt.
        unit: "word" or "char".
        alphabet: By default, the symbols that occur or that a PAutomaC file declares.
        threshold: The evidence, in nats, that prevents a merge. Higher gives fewer states.
        max_states: By default 1,000, or fewer if that would make over 4 million arcs.
        seed: Which strings are held out.
    """
    require_at_least("The seed", seed, 0)
    require_at_least("The threshold", threshold or 0, 0)
    require_at_least("The number of states", 1 if max_states is None else max_states, 1)
    vocabulary = vocabulary_of(() if alphabet is None else alphabet, unit)
    given = [sources.resolve(source) for source in (corpus, valid) if source is not None]
    texts = [_read(source, unit) for source in given]
    found = {token for text in texts for token in compress(text.vocabulary.tokens, text.counts())}
    found -= {END}
    if alphabet is None:
        found.update(*map(sources.declared_alphabet, given))
        vocabulary = vocabulary_of(sorted(found, key=_numbers_in_order), unit)
    elif strays := found.difference(vocabulary.tokens):
        raise OptionError(f"The strings have {min(strays)!r}, which the alphabet lacks; add it.")

    ids, *held_out = (vocabulary.ids_of(text.vocabulary.tokens)[text.ids.read()] for text in texts)
    tokens = len(vocabulary.tokens)
    most = max_states or max(1, min(_USUAL_MOST_STATES, _USUAL_MOST_ARCS // tokens))
    if valid is None:
        chosen = merging.fit_best(*_hold_out(ids, vocabulary.end, seed), tokens, most, threshold)
        final = merging.fit(ids, tokens, most, chosen.threshold, chosen.smoothing)
    else:
        final = chosen = merging.fit_best(ids, held_out[0], tokens, most, threshold)
    record = {
        "strings": int(np.count_nonzero(ids == vocabulary.end)),
        "threshold": chosen.threshold,
        "smoothing": chosen.smoothing,
        "held_out_perplexity": chosen.held_out_perplexity,
    }
    return Automaton._recorded(final.graph(vocabulary), {"learning": record})


def _read(source: sources.Resolved, unit: str) -> Corpus:
    return in_own_vocabulary(tokenize(sources.read_text(source, keep_empty_lines=True), unit))


def _numbers_in_order(symbol: str) -> tuple[int, str]:
    return len(symbol) if symbol.isdecimal() else sys.maxsize, symbol


def _hold_out(ids: Ids, end: int, seed: int) -> tuple[Ids, Ids]:
    lengths = np.diff(sentence_stops(ids, end), prepend=0)
    ranks = np.random.default_rng(seed).permutation(len(lengths))
    if len(lengths) < _ONE_HELD_OUT_IN:
        warnings.warn(
            "There are too few strings to hold any out, and state merging learns little from so "
            "few, however long they are. Give more, one a line.",
            LutlmWarning,
            stacklevel=3,
        )
    held = (ranks < len(lengths) // _ONE_HELD_OUT_IN).repeat(lengths)
    return ids[~held], ids[held]
