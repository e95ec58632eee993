"""The commands that ask a model something. They work on any `LanguageModel`."""

from __future__ import annotations

import json
from typing import Annotated

import numpy as np
from typer import Argument, Option

import lutlm
from lutlm.cli.arguments import (
    AsJson,
    Encoding,
    Field,
    KeepEmptyLines,
    Model,
    ModelFold,
    ModelTokenizer,
    ModelUnit,
    Text,
    Threads,
)
from lutlm.cli.printing import print_facts
from lutlm.core.hooks import DEFAULT_MAX_TOKENS
from lutlm.errors import require_at_least
from lutlm.text.mismatch import warn_if_most_are_unknown
from lutlm.text.reading.paths import STANDARD_INPUT
from lutlm.text.sources import corpus_at
from lutlm.text.tokenizing.text_unit import TextTokenizer
from lutlm.text.tokenizing.tokenizers import UNKNOWN


def perplexity(
    model: Model,
    file: Text = STANDARD_INPUT,
    threads: Threads = 1,
    keep_empty_lines: KeepEmptyLines = False,
    field: Field = None,
    encoding: Encoding = None,
    unit: ModelUnit = None,
    tokenizer: ModelTokenizer = None,
    fold: ModelFold = None,
    as_json: AsJson = False,
) -> None:
    """Print a text's perplexity and its bits per byte.

    The count of tokens includes each sentence's </s>, and the unknown tokens.
    perplexity_without_unknown leaves the unknown ones out, as KenLM's query does. It is infinite if
    the text has one and the model has no <unk>.

    bits_per_byte pays for spelling out each unknown token, so it compares across vocabularies and
    units. If the model has no speller, a character costs one bit more than its UTF-8, and the
    token's end costs one bit. Each line's end counts as a byte. A model that folds text does not
    pay for what folding removes.
    """
    text = corpus_at(file, field, encoding)
    loaded = lutlm.load(model, unit=unit, tokenizer=tokenizer, fold=fold)
    result = loaded.evaluate(text, threads=threads, keep_empty_lines=keep_empty_lines)
    words = result.tokens - result._sums.lines  # each line has its `</s>`
    warn_if_most_are_unknown(loaded._vocabulary, result.unknown, words)
    names = "perplexity", "tokens", "unknown", "perplexity_without_unknown", "bits_per_byte"
    print_facts({name: getattr(result, name) for name in names}, as_json)


def next_tokens(
    model: Model,
    prefix: Annotated[str, Argument(help="The start of a sentence.")] = "",
    count: Annotated[int, Option("--count", "-n", help="How many tokens to list.")] = 10,
) -> None:
    """Print the likeliest next tokens and their probabilities.

    Blank or unprintable tokens are quoted. With the text unit, tokens are spelt as they would be
    written, and <unk> is left out.
    """
    loaded = lutlm.load(model)
    tokenizer, state = loaded._vocabulary.tokenizer, loaded.state_after(prefix)
    likeliest = loaded.top(state, count)
    if isinstance(tokenizer, TextTokenizer):
        known = [each for each in loaded.top(state, count + 1) if each[0] != UNKNOWN][:count]
        likeliest = [(tokenizer.written_after(prefix, token), p) for token, p in known]
    for token, probability in likeliest:
        visible = token.isprintable() and not token.isspace()
        print(f"{token if visible else json.dumps(token)}\t{probability:.6g}")


def sample(
    model: Model,
    count: Annotated[int, Option("--count", "-n", help="How many sentences to draw.")] = 1,
    seed: Annotated[int | None, Option(help="The same seed gives the same sentences.")] = None,
    prefix: Annotated[str, Option(help="The start of every sentence.")] = "",
    temperature: Annotated[
        float, Option(help="Below 1, likely tokens are favoured; above 1, unlikely ones.")
    ] = 1.0,
    max_tokens: Annotated[
        int, Option(help="Cut a sentence off after this many tokens.")
    ] = DEFAULT_MAX_TOKENS,
) -> None:
    """Print random sentences."""
    require_at_least("The number of sentences", count, 0)
    require_at_least("The seed", seed or 0, 0)
    loaded, random = lutlm.load(model), np.random.default_rng(seed)
    for _ in range(count):
        print(loaded.sample(random, prefix=prefix, temperature=temperature, max_tokens=max_tokens))


def info(model: Model, as_json: AsJson = False) -> None:
    """Describe a model.

    Every model has a kind, a unit, a vocabulary size and a size in bytes. A trained model adds its
    machines, kernel, cost and training; an n-gram model its order and counts; a mixture its weights
    and models; an automaton its states; and a network its units. It also shows whether the model
    has a speller, folds its text or carries its state.
    """
    print_facts(lutlm.load(model).info(), as_json)
