"""The perplexity of documents, by which a corpus is filtered."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from lutlm.core.model import refuse_single_line
from lutlm.errors import OptionError
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.support.arrays import Floats
from lutlm.tasks.scorer import Scorer
from lutlm.text.sources import as_text


def document_perplexities(
    model: ModelSource, documents: Iterable[str], *, case: str | None = None, threads: int = 1
) -> Floats:
    """Each document's perplexity, over its lines that are not blank.

    `case` is "lower" or "upper", to change the text to that before it is scored. A Turkish model
    gets the dotted and dotless i that it knows.

    Each line is a sentence. But an n-gram model with the fold "ccnet" takes a whole document as one
    sentence, as datatrove does.

    If the model has a speller, the perplexity also pays for spelling each unknown word, and:

    - An unknown word counts as one token for every four characters, up to four tokens. Otherwise
      long names would look like junk.
    - A written `<unk>` is spelt out too, unless the training text had those.
    - With the word unit, a no-break space that training never saw counts as a space.
    - With subwords or characters, a document counts as at most 1.5 times the tokens that so many
      bytes had in training. Otherwise a foreign script, which is cut into cheap single letters,
      would look clean.

    A mixture uses the first speller among its models. A model that an earlier lutlm trained may
    have none; `lutlm train --start-from` gives it one.
    """
    model = as_loaded(model)
    refuse_single_line(documents)
    scorer = Scorer(model, case, threads)
    result = scorer.measure([scorer.sentences_in(as_text(each)) for each in documents]).perplexity
    scorer.finish()
    return result


@dataclass(frozen=True)
class Bounds:
    """What a document must keep within."""

    min_perplexity: float | None = None
    max_perplexity: float | None = None
    max_unknown: float | None = None
    max_repeated: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.lowest <= self.highest:
            raise OptionError(
                f"No perplexity lies from {self.lowest} to {self.highest}; give a minimum that is "
                "0 or more and not above the maximum."
            )
        for share in self.max_unknown, self.max_repeated:
            if share is not None and not 0 <= share <= 1:
                raise OptionError(f"The bound on a share is {share}; give one from 0 to 1.")

    @property
    def lowest(self) -> float:
        return self.min_perplexity or 0

    @property
    def highest(self) -> float:
        return math.inf if self.max_perplexity is None else self.max_perplexity

    @property
    def needs_shares(self) -> bool:
        return (self.max_unknown, self.max_repeated) != (None, None)

    def fault_in(self, perplexity: float) -> str | None:
        if perplexity < self.lowest:
            return "low_perplexity"
        return None if perplexity <= self.highest else "high_perplexity"

    def fault_in_shares(self, unknown: float, repeated: float) -> str | None:
        if self.max_unknown is not None and unknown > self.max_unknown:
            return "unknown_tokens"
        is_over = self.max_repeated is not None and repeated > self.max_repeated
        return "repeated_tokens" if is_over else None
