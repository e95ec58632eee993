"""A perplexity filter as a step of a datatrove pipeline, for any of its executors."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

from lutlm.adapters._models import AnyModel, source_of
from lutlm.core.model import LanguageModel
from lutlm.core.tokenizer_sources import TokenizerSource
from lutlm.errors import ModelFileError, OptionError, import_extra
from lutlm.formats.reading import load
from lutlm.tasks.documents import Bounds
from lutlm.tasks.scorer import Scorer, require_case
from lutlm.text.tokenizing.folding import Folding, FoldSteps

import_extra("datatrove.pipeline.filters", "This adapter", "datatrove")

from datatrove.data import Document
from datatrove.io import cached_asset_path_or_download
from datatrove.pipeline.filters.base_filter import BaseFilter
from fsspec.core import split_protocol, strip_protocol  # type: ignore[import-untyped]

__all__ = ["PerplexityFilter"]


class PerplexityFilter(BaseFilter):
    """Writes each document's perplexity into its metadata, and keeps it if that is within bounds.

    `model` is a file that every worker can reach, and each opens it for itself. A URL is fetched
    once into datatrove's cache. A model object works too, and travels with the pipeline. `case`,
    `tokenizer`, `fold`, `max_unknown` and `max_repeated` are as for `lutlm filter`. With either of
    the last two, both fractions go into the metadata too.
    """

    name = "lutlm perplexity"
    _scorer: Scorer | None = None  # made on first use, in each worker

    def __init__(
        self,
        model: AnyModel,
        max_perplexity: float | None = None,
        min_perplexity: float | None = None,
        *,
        key: str = "perplexity",
        case: str | None = None,
        exclusion_writer: Any = None,
        batch_size: int = 64,
        max_unknown: float | None = None,
        max_repeated: float | None = None,
        tokenizer: TokenizerSource | None = None,
        fold: FoldSteps = None,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        self._model = source_of(model)
        if isinstance(self._model, str):
            self._model = _anchored(self._model)
        elif tokenizer is not None or fold is not None:
            raise OptionError(
                "The model is open already; give its tokenizer and fold to lutlm.load."
            )
        if isinstance(tokenizer, str | os.PathLike):
            is_file = "://" in os.fspath(tokenizer) or os.path.exists(tokenizer)  # or a hub's name
            tokenizer = _anchored(os.fspath(tokenizer)) if is_file else tokenizer
        self._tokenizer, self._fold = tokenizer, fold
        Folding.named(fold)
        self.min_perplexity, self.max_perplexity = min_perplexity, max_perplexity
        self.key, self.case = key, case
        self.max_unknown, self.max_repeated = max_unknown, max_repeated
        self._bounds()
        require_case(case)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scorer": None}

    def run(self, data: Any, rank: int = 0, world_size: int = 1) -> Iterator[Document]:
        yield from super().run(data, rank, world_size)
        if self._scorer is not None:
            self._scorer.finish()

    def filter(self, doc: Document) -> bool | tuple[bool, str]:
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Document]) -> list[bool | tuple[bool, str]]:
        self._scorer = self._scorer or Scorer(self._opened(), self.case)
        bounds, decisions = self._bounds(), list[bool | tuple[bool, str]]()
        documents = [self._scorer.sentences_in(doc.text) for doc in batch]
        measures = self._scorer.measure(documents, bounds.needs_shares)
        for doc, *row in zip(batch, *(each.tolist() for each in measures), strict=True):
            perplexity, *fractions = row
            # JSON has no infinity, and datatrove's writer would put null in its place.
            doc.metadata[self.key] = min(perplexity, sys.float_info.max)
            if bounds.needs_shares:
                doc.metadata.update(zip(measures._fields[1:], fractions, strict=True))
            fault = bounds.fault_in(perplexity) or bounds.fault_in_shares(*fractions)
            decisions.append((False, fault) if fault else True)
        return decisions

    def _opened(self) -> LanguageModel:
        if isinstance(self._model, LanguageModel):
            return self._model
        tokenizer = (
            _fetched(self._tokenizer) if isinstance(self._tokenizer, str) else self._tokenizer
        )
        return load(_fetched(self._model), tokenizer=tokenizer, fold=self._fold)

    def _bounds(self) -> Bounds:
        return Bounds(self.min_perplexity, self.max_perplexity, self.max_unknown, self.max_repeated)


def _is_remote(path: str) -> bool:
    return split_protocol(path)[0] not in (None, "file")


def _anchored(path: str) -> str:
    """Workers may start in another folder."""
    if _is_remote(path):
        return path
    return str(strip_protocol(path)) if path.startswith("file://") else os.path.abspath(path)


def _fetched(path: str) -> str:
    if not _is_remote(path):
        return path
    try:
        return str(cached_asset_path_or_download(path, namespace="filters", subfolder="lutlm"))
    except (OSError, ValueError, ImportError) as error:
        raise ModelFileError(
            f"{path} cannot be fetched ({type(error).__name__}: {error}); check the address, and "
            "that the package which fsspec needs for it is installed."
        ) from error
