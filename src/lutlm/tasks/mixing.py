"""`lutlm.mix`."""

from __future__ import annotations

import math
import os
import sys
import warnings
from collections.abc import Iterable, Sequence

from lutlm.automata.probabilistic import ALLOWED_MISS
from lutlm.core.model import LanguageModel
from lutlm.errors import LutlmWarning, OptionError
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.mixture.components import Component, joint_vocabulary
from lutlm.mixture.language_model import Mixture
from lutlm.mixture.tuning import tuned_mixture
from lutlm.ngram.kenlm_model import KenlmModel
from lutlm.ngram.language_model import NgramModel
from lutlm.text import sources
from lutlm.text.ids import held_out_ids

_NOTABLE_MISS = 0.05  # quantising to 8 bits, as is usual, leaves a few per cent


def mix(
    models: Iterable[ModelSource],
    tune: sources.TextSource | None = None,
    *,
    weights: Sequence[float] | None = None,
    keep_empty_lines: bool = False,
) -> LanguageModel:
    """Average several models' predictions, over all their vocabularies together.

    Args:
        models: Two or more models, or their files. They must cut text into tokens alike.
        tune: Held-out text to choose the weights on: files, or any iterable of lines. It also sets
            how much of each model's probability for `<unk>` goes to the tokens that it lacks.
        weights: In place of `tune`; they are scaled to sum to 1. With neither, all are equal.
        keep_empty_lines: Count the tuning text's blank lines, as empty sentences.
    """
    given = [models] if isinstance(models, str | bytes | os.PathLike) else list(models)
    if len(given) < 2:
        raise OptionError(f"A mixture needs two or more models, not {len(given)}; give another.")
    if tune is not None and weights is not None:
        raise OptionError("The weights are both given and to be tuned; choose one way.")
    weights = [1.0] * len(given) if weights is None else list(weights)
    if len(weights) != len(given) or not all(0 < weight < math.inf for weight in weights):
        raise OptionError(f"The weights are {weights}; give a number above 0 for each model.")
    text = None if tune is None else sources.resolve(tune)
    loaded = [_normalised(as_loaded(model), number) for number, model in enumerate(given, 1)]
    vocabulary = joint_vocabulary(loaded)
    if text is None:
        scaled = [max(weight / max(weights), sys.float_info.min) for weight in weights]
        pairs = zip(loaded, scaled, strict=True)
        return Mixture([Component(model, vocabulary, float(s / sum(scaled))) for model, s in pairs])
    documents = any(model._traits.carries_state for model in loaded)
    held_out = sources.read_text(text, keep_empty_lines, documents, "The tuning text")
    return tuned_mixture(loaded, vocabulary, held_out_ids(held_out, vocabulary))


def _normalised(model: LanguageModel, number: int) -> LanguageModel:
    if isinstance(model, KenlmModel):
        if (miss := model._sampled_guarantees().largest_miss) > _NOTABLE_MISS:
            warnings.warn(
                f"Model {number} is not normalised: a sum of its predictions misses 1 by "
                f"{miss:.2g}. It is mixed as it is; `lutlm convert --normalise` corrects a trie or "
                "an ARPA file.",
                LutlmWarning,
                stacklevel=4,
            )
        return model
    if not isinstance(model, NgramModel) or model._guarantees().largest_miss <= ALLOWED_MISS:
        return model
    if not model._guarantees().normalised:  # by more than rounding
        warnings.warn(
            f"Model {number} is not normalised, so its back-offs are worked out anew for the "
            "mixture, as `lutlm convert --normalise` does.",
            LutlmWarning,
            stacklevel=4,
        )
    return model.normalised()
