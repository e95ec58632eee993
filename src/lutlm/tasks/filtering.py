"""Streaming a corpus past a model, to mark or choose its records by perplexity."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import tempfile
import warnings
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lutlm.errors import LutlmWarning, OptionError, TextError
from lutlm.tasks.documents import Bounds
from lutlm.tasks.scorer import Measures, Scorer
from lutlm.text.reading import paths
from lutlm.text.reading.corpus_file import open_corpus_file
from lutlm.text.reading.decoding import JSON_START
from lutlm.text.reading.folders import corpus_files
from lutlm.text.reading.records import (
    Parsed,
    Record,
    RecordReader,
    is_record,
    plain_record,
)

SHARE_KEYS = Measures._fields[1:]
_Batch = list[tuple[str, float]]  # each record's line of output, and its perplexity
_LINES_PER_BATCH = 1000


@dataclass
class Filter:
    reader: RecordReader
    bounds: Bounds
    percentile: float | None  # keep this share of the records, from the lowest perplexity up
    keys: tuple[str, ...]  # where to add the first so many of the measures
    kept: int = 0

    def __post_init__(self) -> None:
        if self.percentile is not None and not 0 < self.percentile <= 100:
            raise OptionError(f"The percentile is {self.percentile}; give one above 0, up to 100.")
        if any(f"{self.reader.key}.".startswith(f"{key}.") for key in self.keys):
            raise OptionError(
                f"The perplexity would replace the text in {self.reader.key!r}; change --key."
            )
        if len(set(self.keys)) < len(self.keys):
            raise OptionError(f"A share has the key {self.keys[0]!r}; change --key.")

    def run(self, scorer: Scorer, path: Path) -> Iterator[list[str]]:
        """The lines to write, in their order. Without a percentile, as soon as they are read."""
        batches = self._scored(scorer, path)
        if self.percentile is not None:
            batches = self._after_ranking(batches, self.percentile)
        for batch in batches:
            lines = [line for line, perplexity in batch if not self.bounds.fault_in(perplexity)]
            self.kept += len(lines)
            yield lines

    def _scored(self, scorer: Scorer, path: Path) -> Iterator[_Batch]:
        """Those whose shares are within bounds."""
        with_shares = self.bounds.needs_shares or len(self.keys) > 1
        for records in _batches(self.reader, path):
            documents = [scorer.sentences_in(record.text) for record in records]
            rows = np.stack(scorer.measure(documents, with_shares), 1).tolist()
            yield [
                (record.written(dict(zip(self.keys, row, strict=False))), row[0])
                for record, row in zip(records, rows, strict=True)
                if not self.bounds.fault_in_shares(*row[1:])
            ]
        scorer.finish()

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
                wanted = max(1, math.ceil(round(self.reader.read * percentile / 100, 6)))
                rank = min(wanted, len(perplexities)) - 1
                highest = min(self.bounds.highest, float(np.partition(perplexities, rank)[rank]))
                if highest < self.bounds.lowest:
                    return
                self.bounds = dataclasses.replace(self.bounds, max_perplexity=highest)
            spool.seek(0)
            records = zip((line[:-1] for line in spool), perplexities, strict=True)
            while batch := list(itertools.islice(records, _LINES_PER_BATCH)):
                yield batch


def _batches(reader: RecordReader, path: Path) -> Iterator[list[Record]]:
    """Records as they arrive. A malformed one gives a warning, and a blank line is none."""
    for file in corpus_files(path, reader, of_one_sort=True):
        with paths.leaving_out(file) if file != path else contextlib.nullcontext():
            contents = open_corpus_file(file, reader, whole=True)
            plain = _as_records(contents.lines, file, reader)
            for found in itertools.chain(contents.records, plain):
                yield list(filter(None, (reader.counted(*each, warns=True) for each in found)))
    if reader.malformed and not reader.read:
        raise TextError(
            f"{paths.name_of(path)} has no record that can be read; give the text's key with "
            "--field, or --format text for plain lines."
        )


def _as_records(
    batches: Iterable[list[str]], path: Path, reader: RecordReader
) -> Iterator[list[Parsed]]:
    """Each plain line is a record."""
    numbers, name = itertools.count(1), paths.name_of(path)
    is_guess = reader.format is None
    for batch in batches:
        lines = [(x, number) for x, number in zip(batch, numbers, strict=False) if is_record(x)]
        if is_guess and (json_at := [number for line, number in lines if JSON_START.match(line)]):
            is_guess = False
            warnings.warn(
                f"{name} is read as plain text, but line {json_at[0]} looks like JSON; give "
                "--format jsonl or --format text.",
                LutlmWarning,
                stacklevel=2,
            )
        yield [(plain_record(line), name) for line, _ in lines]
