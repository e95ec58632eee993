"""Language models that train like an RNN and run like a lookup table."""

from lutlm.errors import LutlmError, LutlmWarning
from lutlm.formats.load import load
from lutlm.model import LanguageModel
from lutlm.training.api import train

__all__ = ["LanguageModel", "LutlmError", "LutlmWarning", "load", "train"]
__version__ = "0.1.0"
