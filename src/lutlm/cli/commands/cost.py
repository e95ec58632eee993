"""`lutlm cost`."""

from __future__ import annotations

import sys
from typing import Annotated

from typer import Option

import lutlm
from lutlm.assembly.costs import cost_facts
from lutlm.cli.arguments import AsJson
from lutlm.cli.commands.train import Config, Preset
from lutlm.cli.printing import print_facts
from lutlm.training.config.fitting import TUNED_TOKENS, TUNED_VOCABULARY
from lutlm.training.config.resolve import Request, choose
from lutlm.training.config.settings import read_config


def cost(
    preset: Preset = "default",
    config: Config = None,
    vocabulary_size: Annotated[
        int, Option(help="The size of the vocabulary, </s> and <unk> included.")
    ] = TUNED_VOCABULARY,
    tokens: Annotated[
        int, Option(help="The number of tokens in the corpus, which a preset fits itself to.")
    ] = TUNED_TOKENS,
    as_json: AsJson = False,
) -> None:
    """Count what a model will cost, without training it.

    The counts are those that `lutlm info` gives for a trained model: its size, and its work for
    each token.
    """
    settings = read_config(config)
    counts = lutlm.plan(preset, settings, vocabulary_size=vocabulary_size, tokens=tokens)
    if notice := choose(Request(preset, settings)).notice:
        print(notice, file=sys.stderr)
    print_facts(cost_facts(counts), as_json)
