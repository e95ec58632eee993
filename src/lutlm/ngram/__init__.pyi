from .estimation.estimator import estimate as estimate
from .language_model import NgramModel as NgramModel
