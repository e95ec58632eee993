from .approximation import to_ngram as to_ngram
from .counting import write_ngram as write_ngram
from .documents import document_perplexities as document_perplexities
from .speech.rescoring import Rescoring as Rescoring
from .speech.rescoring import Weights as Weights
from .speech.rescoring import rescore as rescore
