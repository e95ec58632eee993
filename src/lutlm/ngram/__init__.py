"""Back-off n-gram models: estimating them, and turning them into automata."""

from lutlm.ngram.estimation.estimator import estimate
from lutlm.ngram.language_model import NgramModel

__all__ = ["NgramModel", "estimate"]
