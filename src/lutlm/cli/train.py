"""`lutlm train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lutlm
from lutlm.cli.arguments import Config, Preset
from lutlm.formats.writing import LUTLM, check_output
from lutlm.text.sources import existing_path
from lutlm.text.tokenizers import UNITS


def train(
    corpus: Annotated[
        list[str],
        Argument(help="Text files or folders, one sentence a line; - is standard input."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    valid: Annotated[
        str | None, Option(help="Validation text. Without it, some of the corpus is held out.")
    ] = None,
    preset: Preset = "default",
    config: Config = None,
    unit: Annotated[str, Option(metavar="|".join(UNITS), help="What a token is.")] = "word",
    epochs: Annotated[
        int | None, Option(help="Passes over the corpus, in place of the preset's choice.")
    ] = None,
    minutes: Annotated[
        float | None, Option(help="A time limit, which the schedule is compressed to fit.")
    ] = None,
    vocabulary_size: Annotated[
        int | None, Option(help="The most tokens to keep; the rest become <unk>.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    keep_empty_lines: Annotated[
        bool, Option("--keep-empty-lines", help="Learn from blank lines, as empty sentences.")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint beside the model file.")
    ] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Train a model on text and compile it."""
    check_output(output, LUTLM)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    model = lutlm.train(
        [existing_path(path) for path in corpus],
        valid,
        preset,
        unit,
        seed,
        config=config,
        epochs=epochs,
        minutes=minutes,
        vocabulary_size=vocabulary_size,
        keep_empty_lines=keep_empty_lines,
        checkpoint=checkpoint,
        resume=resume,
        progress=not quiet,
    )
    model.save(output)
    checkpoint.unlink(missing_ok=True)
    info = model.info()
    if "validation_perplexity" in info["training"]:
        print(f"validation perplexity {info['training']['validation_perplexity']:.2f}")
    print(f"wrote {output} ({info['bytes'] / 1e6:.2f} MB)")
