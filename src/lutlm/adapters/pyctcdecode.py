"""A lutlm model in pyctcdecode's beam search, with the stock language model's settings."""

from __future__ import annotations

import bisect
import copy
import json
import math
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.adapters._labels import warn_if_unfit
from lutlm.adapters._models import AnyModel, source_of, written_tokens
from lutlm.adapters._words import UNBOUNDED_ORDER, Context, WordScorer
from lutlm.errors import ModelFileError, OptionError, import_extra
from lutlm.formats import arpa_writer
from lutlm.formats.reading import as_loaded
from lutlm.ngram.kenlm_model import KenlmModel
from lutlm.ngram.language_model import NgramModel
from lutlm.support import files
from lutlm.support.arrays import LN_10
from lutlm.text.reading.paths import FilePath, read_file
from lutlm.text.tokenizing.tokenizers import END

import_extra("pyctcdecode", "This adapter", "pyctcdecode")

from pyctcdecode import Alphabet, constants
from pyctcdecode import BeamSearchDecoderCTC as StockDecoder
from pyctcdecode.language_model import AbstractLanguageModel

__all__ = ["BeamSearchDecoderCTC", "LanguageModel", "build_ctcdecoder", "load_ctcdecoder"]

_SETTINGS = "alpha", "beta", "unk_score_offset", "score_boundary"
_USUAL_WORD_LENGTH = 6  # a longer fragment that begins no word is penalised in proportion
# The stock class's names, so that `transformers` and the hub treat the folder alike.
_SETTINGS_FILE, _WORDS_FILE, _MODEL_FILE = "attrs.json", "unigrams.txt", "model.bin"
_ARPA_FILE, _MODEL_SUFFIXES = "model.arpa", (".arpa", ".bin", ".binary")
_KENLM_ORDERS = range(2, 7)
_MERGING_WORDS = 7  # where only the best text is wanted, beams that share so many are merged


class LanguageModel(AbstractLanguageModel):
    """A word gets alpha * ln(10) * (log10 p + unk_score_offset if it is unknown) + beta.

    `unigrams` are the known words. By default they are a word model's vocabulary, while a model of
    characters or subwords knows any word that it can spell.
    """

    def __init__(
        self,
        model: AnyModel,
        unigrams: Collection[str] | None = None,
        alpha: float = 0.5,
        beta: float = 1.5,
        unk_score_offset: float = -10.0,
        score_boundary: bool = True,
    ) -> None:
        self._scorer = scorer = WordScorer(as_loaded(source_of(model), may_get_pieces=True))
        if unigrams is None:
            unigrams = list(written_tokens(scorer.model)) if scorer.by_word else ()
        self._known = set(filter(scorer.knows, unigrams))
        if len(unigrams) and not self._known:
            raise OptionError(
                "The model knows none of the unigrams; check their letter case, or leave them out."
            )
        self._sorted, self._order = sorted(self._known), scorer.order
        self.alpha, self.beta = alpha, beta
        self.unk_score_offset, self.score_boundary = unk_score_offset, score_boundary

    @property
    def order(self) -> int:
        return self._order

    def reset_params(self, **params: Any) -> None:
        for name in _SETTINGS:
            if params.get(name) is not None:
                setattr(self, name, params[name])

    def get_start_state(self) -> Context:
        return self._scorer.start if self.score_boundary else self._scorer.empty

    def score_partial_token(self, partial_token: str) -> float:
        if not self._known and not self._scorer.by_word:
            # Unless its spelling so far is paid for, a word gains by never ending.
            log10_prob = self._scorer.score(self._scorer.empty, partial_token).log10_prob
            return self._weighted(log10_prob)
        at = bisect.bisect_left(self._sorted, partial_token)
        if at < len(self._sorted) and self._sorted[at].startswith(partial_token):
            return 0.0
        return self.unk_score_offset * max(1, len(partial_token) / _USUAL_WORD_LENGTH)

    def score(
        self, prev_state: Context, word: str, is_last_word: bool = False
    ) -> tuple[float, Context]:
        """After a trailing space the last word is empty, and only the sentence's end is scored."""
        log10_prob, state = 0.0, prev_state
        if word:
            log10_prob, state, _, unknown = self._scorer.score(prev_state, word)
            if unknown or (self._known and word not in self._known):
                log10_prob += self.unk_score_offset
        if is_last_word and self.score_boundary:
            log10_prob += self._scorer.score(state, END).log10_prob
        return self._weighted(log10_prob) + self.beta * bool(word), state

    def save_to_dir(self, filepath: FilePath, unigram_encoding: str | None = None) -> None:
        """The stock class can open the folder too, if the model is of words and KenLM can read it.

        A KenLM binary is copied, and n-grams of order 2 to 6 are saved as ARPA.
        """
        folder, settings = Path(filepath), {name: getattr(self, name) for name in _SETTINGS}
        saved = self._save_model(folder)
        for earlier in {folder / _MODEL_FILE, folder / _ARPA_FILE} - {saved}:
            earlier.unlink(missing_ok=True)
        text = "".join(f"{word}\n" for word in self._sorted)
        words = [text.encode(unigram_encoding or "utf-8", "surrogatepass")]
        files.replace(
            {folder / _SETTINGS_FILE: [json.dumps(settings).encode()], folder / _WORDS_FILE: words}
        )

    @classmethod
    def load_from_dir(
        cls, filepath: FilePath, unigram_encoding: str | None = None
    ) -> LanguageModel:
        """Also a folder that the stock class saved."""
        folder = Path(filepath)
        try:
            settings = json.loads((folder / _SETTINGS_FILE).read_bytes())
            settings = {name: settings[name] for name in _SETTINGS}
            batches = read_file(folder / _WORDS_FILE, encoding=unigram_encoding)
            words = [word for batch in batches for word in batch]
            (model,) = (p for p in folder.glob("[!.]*") if p.suffix in _MODEL_SUFFIXES)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ModelFileError(
                f"{folder} is not a saved language model ({error}); give a folder with "
                f"{_SETTINGS_FILE}, {_WORDS_FILE} and one model."
            ) from error
        return cls(model, words or None, **settings)

    def _save_model(self, folder: Path) -> Path:
        model, path = self._scorer.model, folder / _MODEL_FILE
        if isinstance(model, NgramModel) and self._scorer.by_word and model.order in _KENLM_ORDERS:
            files.replace({(path := folder / _ARPA_FILE): arpa_writer.to_parts(model)})
        elif isinstance(model, KenlmModel) and self._scorer.by_word:
            files.replace({path: [model._binary.data]})
        else:
            model.save(path)
        return path

    def _weighted(self, log10_prob: float) -> float:
        """With no weight, even an impossible word costs nothing."""
        return self.alpha * LN_10 * log10_prob if self.alpha else 0.0


class BeamSearchDecoderCTC(StockDecoder):
    """The stock decoder, with a faster `decode`.

    `decode` skips the frames that can change no text. With a model whose context has no limit, few
    beams would ever merge, so it also merges those that share their last seven words.
    `decode_beams` does neither.

    The class has the stock class's name, which is how `transformers` tells a decoder.
    """

    @classmethod
    def load_from_dir(
        cls, filepath: FilePath, unigram_encoding: str | None = None
    ) -> BeamSearchDecoderCTC:
        names = cls.parse_directory_contents(os.fspath(filepath))
        alphabet = Alphabet.loads(Path(names["alphabet"]).read_text("utf-8"))
        if (saved := names["language_model"]) is None:
            return cls(alphabet)
        adapter = LanguageModel.load_from_dir(saved, unigram_encoding)
        warn_if_unfit(adapter._scorer.model, alphabet.labels)
        return cls(alphabet, adapter)

    def decode(
        self,
        logits: NDArray[Any],
        beam_width: int = constants.DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = constants.DEFAULT_PRUNE_LOGP,
        token_min_logp: float = constants.DEFAULT_MIN_TOKEN_LOGP,
        *others: Any,
        **options: Any,
    ) -> str:
        if logits.ndim == 2 and len(logits):  # the stock decoder reports any other shape
            logits = _without_redundant_frames(logits, token_min_logp, self._alphabet.labels)
        adapter, settings = self._language_model, (beam_width, beam_prune_logp, token_min_logp)
        if isinstance(adapter, LanguageModel) and adapter._order == UNBOUNDED_ORDER:
            adapter = copy.copy(adapter)  # other threads may be using this one
            adapter._order = _MERGING_WORDS + 1
        stock = StockDecoder(self._alphabet, adapter)
        try:
            return str(stock.decode(logits, *settings, *others, **options))
        finally:
            stock.cleanup()


def _without_redundant_frames(
    logits: NDArray[Any], lowest: float, labels: list[str]
) -> NDArray[Any]:
    """Log probabilities, less the frames that would add the same to every beam and change no text.

    Such a frame allows only one label. Either that repeats the frame before, or it is a blank that
    does not stand between two equal labels.
    """
    if math.isclose(logits.sum(axis=1).mean(), 1):  # as the stock decoder tells probabilities
        logits = np.log(logits.clip(constants.MIN_TOKEN_CLIP_P, 1))
    logits = logits - logits.max(axis=1, keepdims=True)
    logs = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    allowed = (np.maximum(logs, math.log(constants.MIN_TOKEN_CLIP_P)) >= lowest) | (logits == 0)
    is_sure = allowed.sum(axis=1) == 1
    repeats = np.append(False, is_sure[1:] & (allowed[1:] == allowed[:-1]).all(axis=1))
    logs, allowed, is_sure = logs[~repeats], allowed[~repeats], is_sure[~repeats]
    if logs.shape[1] == len(labels):
        is_redundant = is_sure & allowed[:, labels.index("")]
        # After an unsure frame, the blank is where beams with the same text merge.
        is_redundant[1:-1] &= is_sure[:-2] & ~(allowed[:-2] & allowed[2:]).any(axis=1)
        is_redundant[[0, -1]] = False
        logs = logs[~is_redundant]
    return np.asarray(logs)


def build_ctcdecoder(
    labels: Sequence[str],
    kenlm_model_path: AnyModel | None = None,
    unigrams: Collection[str] | None = None,
    alpha: float = 0.5,
    beta: float = 1.5,
    unk_score_offset: float = -10.0,
    lm_score_boundary: bool = True,
) -> Any:
    """As pyctcdecode's function, with its names. The model may be of any kind, or its file.

    With the same n-grams the results are pyctcdecode's, except for a beam that ends in a space,
    where the stock class scores an empty last word as unknown. `LanguageModel` explains the
    arguments. Open another program's model of subword pieces or of characters first, with
    `lutlm.load(path, tokenizer=...)` or `lutlm.load(path, unit="char")`.
    """
    alphabet, adapter = Alphabet.build_alphabet(list(labels)), None
    if kenlm_model_path is not None:
        settings = alpha, beta, unk_score_offset, lm_score_boundary
        adapter = LanguageModel(kenlm_model_path, unigrams, *settings)
        warn_if_unfit(adapter._scorer.model, alphabet.labels)
    return BeamSearchDecoderCTC(alphabet, adapter)


def load_ctcdecoder(folder: FilePath) -> Any:
    """The decoder that `decoder.save_to_dir(folder)` wrote."""
    return BeamSearchDecoderCTC.load_from_dir(folder)
