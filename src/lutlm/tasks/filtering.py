"""Streaming a corpus past a model, to mark or choose its records by perplexity."""

from __future__ import annotations

import itertools
import math
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lutlm.errors import OptionError
from lutlm.tasks.documents import perplexities_by
from lutlm.tasks.judge import Judge
from lutlm.tasks.records import RecordReader

_Batch = list[tuple[str, float]]  # each record's line of output, and its perplexity
_LINES_PER_BATCH = 1000


@dataclass
class Filter:
    reader: RecordReader
    bounds: tuple[float, float]
    percentile: float | None  # keep this share of the records, from the lowest perplexity up
    key: str | None  # where to add the perplexity, if anywhere
    kept: int = 0

    def __post_init__(self) -> None:
        if self.percentile is not None and not 0 < self.percentile <= 100:
            raise OptionError(f"The percentile is {self.percentile}; give one above 0, up to 100.")
        if self.key == self.reader.field:
            raise OptionError(
                f"The perplexity would replace the text in {self.key!r}; change --key."
            )

    def run(self, judge: Judge, path: Path) -> Iterator[list[str]]:
        """The lines to write, in their order. Without a percentile, as soon as they are read."""
        batches = self._scored(judge, path)
        if self.percentile is not None:
            batches = self._after_ranking(batches, self.percentile)
        for batch in batches:
            lowest, highest = self.bounds
            lines = [line for line, perplexity in batch if lowest <= perplexity <= highest]
            self.kept += len(lines)
            yield lines

    def _scored(self, judge: Judge, path: Path) -> Iterator[_Batch]:
        for records in self.reader.batches(path):
            perplexities = perplexities_by(judge, (record.text for record in records)).tolist()
            yield [
                (record.line if self.key is None else record.with_perplexity(each, self.key), each)
                for record, each in zip(records, perplexities, strict=True)
            ]
        judge.finish()

    def _after_ranking(self, batches: Iterable[_Batch], percentile: float) -> Iterator[_Batch]:
        """The same records, once the upper bound is known. Meanwhile they wait on disk."""
        perplexities = array("d")
        with tempfile.TemporaryFile(
            "w+", encoding="utf-8", errors="surrogatepass", newline="\n"
        ) as spool:
            for line, perplexity in itertools.chain.from_iterable(batches):
                spool.write(f"{line}\n")
                perplexities.append(perplexity)
            if perplexities:
                rank = max(1, math.ceil(round(len(perplexities) * percentile / 100, 6))) - 1
                threshold = float(np.partition(perplexities, rank)[rank])
                self.bounds = self.bounds[0], min(self.bounds[1], threshold)
            spool.seek(0)
            records = zip((line[:-1] for line in spool), perplexities, strict=True)
            while batch := list(itertools.islice(records, _LINES_PER_BATCH)):
                yield batch
