import numpy as np
import pytest

from lutlm import assembly, automata
from lutlm.assembly import Assembly, Machine, Transducer
from tests.builders.assemblies import random_lines, random_model


def test_the_bound_is_the_length_itself_if_stopping_never_gets_likelier():
    still = Machine("still", Transducer(lambda *_: (0, 0), ["a", "b", "</s>"]))
    built = Assembly(["a", "b", "</s>"], [still])
    model = assembly.with_decoder(built, {"still": [np.log([0.5, 0.3, 0.2])]})
    proven = automata.check(model, budget=1)
    assert proven.tight and proven.expected_length_at_most == pytest.approx(4, rel=1e-3)


def test_the_bound_takes_each_symbols_worst_gap():
    last = Machine("last", Transducer(lambda _, symbol: (0, symbol == "a"), ["a", "b", "</s>"]))
    logits = {"last": np.log([[6, 1, 1], [2, 6, 2]])}
    model = assembly.with_decoder(Assembly(["a", "b", "</s>"], [last]), logits)
    assert automata.check(model).expected_length_at_most == pytest.approx(6 + 3, rel=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_no_state_is_less_likely_to_stop_than_the_bound_allows(seed):
    model = random_model(seed, tokens=12, logit_scale=0.02)
    least = 1 / (1 + automata.check(model).expected_length_at_most)
    states = map(model.state_after, random_lines(model.vocabulary, seed, count=200))
    seen = min(10 ** model.step(state, "</s>")[0] for state in states)
    assert seen / 1000 < least <= seen
