"""Learning subword pieces with SentencePiece."""

from __future__ import annotations

import io
import random
from collections.abc import Iterable
from dataclasses import dataclass, field

from lutlm.errors import OptionError
from lutlm.text.tokenizing.folding import Folding
from lutlm.text.tokenizing.tokenizers import (
    UNKNOWN,
    SubwordTokenizer,
    import_sentencepiece,
    strip_markers,
)

# SentencePiece holds its input in memory and skips long lines, so it gets a sample of excerpts.
_EXCERPT_CHARACTERS = 1000
_SAMPLE_CHARACTERS = 10_000_000
# With fewer examples of each piece than this, the language model cannot learn them.
_CHARACTERS_PER_PIECE = 1000
_DEFAULT_PIECES = (200, 8000)
_BYTES = 256


@dataclass(frozen=True)
class SubwordPlan:
    """Stands for a tokenizer whose pieces are yet to be learnt."""

    folding: Folding = field(default_factory=Folding)
    byte_fallback: bool = True  # where the vocabulary has room


def learn_subwords(
    lines: Iterable[str], vocabulary_size: int | None, plan: SubwordPlan | None = None
) -> SubwordTokenizer | None:
    """Learn a unigram model from the lines; None if they hold nothing to learn from.

    By default there is a piece for every 1,000 characters of text, from 200 to 8,000, and two more
    for each distinct character. If there is room, each byte has one too, so nothing is unknown.
    """
    plan = plan or SubwordPlan()
    excerpts = _sample_excerpts(lines, plan.folding)
    if not excerpts:
        return None
    for_alphabet, for_bytes = 2 * len(set().union(*excerpts)), _BYTES * plan.byte_fallback
    if vocabulary_size is None:
        fewest, most = _DEFAULT_PIECES
        by_length = sum(map(len, excerpts)) // _CHARACTERS_PER_PIECE
        vocabulary_size = min(max(by_length, fewest), most) + for_alphabet + for_bytes
    has_room = vocabulary_size >= for_alphabet + for_bytes
    model = io.BytesIO()
    try:
        import_sentencepiece().SentencePieceTrainer.train(
            sentence_iterator=iter(excerpts),
            model_writer=model,
            vocab_size=vocabulary_size,
            hard_vocab_limit=False,
            character_coverage=0.9999,
            **({"byte_fallback": True} if plan.byte_fallback and has_room else {}),
            bos_id=-1,
            eos_id=1,
            num_threads=1,  # the pieces depend on the number of threads
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        raise OptionError(
            f"SentencePiece cannot cut this text into {vocabulary_size} pieces, which must "
            "include each of its characters; raise the vocabulary size, or use the char unit."
        ) from error
    return SubwordTokenizer(model.getvalue(), folding=plan.folding)


def _sample_excerpts(lines: Iterable[str], folding: Folding) -> list[str]:
    """An even sample of bounded size: each time it fills, half goes and the rate halves."""
    chance = random.Random(0)
    excerpts: list[str] = []
    rate, characters = 1.0, 0
    for line in lines:
        text = strip_markers(folding(line)).replace(UNKNOWN, " ").strip()
        for start in range(0, len(text), _EXCERPT_CHARACTERS):
            if chance.random() < rate:
                excerpts.append(text[start : start + _EXCERPT_CHARACTERS])
                characters += len(excerpts[-1])
            if characters > _SAMPLE_CHARACTERS:
                excerpts = [excerpt for excerpt in excerpts if chance.random() < 0.5]
                rate, characters = rate / 2, sum(map(len, excerpts))
    return excerpts
