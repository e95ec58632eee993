"""Rescoring a lattice must equal rescoring each of its paths. `make example-kaldi` runs this."""

import math
import random
import subprocess
from collections import defaultdict

import pytest

import lutlm
from tests.paths import ROOT

PROGRAM = ROOT / "build/example-kaldi/lattice-lmrescore-lutlm"
UNPRUNED = "--lattice-compose-beam=10000", "--max-arcs=1000000"


def random_lattice(chance, words, states=8):
    """In Kaldi's text form, with epsilons, early ends, and states that are out of order."""
    names, lines = [0, *chance.sample(range(1, states), states - 1)], []
    for source in range(states - 1):
        for _ in range(3):
            target = names[min(states - 1, source + chance.choice([1, 1, 2]))]
            costs = f"{chance.uniform(0, 3):.3f},{chance.uniform(0, 30):.3f},{len(lines) + 1}"
            lines.append(f"{names[source]} {target} {chance.randrange(words + 1)} {costs}")
    return "\n".join(["clip", *lines, f"{names[3]} 0.5,1,", f"{names[-1]} 0,0,", "", ""])


def paths_of(text):
    """For each path's alignment, which tells it from the others: its words and its two costs."""
    arcs, paths = defaultdict(list), {}
    for source, *rest in map(str.split, text.strip().splitlines()[1:]):
        graph, sound, alignment = (rest.pop() if rest and "," in rest[-1] else "0,0,").split(",")
        arcs[source].append((rest, float(graph), float(sound), alignment))

    def walk(state, words, graph, sound, alignment):
        for rest, own_graph, own_sound, own in arcs[state]:
            totals = graph + own_graph, sound + own_sound, f"{alignment}_{own}".strip("_")
            if rest:
                walk(rest[0], words + [int(rest[1])] * (rest[1] != "0"), *totals)
            else:
                paths[totals[2]] = words, *totals[:2]

    walk("0", [], 0, 0, "")
    return paths


@pytest.mark.parametrize("name", ["v2-tree", "v2-text", "v1-gated", "v1-ngram", "v1-mixture"])
@pytest.mark.parametrize("options", [UNPRUNED, ()], ids=["whole", "pruned"])
def test_each_path_gains_the_cost_of_its_own_words(tmp_path, name, options):
    path, chance = ROOT / f"tests/fixtures/{name}.lutlm", random.Random(name)
    model = lutlm.load(path)
    known = [word for word in model.vocabulary if word.isalpha()][:10]
    words = ["<eps>", *known, known[0].upper(), "stranger"]
    (tmp_path / "words.txt").write_text("".join(f"{w} {n}\n" for n, w in enumerate(words)))
    lattice = random_lattice(chance, len(words) - 1)
    command = [
        PROGRAM,
        "--lm-scale=0.5",
        *options,
        path,
        tmp_path / "words.txt",
        "ark:-",
        "ark,t:-",
    ]
    rescored = paths_of(subprocess.check_output(command, input=lattice, text=True))

    expected = {}
    for alignment, (ids, graph, sound) in paths_of(lattice).items():
        cost = -math.log(10) * model.score(" ".join(words[number] for number in ids))
        expected[alignment] = ids, graph + 0.5 * cost, sound
    best = min(expected, key=lambda each: expected[each][1] + 0.1 * expected[each][2])
    assert len(expected) > 100
    assert rescored.keys() == expected.keys() if options else best in rescored
    for alignment, (ids, *costs) in rescored.items():
        assert ids == expected[alignment][0]
        assert costs == pytest.approx(expected[alignment][1:], abs=1e-3)  # Kaldi prints 7 digits
