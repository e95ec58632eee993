"""The records of a corpus that is being filtered: lines of text, or JSON Lines."""

from __future__ import annotations

import itertools
import json
import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lutlm.errors import LutlmWarning, TextError, require_choice
from lutlm.text import sources
from lutlm.text.decoding import JSON_START

TEXT, JSON_LINES = RECORD_FORMATS = "text", "jsonl"
_JSON_NAME = re.compile(r"\.(jsonl|ndjson|json)(\.gz|\.bz2|\.xz)?$", re.IGNORECASE)
_MARK = "\ufeff"
_OPENING_LINES = 10


class Record(NamedTuple):
    line: str
    text: str
    fields: dict[str, object] | None  # None for a line of plain text

    def with_perplexity(self, perplexity: float, key: str) -> str:
        if self.fields is None:
            return f"{perplexity:.7g}\t{self.line}"
        # JSON has no word for infinity, but its parsers read this number as that.
        number = json.dumps(float(f"{perplexity:.7g}")) if perplexity < math.inf else "1e999"
        line = self.line.rstrip()
        if key in self.fields:
            others = {name: value for name, value in self.fields.items() if name != key}
            line = json.dumps(others, ensure_ascii=False)
        # Spliced in, so that no other field's number or escape is rewritten.
        return f"{line[:-1]}, {json.dumps(key)}: {number}}}"


@dataclass
class RecordReader:
    format: str | None  # None tells it from each file's name or first lines
    field: str
    read: int = 0
    malformed: int = 0

    def __post_init__(self) -> None:
        if self.format is not None:
            require_choice("format", self.format, RECORD_FORMATS)

    def batches(self, path: Path) -> Iterator[list[Record]]:
        """Records as they arrive. A malformed one gives a warning, and a blank line is none."""
        for file in sources.files_in([path]):
            yield from self._file_batches(file)
        if self.malformed and not self.read:
            raise TextError(
                f"{sources.describe([path])} has no record that can be read; give the text's key "
                "with --field, or --format text for plain lines."
            )

    def _file_batches(self, path: Path) -> Iterator[list[Record]]:
        numbers, name = itertools.count(1), sources.describe([path])
        format = self.format or (JSON_LINES if _JSON_NAME.search(path.name) else None)
        is_guess = format is None
        for batch in sources.read_batches(path, keep_inner_marks=True):
            lines = [
                (number, line.lstrip(_MARK))
                for line, number in zip(batch, numbers, strict=False)
                if line.strip(sources.ASCII_SPACE + _MARK)
            ]
            if format is None and lines:
                format = _guess_format([line for _, line in lines[:_OPENING_LINES]])
            if format == JSON_LINES:
                records = list(filter(None, (self._parse(name, *each) for each in lines)))
            else:
                records = [Record(line, line.replace(_MARK, ""), None) for _, line in lines]
                if is_guess and (json_at := [n for n, line in lines if JSON_START.match(line)]):
                    is_guess = False
                    warnings.warn(
                        f"{name} is read as plain text, but line {json_at[0]} looks like JSON; "
                        "give --format jsonl or --format text.",
                        LutlmWarning,
                        stacklevel=2,
                    )
            self.read += len(records)
            yield records

    def _parse(self, name: str, number: int, line: str) -> Record | None:
        try:
            fields = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            fault = f"it is not valid JSON ({getattr(error, 'msg', error)})"
        else:
            if not isinstance(fields, dict):
                fault = "it is not a JSON object"
            elif self.field not in fields:
                fault = f"it has no field {self.field!r}"
            elif not isinstance(fields[self.field], str):
                fault = f"its field {self.field!r} is not a string"
            else:
                return Record(line, fields[self.field].replace(_MARK, ""), fields)
        self.malformed += 1
        # Not `warn`, whose registry would keep every one of these messages.
        message = f"{name}, line {number}: {fault}; the record is left out."
        warnings.warn_explicit(message, LutlmWarning, __file__, 0)
        return None


def _guess_format(opening: list[str]) -> str:
    is_json = [bool(JSON_START.match(line)) or _ends_as_json(line) for line in opening]
    return JSON_LINES if 2 * sum(is_json) >= len(is_json) else TEXT


def _ends_as_json(line: str) -> bool:
    """A record that `split` has cut has only its end."""
    return '"' in line and line.rstrip().endswith("}")
