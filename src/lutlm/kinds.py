"""The class of each kind of model that a `.lutlm` file can hold, but for mixtures of them."""

from __future__ import annotations

from lutlm.assembly.language_model import AssemblyModel
from lutlm.automata.backoff import BackoffAutomaton
from lutlm.automata.probabilistic import Automaton
from lutlm.model import LanguageModel
from lutlm.ngram.kenlm_model import KenlmModel
from lutlm.ngram.language_model import NgramModel


def class_of(kind: str) -> type[LanguageModel] | None:
    for known in AssemblyModel, NgramModel, KenlmModel, Automaton, BackoffAutomaton:
        if known.kind == kind:
            return known
    from lutlm.rnn import quantised  # SciPy, which no other kind needs

    is_quantised = kind == quantised.QuantisedNetwork.kind
    return quantised.QuantisedNetwork if is_quantised else quantised.NETWORK_KINDS.get(kind)
