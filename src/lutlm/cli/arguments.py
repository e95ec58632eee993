"""Arguments that several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lutlm.training.config import PRESETS

Model = Annotated[Path, Argument(help="A model file.")]
AutomatonFile = Annotated[Path, Argument(help="A .lutlm file, OpenFst text or a PAutomaC model.")]
Output = Annotated[
    Path, Option("--output", "-o", help="The file to write: .lutlm, .fst.txt or .dot.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Budget = Annotated[int, Option(help="The most states to visit.")]
Tolerance = Annotated[float, Option(help="The relative difference within which weights are equal.")]
Unit = Annotated[str, Option(metavar="word|char", help="What a symbol is.")]
Preset = Annotated[str, Option(metavar="|".join(PRESETS), help="The configuration to start from.")]
Config = Annotated[
    str | None, Option(metavar="F.toml", help="Keys that take the place of the preset's.")
]
