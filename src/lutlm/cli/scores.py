"""What `lutlm score` prints. It needs no Typer, which is slow to import."""

from __future__ import annotations

import numpy as np

from lutlm.arrays import Floats
from lutlm.errors import require_threads
from lutlm.model import LanguageModel
from lutlm.scores import in_parts
from lutlm.text.fitness import ENOUGH_TOKENS, Watcher, warn_if_most_are_unknown
from lutlm.text.sources import corpus_at, lines_in, read_texts


def print_scores(
    model: LanguageModel,
    file: str,
    threads: int,
    field: str | None = None,
    encoding: str | None = None,
) -> None:
    """One for each line, or each record. A record that cannot be read gets `nan`."""
    require_threads(threads)
    lexicon, tokens, unknown = model._lexicon, 0, 0
    watcher = Watcher.of_scoring(lexicon)

    def score(lines: list[str]) -> Floats:
        nonlocal tokens, unknown
        scores = [np.zeros(0)]
        for part in in_parts(model._score_lines, lines, threads):
            scores.append(part.log10_probs)
            tokens += len(part.ids) - len(part.stops)
            unknown += int(np.count_nonzero(part.ids == part.unknown_id))
        return np.concatenate(scores)

    for texts, are_records in read_texts(corpus_at(file, field, encoding)):
        watcher.see(list(filter(None, texts)))
        if are_records and texts:
            records = [lines_in(text or "") for text in texts]
            scores = score([line for lines in records for line in lines])
            totals = np.add.reduceat(scores, np.cumsum([0, *map(len, records)])[:-1])
            totals[[text is None for text in texts]] = np.nan
        else:
            totals = score(texts)
        print("".join(f"{total:.6f}\n" for total in totals), end="", flush=True)
        if tokens >= ENOUGH_TOKENS and not watcher.warned:  # a pipe may never end
            watcher.warned = warn_if_most_are_unknown(lexicon, unknown, tokens)
    if not watcher.warned:
        warn_if_most_are_unknown(lexicon, unknown, tokens)
