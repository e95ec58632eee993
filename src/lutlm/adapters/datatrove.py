"""A perplexity filter as a step of a datatrove pipeline, for any of its executors."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

from lutlm.errors import import_extra
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.model import LanguageModel
from lutlm.tasks.documents import bounds_of, perplexities_by
from lutlm.tasks.judge import Judge, require_case

import_extra("datatrove.pipeline.filters", "This adapter", "datatrove")

from datatrove.data import Document
from datatrove.pipeline.filters.base_filter import BaseFilter

__all__ = ["PerplexityFilter"]


class PerplexityFilter(BaseFilter):
    """Writes each document's perplexity into its metadata, and keeps it if that is within bounds.

    `model` is a file that every worker can reach, and each opens it for itself. A model object
    works too, and travels with the pipeline. `case` is as for `lutlm filter`.
    """

    name = "lutlm perplexity"

    def __init__(
        self,
        model: ModelSource,
        max_perplexity: float | None = None,
        min_perplexity: float | None = None,
        *,
        key: str = "perplexity",
        case: str | None = None,
        exclusion_writer: Any = None,
        batch_size: int = 64,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        self._model = model if isinstance(model, LanguageModel) else os.path.abspath(model)
        self.min_perplexity, self.max_perplexity = min_perplexity, max_perplexity
        self.key, self.case = key, case
        bounds_of(min_perplexity, max_perplexity)
        require_case(case)
        self._judge: Judge | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_judge": None}

    def run(self, data: Any, rank: int = 0, world_size: int = 1) -> Iterator[Document]:
        yield from super().run(data, rank, world_size)
        if self._judge is not None:
            self._judge.finish()

    def filter(self, doc: Document) -> bool | tuple[bool, str]:
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Document]) -> list[bool | tuple[bool, str]]:
        self._judge = self._judge or Judge(as_loaded(self._model), self.case)
        lowest, highest = bounds_of(self.min_perplexity, self.max_perplexity)
        perplexities = perplexities_by(self._judge, (doc.text for doc in batch)).tolist()
        verdicts: list[bool | tuple[bool, str]] = []
        for doc, perplexity in zip(batch, perplexities, strict=True):
            # JSON has no infinity, and datatrove's writer would put null in its place.
            doc.metadata[self.key] = min(perplexity, sys.float_info.max)
            reason = "low_perplexity" if perplexity < lowest else "high_perplexity"
            verdicts.append(lowest <= perplexity <= highest or (False, reason))
        return verdicts
