"""A user's own words and sentences, and the file that keeps them apart from any model."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lutlm.errors import ModelFileError, OptionError, OutputError, TextError
from lutlm.support import files
from lutlm.text.reading.paths import read_file

USUAL_BOOST = 0.001
_FORMAT, _VERSION = "lutlm layer", 1


@dataclass(frozen=True)
class Layer:
    """It is text, so it serves any model. Its file is JSON, which a user may edit:

    {"format": "lutlm layer", "version": 1, "words": {"Quokka": 0.001}, "sentences": ["See you."]}
    """

    words: Mapping[str, float] = field(default_factory=dict)  # or phrases, each with its boost
    sentences: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for boost in self.words.values():
            require_boost(boost)

    def __add__(self, other: Layer) -> Layer:
        return Layer({**self.words, **other.words}, self.sentences + other.sentences)

    def to_json(self) -> dict[str, Any]:
        contents = {"words": dict(self.words), "sentences": self.sentences}
        return {"format": _FORMAT, "version": _VERSION, **contents}

    @classmethod
    def from_json(cls, stored: Any) -> Layer:
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
            raise ValueError("it does not say that it is one")
        if stored["version"] != _VERSION:
            raise ValueError(f"its version is {stored['version']!r}, which a later lutlm may read")
        words, sentences = stored["words"], stored["sentences"]
        if not (isinstance(words, dict) and isinstance(sentences, list)):
            raise ValueError("its words or its sentences have the wrong form")
        if not all(isinstance(boost, float | int) for boost in words.values()):
            raise ValueError("a word's boost is not a number")
        if not all(isinstance(sentence, str) for sentence in sentences):
            raise ValueError("a sentence is not a string")
        return cls(words, tuple(sentences))

    def save(self, path: Path) -> None:
        if path.is_file() and path.stat().st_size and not _is_layer(path):
            raise OutputError(
                f"{path} exists and is not a layer, so it is left alone; choose another output, "
                "or delete it first."
            )
        text = json.dumps(self.to_json(), ensure_ascii=False, indent=1) + "\n"
        parts = [text.encode("utf-8", "backslashreplace")]
        files.replace({path: files.compressed_as_named(path, parts)})

    @classmethod
    def load(cls, path: Path) -> Layer:
        try:
            batches = read_file(path)
            opening = next((batch for batch in batches if any(map(str.strip, batch))), [])
            if not "".join(opening).lstrip().startswith("{"):  # before reading a whole corpus
                raise ValueError("it is not JSON")
            lines = [*opening, *(line for batch in batches for line in batch)]
            return cls.from_json(json.loads("\n".join(lines)))
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            if isinstance(error, TextError) and not path.is_file():
                raise
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            cause = "it is not text" if isinstance(error, TextError) else cause
            raise ModelFileError(
                f"{path} is not a layer ({cause}); give a file that `lutlm layer` has written."
            ) from error


def require_boost(boost: float) -> None:
    if not 0 < boost < 1:
        raise OptionError(f"The boost is {boost}; give a probability above 0 and below 1.")


def _is_layer(path: Path) -> bool:
    with contextlib.suppress(ModelFileError):
        return bool(Layer.load(path))
    return False
