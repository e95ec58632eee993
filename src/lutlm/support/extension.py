"""The native extension. Scoring does without it, slowly; some algorithms cannot.

Without it nothing checks an assembly's stages, so such a file is checked only by its checksum.
"""

from __future__ import annotations

import warnings

from lutlm.errors import LutlmWarning, MissingDependencyError

__all__ = ["MISSING", "core", "require", "warn_if_missing"]

MISSING: str | None = None  # why the import failed
try:
    import lutlm._native as core
except ImportError as error:
    MISSING = str(error)

_REMEDY = "Install lutlm again with pip and a C++17 compiler."


def warn_if_missing() -> None:
    if MISSING:
        warnings.warn(
            "lutlm's native extension is missing, so the far slower NumPy stepper is scoring. "
            f"{_REMEDY} ({MISSING})",
            LutlmWarning,
            stacklevel=3,
        )


def require(work: str) -> None:
    if MISSING:
        raise MissingDependencyError(
            f"{work} needs lutlm's native extension, which is missing. {_REMEDY} ({MISSING})"
        )
