"""`lutlm.ngram.estimate`."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from lutlm.core.tokenizer_sources import TokenizerSource, choose_tokenizer
from lutlm.errors import OptionError, require_at_least
from lutlm.ngram.estimation.count_table import sentences_behind
from lutlm.ngram.estimation.kneser_ney import kneser_ney
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import require_order
from lutlm.support import extension
from lutlm.text import sources
from lutlm.text.ids import in_own_vocabulary
from lutlm.text.tokenizing.folding import FoldSteps
from lutlm.text.tokenizing.subwords import SubwordPlan
from lutlm.text.tokenizing.tokenizers import Tokenizer, WordTokenizer
from lutlm.text.tokens import tokenize

DEFAULT_ORDER = 5


def estimate(
    corpus: sources.TextSource,
    order: int = DEFAULT_ORDER,
    unit: str = "word",
    *,
    prune: Sequence[int] = (),
    tokenizer: TokenizerSource | None = None,
    vocabulary_size: int | None = None,
    keep_empty_lines: bool = False,
    fold: FoldSteps = None,
) -> NgramModel:
    """Estimate an n-gram model by interpolated modified Kneser-Ney.

    It counts in memory. `lutlm.tasks.write_ngram` counts on disk.

    Args:
        corpus: A file or folder, a list of them, or any iterable of lines. A line is a sentence.
        order: The length of the longest n-grams.
        unit: "word", "text", "char" or "subword".
        prune: For each order, the count at or below which n-grams are dropped. The last repeats.
        tokenizer: In place of `unit`: a Hugging Face tokenizer, SentencePiece file or lutlm model.
        vocabulary_size: The most tokens to keep; the rest become `<unk>`. By default, all.
        keep_empty_lines: Learn from blank lines, as empty sentences.
        fold: Steps that the model applies to all text before it cuts it, such as "nfc,lower".
    """
    order = operator.index(order)
    thresholds = thresholds_for(order, prune)
    chosen = choose_tokenizer(unit, tokenizer, fold)
    text = text_to_count(corpus, order, chosen, vocabulary_size, keep_empty_lines)
    encoded = in_own_vocabulary(tokenize(text, chosen, vocabulary_size), vocabulary_size)
    return NgramModel(*kneser_ney(encoded.ids, encoded.vocabulary, order, thresholds))


def text_to_count(
    corpus: sources.TextSource,
    order: int,
    tokenizer: Tokenizer | SubwordPlan,
    vocabulary_size: int | None,
    keep_empty_lines: bool,
) -> sources.Text:
    """The corpus, or sentences with the same counts if it is a table of those."""
    if vocabulary_size is not None:
        require_at_least("The vocabulary size", vocabulary_size, 3)
    extension.require("An n-gram model")
    corpus = sources.resolve(corpus)
    if tokenizer == WordTokenizer() and (lines := sentences_behind(corpus, order)):
        return sources.Text(lines, sources.describe(corpus))
    return sources.read_text(corpus, keep_empty_lines)


def thresholds_for(order: int, prune: Sequence[int]) -> list[int]:
    """One for each order."""
    require_order(order)
    given = list(map(operator.index, prune)) or [0]
    if len(given) > order or given != sorted(given) or given[0] < 0:
        raise OptionError(
            f"The pruning thresholds are {' '.join(map(str, given))}; give up to {order} counts "
            "that never fall, one for each order, such as 0 0 1."
        )
    return given + given[-1:] * (order - len(given))
