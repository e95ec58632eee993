"""Opening a model of any kind, told by the file's content."""

from __future__ import annotations

import os
from pathlib import Path

from lutlm import container
from lutlm.assembly.language_model import AssemblyModel
from lutlm.errors import ModelFileError
from lutlm.model import LanguageModel

CHECKPOINT_KIND = "checkpoint"
_KINDS: dict[str, type[LanguageModel]] = {AssemblyModel.kind: AssemblyModel}


def load(path: str | os.PathLike[str]) -> LanguageModel:
    """Open a model file. Nothing in it is run, and all of it is checked."""
    contents = container.read(Path(path))
    if contents.kind == CHECKPOINT_KIND:
        raise ModelFileError(
            f"{path} is a checkpoint, not a model; finish it by running the same `lutlm train` "
            "command with --resume."
        )
    if contents.kind not in _KINDS:
        raise ModelFileError(
            f"{path} holds an unknown kind of model, {contents.kind!r}; upgrade lutlm."
        )
    with container.reporting_invalid(str(path)):
        return _KINDS[contents.kind]._from_contents(contents)
