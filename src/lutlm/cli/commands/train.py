"""`lutlm train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

import lutlm
from lutlm.cli.arguments import (
    Corpus,
    Encoding,
    Field,
    Fold,
    KeepEmptyLines,
    TokenizerName,
    TokenUnit,
    VocabularySize,
)
from lutlm.cli.overlap import checkpoint_of
from lutlm.errors import require_threads
from lutlm.formats.writing import check_model_output
from lutlm.text.sources import corpus_at
from lutlm.training.config.settings import PRESETS
from lutlm.training.group import Group

Preset = Annotated[
    str,
    Option(metavar="NAME", help=f"One of {', '.join(PRESETS)}."),
]
Config = Annotated[
    str | None, Option(metavar="F.toml", help="Keys that take the place of the preset's.")
]


def train(
    corpus: Corpus,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    valid: Annotated[
        str | None, Option(help="Validation text. Without it, some of the corpus is held out.")
    ] = None,
    preset: Preset = "default",
    config: Config = None,
    unit: TokenUnit = "word",
    fold: Fold = None,
    field: Field = None,
    encoding: Encoding = None,
    tokenizer: TokenizerName = None,
    ngram: Annotated[
        int | None, Option(metavar="ORDER", help="Mix the assembly with an n-gram model.")
    ] = None,
    teacher: Annotated[
        Path | None, Option(metavar="MODEL", help="A larger trained assembly to learn from.")
    ] = None,
    start_from: Annotated[
        Path | None, Option(metavar="MODEL", help="A trained assembly to train on from.")
    ] = None,
    new_words: Annotated[
        int, Option(metavar="N", help="With --start-from, take on up to N frequent new words.")
    ] = 0,
    carry_state: Annotated[
        bool, Option("--carry-state", help="Keep the state between a document's sentences.")
    ] = False,
    epochs: Annotated[
        int | None, Option(help="Passes over the corpus, in place of the preset's choice.")
    ] = None,
    minutes: Annotated[
        float | None, Option(help="A time limit, which the schedule is compressed to fit.")
    ] = None,
    size: Annotated[
        float | None, Option(metavar="MB", help="Give the best model whose file fits in this.")
    ] = None,
    threads: Annotated[
        int | None, Option(help="Threads to train on; by default, one for each core.")
    ] = None,
    vocabulary_size: VocabularySize = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    keep_empty_lines: KeepEmptyLines = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint beside the model file.")
    ] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Train a model on text and compile it.

    \b
    The presets; all but the first two need PyTorch:
      fast          builds and scores soonest, in the smaller file
      default       predicts better, and suits most uses
      feedback-128  a small file, for far longer training
      feedback-256  predicts a little better than default, for far longer training
      best          the lowest perplexity, at any cost in time
      slides-4      Shopov and Mihov's four layers, for study
      slides-10     their ten layers, for study
    """
    check_model_output(output)
    require_threads(1 if threads is None else threads)
    checkpoint = checkpoint_of(output)
    model = lutlm.train(
        [corpus_at(path, field, encoding) for path in corpus],
        None if valid is None else corpus_at(valid, field, encoding),
        preset,
        unit,
        seed,
        config=config,
        tokenizer=tokenizer,
        ngram=ngram,
        teacher=teacher,
        start_from=start_from,
        carry_state=carry_state,
        epochs=epochs,
        minutes=minutes,
        size=size,
        fold=fold,
        new_words=new_words,
        threads=threads,
        vocabulary_size=vocabulary_size,
        keep_empty_lines=keep_empty_lines,
        checkpoint=checkpoint,
        resume=resume,
        progress=not quiet,
    )
    if not Group.from_environment().leads:
        return
    model.save(output)
    checkpoint.unlink(missing_ok=True)
    info = model.info()
    if ngram and (tuning := info["tuning"]):
        print(
            f"validation perplexity {tuning['perplexity']:.2f}; the assembly alone has "
            f"{tuning['alone'][0]:.2f}, and the n-grams {tuning['alone'][1]:.2f}"
        )
    elif "validation_perplexity" in info.get("training", ()):
        print(f"validation perplexity {info['training']['validation_perplexity']:.2f}")
    print(f"wrote {output} ({info['bytes'] / 1e6:.2f} MB)")
