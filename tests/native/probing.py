"""Holds what `probe.c` prints, on any platform, to the definitions in Python and NumPy."""

import dataclasses
import functools
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import lutlm
from lutlm.assembly.compiled.program import TreeProgram
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core import container
from lutlm.core.runtime import KERNEL_VARIABLE, NUMPY_KERNEL
from lutlm.text.sources import as_text
from lutlm.text.speller import plain_speller
from tests.builders.assemblies import random_lines, random_model
from tests.builders.ngrams import estimate, zipf_lines
from tests.builders.raw_text import awkward_lines, raw_lines
from tests.builders.trees import likely_lines, random_tree_model
from tests.formats.kenlm.making import FILES
from tests.paths import FIXTURES

RUNNABLE = "by-hand", "char", "gated", "layers", "mixture", "ngram", "text", "tree", "word"


def models():
    """Released files, random assemblies, and what neither covers."""
    for name in RUNNABLE:
        yield lutlm.load(*FIXTURES.glob(f"v?-{name}.lutlm"))
    for seed in range(8):
        tokens = [3, 17, 70, 300][seed % 4]
        yield from (random_model(seed, tokens), random_tree_model(seed + 1, tokens))
    yield random_tree_model(3, carries_state=True)
    yield estimate(raw_lines(50), 3, "text", fold="nfkc,lower")
    yield estimate(raw_lines(50), 6, "char", fold="ccnet")
    yield lutlm.mix([lutlm.load(FIXTURES / f"v1-{name}.lutlm") for name in ("by-hand", "ngram")])
    inner = lutlm.mix([random_tree_model(0), estimate(zipf_lines(80), 1), random_model(1, 30)])
    yield lutlm.mix([inner, estimate(zipf_lines(99, seed=3), 4)], zipf_lines(40, seed=4))
    yield lutlm.load(FILES / "trie.bin", unit="text", fold="lower")
    yield lutlm.mix([FILES / "rest-probing.bin", estimate(zipf_lines(60), 2)], zipf_lines(2500))


def lines_for(model, seed):
    """As bytes, some of which are not UTF-8."""
    lines = random_lines(model.vocabulary, seed, count=9)
    lines += [line[:900] for line in likely_lines(model.vocabulary, seed, count=2)]
    if model._vocabulary.tokenizer.unit != "word" or not seed % 8:
        lines += [*awkward_lines(seed, 12), "Anna said, «the o"]
    encoded = [line.encode("utf-8", "surrogatepass").replace(b"\0", b"") for line in lines]
    stray = bytes(random.Random(seed).choices(b" a\x80\x81\x92\xa0\xc3\xe2\xed\xf0\xff", k=30))
    return [
        stray,
        *encoded,
        f"? </s> {model.vocabulary[-1]} {model.vocabulary[-1][: seed % 2]}".encode(),
    ]


@dataclasses.dataclass
class Case:
    model_path: Path
    lines_path: Path
    expected: dict
    tolerance: float


def expected_line(model, line):
    vocabulary, state, steps = model._vocabulary, model.start(), []
    tokens = vocabulary.tokenizer.spell_out(as_text(line))
    for token in [*tokens, "</s>"]:
        (log10_prob, state), before = model.step(state, token), state
        steps.append(log10_prob)
    ids = vocabulary.ids_of(tokens).tolist()
    unknown = [
        token for token, number in zip(tokens, ids, strict=True) if number == vocabulary.unknown
    ]
    spelling = (vocabulary.speller or plain_speller()).log10_probs(unknown).sum()
    return {"ids": ids, "steps": steps, "score": [sum(steps)], "spelling": [spelling]}, before


def make_case(model, stem, lines):
    paths = stem.with_suffix(".lutlm"), stem.with_suffix(".lines")
    model.save(paths[0])
    paths[1].write_bytes(b"".join(line + b"\0" for line in lines))
    with mock.patch.dict(os.environ, {KERNEL_VARIABLE: NUMPY_KERNEL}):
        model = lutlm.load(paths[0])
    each, states = zip(*(expected_line(model, line) for line in lines), strict=True)
    if isinstance(model, AssemblyModel):
        for line, state in zip(each, states, strict=True):
            line["state"] = state[container.FINGERPRINT_BYTES :].hex()
    distribution, offered = model.distribution(states[-1]), model.complete(lines[-1], 3)
    expected = {
        "lines": each,
        "batch": [line["score"][0] for line in each],
        "distribution": distribution,
        "top": np.sort(distribution)[:-4:-1],
        "offered": [probability for _, probability in offered],
        "words": "".join(f"{word}\0" for word, _ in offered).encode().hex(),
    }
    is_exact = isinstance(getattr(model, "_program", None), TreeProgram)
    return Case(*paths, expected, 0 if is_exact else 1e-4)


@functools.cache
def folder():
    return tempfile.TemporaryDirectory()


@functools.cache
def usual_cases():
    stems = Path(folder().name)
    return [make_case(m, stems / str(n), lines_for(m, n)) for n, m in enumerate(models())]


def compare(found, expected, tolerance, name):
    for key, value in expected.items():
        if key == "lines":
            for line, own in zip(found[key], value, strict=True):
                compare(line, own, tolerance, name)
        elif key in ("ids", "state", "words"):
            assert found[key] == value, f"{key} of {name}"
        else:
            allowed = tolerance if key in ("steps", "score", "batch") else tolerance or 1e-9
            numbers, message = np.array(found[key], float), f"{key} of {name}"
            np.testing.assert_allclose(numbers, value, 0, allowed, err_msg=message, strict=False)


def check_probe(command, cases=None, **environment):
    cases = cases or usual_cases()
    paths = [path for case in cases for path in (case.model_path, case.lines_path)]
    output = subprocess.check_output([*command, *paths], env=os.environ | environment)
    for case, answer in zip(cases, output.splitlines(), strict=True):
        compare(json.loads(answer), case.expected, case.tolerance, case.model_path.name)
