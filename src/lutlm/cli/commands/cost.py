"""`lutlm cost`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from lutlm.assembly.costs import cost_facts
from lutlm.cli.arguments import AsJson
from lutlm.cli.commands.train import Config, Preset
from lutlm.cli.printing import print_facts
from lutlm.training.config.fitting import TUNED_TOKENS, TUNED_VOCABULARY
from lutlm.training.plan import plan_with_notice


def cost(
    preset: Preset = "default",
    config: Config = None,
    vocabulary_size: Annotated[
        int, Option(help="The size of the vocabulary, </s> and <unk> included.")
    ] = TUNED_VOCABULARY,
    tokens: Annotated[
        int, Option(help="The number of tokens in the corpus, which a preset fits itself to.")
    ] = TUNED_TOKENS,
    teacher: Annotated[
        Path | None, Option(metavar="MODEL", help="Count a student of this model.")
    ] = None,
    start_from: Annotated[
        Path | None, Option(metavar="MODEL", help="Count a model that is adapted from this one.")
    ] = None,
    size: Annotated[
        float | None, Option(metavar="MB", help="Estimate the model that fits in this size.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Count what a model will cost, without training it.

    The counts are those that `lutlm info` gives for a trained model: its size, and its work for
    each token. For fast and default they are upper bounds, since those depend on the text itself.
    decoder_multiply_adds is for a whole distribution; one token's score needs far fewer.
    """
    counts, notice = plan_with_notice(
        preset, config, vocabulary_size, tokens, teacher, start_from, size
    )
    if notice:
        print(notice, file=sys.stderr)
    print_facts(cost_facts(counts), as_json)
