"""From lists of n-grams in any order, with gaps and repeats, to the levels of a trie."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lutlm.ngram.levels import NO_NODE, Level, Logs, Rows, find, with_children
from lutlm.support.arrays import run_starts

NEVER_SEEN = -100.0  # KenLM's log10 probability for `<unk>` in a model that has none
NEVER_PREDICTED = -99.0  # the customary one for `<s>`
NO_BACKING_OFF = -1e38  # stands for a back-off of -inf, which KenLM refuses


class Table(NamedTuple):
    """A probability of NaN stands for whatever backing off gives."""

    rows: Rows
    log_probs: Logs
    backoffs: Logs

    @classmethod
    def unlisted(cls, rows: Rows) -> Table:
        return cls(rows, np.full(len(rows), np.nan, np.float32), np.zeros(len(rows), np.float32))

    @classmethod
    def joined(cls, tables: Sequence[Table]) -> Table:
        return cls(*map(np.concatenate, zip(*tables, strict=True)))


def build_levels(tables: Sequence[Table]) -> tuple[list[Level], int]:
    """One table for each order; the first has every word. Of a repeated n-gram the first counts.

    Missing prefixes and suffixes are added, with the values that leave every score as it was.
    Returns the levels, and the number of repeats.
    """
    tables, levels, backoffs = list(tables), list[Level](), list[Logs]()
    repeats = [0] * len(tables)
    while (depth := len(levels)) < len(tables):
        table = tables[depth]
        words = table.rows[:, -1]
        parents = find(levels, table.rows[:, :-1]) if depth else np.zeros_like(words)
        suffixes = find(levels, table.rows[:, 1:]) if depth else parents
        gaps = table.rows[parents == NO_NODE, :-1], table.rows[suffixes == NO_NODE, 1:]
        if any(map(len, gaps)):
            tables[depth - 1] = Table.joined([tables[depth - 1], *map(Table.unlisted, gaps)])
            del levels[-1], backoffs[-1]
            continue
        keys = parents.astype(np.int64) << 32 | words
        order = keys.argsort(kind="stable")
        kept = order[run_starts(keys[order])]
        log_probs = table.log_probs[kept]
        repeats[depth] = _listed(table.log_probs) - _listed(log_probs)
        if depth:
            levels[-1] = with_children(levels[-1], parents[kept], backoffs[-1])
            unlisted = np.isnan(log_probs)
            inherited = levels[-1].log_probs[suffixes[kept[unlisted]]]
            log_probs[unlisted] = backoffs[-1][parents[kept[unlisted]]] + inherited
        levels.append(Level(words[kept], log_probs))
        backoffs.append(table.backoffs[kept])
    return levels, sum(repeats)


def _listed(log_probs: Logs) -> int:
    return int(np.count_nonzero(~np.isnan(log_probs)))
