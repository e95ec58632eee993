"""`lutlm cost`."""

from __future__ import annotations

import dataclasses
import sys
from decimal import Decimal
from typing import Annotated

from typer import Option

import lutlm
from lutlm.cli.arguments import AsJson, Config, Preset
from lutlm.cli.printing import print_facts
from lutlm.training.config.fitting import TUNED_TOKENS, TUNED_VOCABULARY
from lutlm.training.config.resolve import Request, choose
from lutlm.training.config.settings import read_config

_MOST_TO_SPELL_OUT = 10**100


def cost(
    preset: Preset = "default",
    config: Config = None,
    vocabulary_size: Annotated[int, Option(help="With </s> and <unk>.")] = TUNED_VOCABULARY,
    tokens: Annotated[int, Option(help="The size of the corpus.")] = TUNED_TOKENS,
    as_json: AsJson = False,
) -> None:
    """Count what a model will cost, without training it."""
    settings = read_config(config)
    counts = lutlm.plan(preset, settings, vocabulary_size=vocabulary_size, tokens=tokens)
    if notice := choose(Request(preset, settings)).notice:
        print(notice, file=sys.stderr)
    facts = {
        name: count if count < _MOST_TO_SPELL_OUT else f"{Decimal(count):.3e}"
        for name, count in dataclasses.asdict(counts).items()
    }
    print_facts(facts, as_json)
