"""A table of n-gram counts, as SRILM's `ngram-count -write` gives, in place of its corpus.

An n-gram model depends on a corpus only through its counts, so any sentences with the same counts
give the same model. Those are the paths of an Euler circuit, in which each n-gram is an arc.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from lutlm.errors import TextError
from lutlm.support.memory import require_memory
from lutlm.text import sources
from lutlm.text.reading import paths
from lutlm.text.reading.decoding import NotTextError
from lutlm.text.reading.records import Records
from lutlm.text.tokenizing.tokenizers import BEGIN, END

Gram: TypeAlias = tuple[str, ...]

_ROW = re.compile(r" *([^\t ]+(?: [^\t ]+)*) *\t *(\d{1,18})(?:\.0*)?\s*")
# Looser, to recognise a table that has been spoilt.
_START_CELL = re.compile(rf'\s*"?{BEGIN}"? *[\t,;]')
_NUMBER_CELL = re.compile(r'[\t,;] *"?\d[\d.eE+]*"?[\s,;]*$')
_START: Gram = (BEGIN,)
_BYTES_PER_TOKEN = 16


def sentences_behind(corpus: sources.Resolved, order: int) -> Iterator[str] | None:
    """None unless the corpus is one such table, which counts the sentences' markers too."""
    if not (
        isinstance(corpus, list) and len(corpus) == 1 and isinstance(corpus[0], Path | Records)
    ):
        return None
    given = corpus[0] if isinstance(corpus[0], Records) else Records(corpus[0])
    path = Path(given)
    counts = _counts_in(path, given.encoding) if given.field is None and path.is_file() else {}
    if _START not in counts:
        return None
    if (longest := max(map(len, counts))) < (order := max(order, 2)) and any(
        len(gram) == longest and (gram[0], gram[-1]) != (BEGIN, END) for gram in counts
    ):
        raise TextError(
            f"{path} is a table of counts that stops at order {longest}; give --order {longest}, "
            "or the text that was counted."
        )
    return _sentences_in(_circuit(counts, order, path))


def _sentences_in(tokens: list[str]) -> Iterator[str]:
    first = 0
    while first < len(tokens):
        stop = tokens.index(END, first)
        yield " ".join(tokens[first:stop])
        first = stop + 1


def _counts_in(path: Path, encoding: str | None) -> dict[Gram, int]:
    """Empty unless the file opens like such a table, or has the row that only they have."""
    try:
        opening = list(filter(str.strip, paths.opening_lines(path, encoding)))
    except NotTextError:
        return {}
    is_marked = any(map(_START_CELL.match, opening)) and (
        2 * sum(bool(_NUMBER_CELL.search(line[-40:])) for line in opening) > len(opening)
    )
    if not (is_marked or (opening and _ROW.fullmatch(opening[0]))):
        return {}
    counts: defaultdict[Gram, int] = defaultdict(int)
    lines = itertools.chain.from_iterable(paths.read_file(path, encoding=encoding))
    for number, line in enumerate(lines, 1):
        if row := _ROW.fullmatch(line):
            counts[tuple(row[1].split(" "))] += int(row[2])
        elif line.strip() and (is_marked or _START in counts):
            raise TextError(
                f"{path} is a table of counts, but line {number:,} is {line[:60]!r}; give words, a "
                "tab and a whole number on every line. To read it as sentences, give --field . "
                "(a dot)."
            )
        elif line.strip():
            return {}
    return counts


def _circuit(counts: dict[Gram, int], order: int, path: Path) -> list[str]:
    """Each sentence's words and then `</s>`, by Hierholzer's algorithm."""
    arcs = {
        gram: count
        for gram, count in counts.items()
        if count and (len(gram) == order or (1 < len(gram) < order and gram[0] == BEGIN))
    }
    tokens = sum(arcs.values())
    require_memory(_BYTES_PER_TOKEN * tokens, f"Reading the counts in {path}", "count less text")
    leaving: defaultdict[Gram, list[Gram]] = defaultdict(list)
    surplus: defaultdict[Gram, int] = defaultdict(int)
    for gram, count in arcs.items():
        leaving[gram[:-1]].append(gram)
        surplus[gram[:-1]] += count
        surplus[_context_after(gram, order)] -= count
    trail, words = list[Gram]([(END,)]), list[str]()
    while trail:
        if unused := leaving[_context_after(trail[-1], order)]:
            trail.append(gram := unused[-1])
            arcs[gram] -= 1
            if not arcs[gram]:
                unused.pop()
        else:
            words.append(trail.pop()[-1])
    unigrams = sum(count for gram, count in counts.items() if len(gram) == 1) - counts[_START]
    if any(surplus.values()) or not len(words) - 1 == tokens == unigrams:
        raise TextError(
            f"{path} is a table of counts that no text has, as if some were cut off; give all the "
            "counts, or the text that was counted."
        )
    return words[-2::-1]


def _context_after(gram: Gram, order: int) -> Gram:
    return _START if gram[-1] == END else gram[1 - order :]
