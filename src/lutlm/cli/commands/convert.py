"""`lutlm convert`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lutlm
from lutlm import formats
from lutlm.automata.kinds import AnyAutomaton, as_model
from lutlm.cli.arguments import Encoding, Field, Model, ModelFold, ModelTokenizer, ModelUnit, Prune
from lutlm.cli.lists import numbers_in
from lutlm.cli.printing import working
from lutlm.cli.saving import write_and_say
from lutlm.errors import OptionError, OutputError
from lutlm.formats.writing import ARPA, FORMATS, LUTLM, check_output, format_of
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.ngram.language_model import NgramModel, exact_ngram
from lutlm.tasks.approximation import DEFAULT_ORDER, perplexities_on_samples, to_ngram
from lutlm.text import sources
from lutlm.text.sources import empty_text_error


def convert(
    source: Model,
    target: Annotated[Path, Argument(help="The file to write: .lutlm, .arpa, .fst.txt or .dot.")],
    format: Annotated[
        str | None,
        Option(
            metavar="|".join(FORMATS),
            help="The format to write, if the target's name does not tell.",
        ),
    ] = None,
    symbols: Annotated[
        Path | None,
        Option(
            help="For OpenFst text, its symbol table. For a KenLM binary that keeps only hashes of "
            "its words, any text that has those words."
        ),
    ] = None,
    unit: ModelUnit = None,
    tokenizer: ModelTokenizer = None,
    fold: ModelFold = None,
    normalise: Annotated[
        bool, Option("--normalise", help="Make an n-gram model's predictions sum to 1.")
    ] = False,
    order: Annotated[
        int | None,
        Option(
            help=f"The order of an approximating ARPA model; {DEFAULT_ORDER} by default. N-grams "
            "keep their own order unless you give a lower one."
        ),
    ] = None,
    tokens: Annotated[
        int | None,
        Option(
            help="How many tokens to draw for an approximation. By default, 20 million from a "
            "trained model, and 500,000 from the slower kinds."
        ),
    ] = None,
    prune: Prune = None,
    seed: Annotated[int, Option(help="The same seed gives the same draws.")] = 0,
    valid: Annotated[
        str | None,
        Option(
            help="Text to measure an approximation's perplexity on. Without it, fresh draws serve."
        ),
    ] = None,
    field: Field = None,
    encoding: Encoding = None,
) -> None:
    """Write a model in another format.

    The target's name gives the format, and text is compressed if the name also ends in .gz. A
    .lutlm file stores any --unit, --tokenizer and --fold with the model.

    Conversion to ARPA is exact for n-grams. Any other model is approximated: sentences are drawn
    from it, n-grams are estimated from those, and the perplexity is printed before and after. The
    n-grams are pruned by 0 0 1 unless you give --prune.
    """
    check_output(target, format)
    format, thresholds = format_of(target, format), numbers_in(prune, int, "--prune")
    text = None if valid is None else _lines_of(valid, field, encoding)
    model: AnyAutomaton = (lutlm.load if format == LUTLM else formats.read)(
        source, symbols=symbols, unit=unit, tokenizer=tokenizer, fold=fold
    )
    # A KenLM trie is written as it is read, however large it is.
    is_whole = isinstance(model, BackoffModel) and (order or model.order) >= model.order
    if normalise or (format == ARPA and not is_whole):
        exact = exact_ngram(model)
        if normalise and exact is None:
            raise OptionError(f"{source} is not an n-gram model; leave out --normalise.")
        if exact is not None:
            model = exact.normalised() if normalise else exact
        if exact is None or (order is not None and order < exact.order):
            if target.resolve() == source.resolve():
                raise OutputError(
                    f"An approximation would take the place of {source}; choose another output."
                )
            with working("Approximating"):
                ngram = to_ngram(as_model(model), order, tokens=tokens, prune=thresholds, seed=seed)
            write_and_say(ngram, target, format)
            return _say_loss(as_model(model), ngram, text, seed)
    if (order, tokens, prune, valid) != (None,) * 4:
        raise OptionError(
            "This conversion is exact, so leave out --order, --tokens, --prune and --valid."
        )
    return write_and_say(model, target, format)


def _lines_of(path: str, field: str | None, encoding: str | None) -> list[str]:
    source = [sources.corpus_at(path, field, encoding)]
    if lines := list(sources.read_lines(source, keep_empty_lines=False)):
        return lines
    raise empty_text_error(sources.describe(source))


def _say_loss(
    model: lutlm.LanguageModel, ngram: NgramModel, text: list[str] | None, seed: int
) -> None:
    if text is None:
        where = "the model's own sentences"
        before, after = perplexities_on_samples(model, ngram, seed)
    else:
        where, before, after = "the validation text", model.perplexity(text), ngram.perplexity(text)
    print(
        f"approximation: perplexity on {where} goes from {before:.2f} to {after:.2f} "
        f"({after / before - 1:+.1%})"
    )
