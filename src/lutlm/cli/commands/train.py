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
from lutlm.training.config.presets import PRESETS
from lutlm.training.group import Group

_PRESETS = ", ".join(PRESETS)

Preset = Annotated[
    str,
    Option(metavar="NAME", help=f"A ready-made choice of model and settings: {_PRESETS}."),
]
Config = Annotated[
    str | None,
    Option(
        metavar="F.toml",
        help="A TOML file of settings that take the place of the preset's. An unknown or "
        "contradictory key is refused.",
    ),
]


def train(
    corpus: Corpus,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    valid: Annotated[
        str | None,
        Option(
            help="Validation text. Without it, 5% of the corpus is held out, from 100 to 60,000 "
            "tokens. Nothing is held out of a corpus of under 1,000."
        ),
    ] = None,
    preset: Preset = "default",
    config: Config = None,
    unit: TokenUnit = "word",
    fold: Fold = None,
    field: Field = None,
    encoding: Encoding = None,
    tokenizer: TokenizerName = None,
    ngram: Annotated[
        int | None,
        Option(
            metavar="ORDER",
            help="Also count n-grams of this order in the same text, and mix the two models with "
            "weights tuned on the validation text.",
        ),
    ] = None,
    teacher: Annotated[
        Path | None,
        Option(
            metavar="MODEL",
            help="A larger trained model whose predictions the new one learns. The new one takes "
            "the teacher's tokenizer and vocabulary, and needs PyTorch.",
        ),
    ] = None,
    start_from: Annotated[
        Path | None,
        Option(
            metavar="MODEL",
            help="A trained model to adapt to this corpus. Its shape and vocabulary are kept. "
            "Models of the slides presets cannot be adapted; give those as --teacher.",
        ),
    ] = None,
    new_words: Annotated[
        int,
        Option(
            metavar="N",
            help="With --start-from, add the N most frequent new words that occur twice or more.",
        ),
    ] = 0,
    carry_state: Annotated[
        bool,
        Option(
            "--carry-state",
            help="Keep the state from one sentence to the next. A blank line or a file's end "
            "closes a document.",
        ),
    ] = False,
    epochs: Annotated[
        int | None, Option(help="Passes over the corpus, in place of the preset's choice.")
    ] = None,
    minutes: Annotated[
        float | None,
        Option(
            help="A time limit for the whole run. If the epochs would not fit, the schedule "
            "follows the clock, and the run cannot be repeated exactly. It never lengthens a "
            "run."
        ),
    ] = None,
    size: Annotated[
        float | None,
        Option(
            metavar="MB",
            help="Give the best model whose file fits in this many million bytes. It cannot go "
            "with --ngram, --start-from or a preset that needs PyTorch.",
        ),
    ] = None,
    threads: Annotated[
        int | None,
        Option(
            help="Threads to train on; by default, one for each core. fast and default give the "
            "same model on any number."
        ),
    ] = None,
    vocabulary_size: VocabularySize = None,
    seed: Annotated[
        int, Option(help="The same seed gives the same model on the same machine.")
    ] = 0,
    keep_empty_lines: KeepEmptyLines = False,
    resume: Annotated[
        bool,
        Option(
            "--resume",
            help="Go on from MODEL.checkpoint, which is written about every 30 seconds and on "
            "Ctrl-C. The text and options must be the same, except for --minutes, --threads, "
            "--ngram and the learning rate.",
        ),
    ] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Train a model on text, with one sentence on each line.

    \b
    The presets; all but the first two need PyTorch:
      fast          builds and scores soonest, in the smaller file
      default       predicts better, and suits most uses
      feedback-128  a small file, for far longer training
      feedback-256  about as good as default in a smaller file, for far longer training
      best          the lowest perplexity, at any cost in time
      slides-4      Shopov and Mihov's four layers, for study
      slides-10     their ten layers, for study

    The output replaces an earlier model, but no other kind of file unless its name ends in .lutlm.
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
