"""Whole jobs: rescoring, judging documents, approximating by n-grams, and counting them on disk."""

from lutlm.tasks.approximation import to_ngram
from lutlm.tasks.counting import write_ngram
from lutlm.tasks.documents import document_perplexities
from lutlm.tasks.speech.rescoring import Rescoring, Weights, rescore

__all__ = ["Rescoring", "Weights", "document_perplexities", "rescore", "to_ngram", "write_ngram"]
