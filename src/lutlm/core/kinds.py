"""The class for each kind of model that a `.lutlm` file can hold."""

from __future__ import annotations

import pkgutil

from lutlm.core import container
from lutlm.core.model import LanguageModel
from lutlm.errors import UnknownKindError

# By name, so that opening a model imports only what its own kind needs.
KINDS = {
    "assembly": "lutlm.assembly.language_model:AssemblyModel",
    "automaton": "lutlm.automata.probabilistic:Automaton",
    "backoff-automaton": "lutlm.automata.backoff:BackoffAutomaton",
    "baseline": "lutlm.rnn.baseline:Baseline",
    "kenlm": "lutlm.ngram.kenlm_model:KenlmModel",
    "mixture": "lutlm.mixture.language_model:Mixture",
    "network": "lutlm.rnn.network:ElmanNetwork",
    "ngram": "lutlm.ngram.language_model:NgramModel",
    "personal": "lutlm.mixture.personal:PersonalModel",
    "quantised-network": "lutlm.rnn.quantised:QuantisedNetwork",
    "smooth-network": "lutlm.rnn.network:ElmanNetwork",
    "threshold-network": "lutlm.rnn.threshold:ThresholdNetwork",
}


def model_from(contents: container.Contents) -> LanguageModel:
    if contents.kind not in KINDS:
        raise UnknownKindError(f"holds an unknown kind of model, {contents.kind!r}; upgrade lutlm.")
    kind: type[LanguageModel] = pkgutil.resolve_name(KINDS[contents.kind])
    return kind._from_contents(contents)
