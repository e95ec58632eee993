"""Shopov & Mihov's count of transitions, against their formulas and beside what is stored."""

import json

import numpy as np
import pytest

import lutlm
from lutlm import assembly
from lutlm.assembly import INPUT, Assembly, Cost, Delayed, Machine, Sum, Transducer
from lutlm.cli.commands.cost import cost as cost_command

SMALL = {"layers": 2, "machines": 8, "codes": 4, "inputs": 2}
DIRECT = SMALL | {"direct": True, "gate": False}


def plan(config):
    return lutlm.plan(config=config, vocabulary_size=66)


def test_the_two_counts_differ_by_what_is_stored():
    over_tokens, rows, over_values, second, shortcut = 2112, 528, 480, 512, 4356
    whole, bare = plan(DIRECT), plan(DIRECT | {"shortcut": False})
    first = plan({"machines": 8, "codes": 4, "direct": True, "gate": False, "shortcut": False})
    assert (first.slides_transitions, first.transitions) == (over_tokens, rows + over_values)
    assert (bare.slides_transitions, bare.transitions) == (2624, first.transitions + second)
    assert (whole.slides_transitions, whole.transitions) == (2624, bare.transitions + shortcut)
    assert 2624 - over_tokens + rows + over_values + shortcut == whole.transitions == 5876


def test_the_cartesian_family_stores_the_slides_own_tables():
    cost = plan({"family": "cartesian", "layers": 2, "machines": 8, "codes": 4, "shortcut": False})
    assert cost.slides_transitions == cost.transitions == 2624


@pytest.mark.parametrize(
    ("config", "count"),
    [
        ({"family": "monolithic", "codes": 50}, 50 * 66),
        ({"family": "product", "machines": 2, "codes": 5}, 25 * 66),
        ({"family": "cartesian", "machines": 8, "codes": 5}, 8 * 5 * 66),
        (SMALL | {"family": "cartesian", "layers": 3}, 2112 + 2 * 512),
        (SMALL | {"direct": True}, 2624),
        (SMALL | {"feedback": False, "gate": False}, 2624),
        (SMALL | {"feedback": False}, 2112 + 8 * 4**5),
        (SMALL | {"feedback": False, "inputs": 5}, 2112 + 8 * 4**9),
        (SMALL, None),
        ({"family": "float"}, None),
        ({}, None),
    ],
)
def test_each_family_has_its_formula(config, count):
    assert plan(config).slides_transitions == count


def test_the_published_assembly():
    assert lutlm.plan("slides-4").slides_transitions == 1024 * 16 * 10_000 + 3 * 1024 * 16**52


def test_machines_built_by_hand_and_their_model():
    tokens, bits = ("a", "b", "</s>"), (0, 1)
    thirds = Transducer(lambda count, _: ((count + 1) % 3,) * 2, tokens)
    parity = Transducer(lambda odd, bit: (odd ^ bit,) * 2, bits)
    both = Transducer(lambda _, symbol, bit: (0, bit), tokens, bits)

    def counts(last):
        machines = [Machine("x", thirds), Machine("y", thirds)]
        machines += [Machine("z", parity, Sum({"x": 1, "y": 2}, [2])), Machine("end", both, last)]
        built = Assembly(tokens, machines, "end")
        model = assembly.with_decoder(built, {"end": np.zeros((2, 3))})
        in_info = model.info()["cost"].get("slides_transitions")
        return {in_info, *(assembly.cost(each).slides_transitions for each in (built, model))}

    assert counts([INPUT, "z"]) == {3 * 3 + 3 * 3 + 2 * 3 * 3 + 3 * 2}
    assert counts([INPUT, Delayed("z")]) == {None}


def test_costs_add_and_compare_as_what_is_stored():
    counted, other = plan(DIRECT), plan(SMALL)
    assert sum([counted, counted], Cost()).slides_transitions == 2 * 2624
    assert (counted + other).slides_transitions is None
    assert Cost(1, slides_transitions=9) == Cost(1)


def test_an_astronomical_count_prints(tmp_path, capsys):
    (path := tmp_path / "a.toml").write_text("machines = 16384\ndensity = 1")
    # 3 * 16384 * 16^16385, whose logarithm is 19734.1975
    assert "slides_transitions=1.576e+19734" in repr(lutlm.plan("slides-4", path))
    cost_command("slides-4", path, as_json=True)
    assert json.loads(capsys.readouterr().out)["slides_transitions"] == "1.576e+19734"
    cost_command("feedback-128")
    assert "slides" not in capsys.readouterr().out
