"""The default model's stages: the kernels against the stepper, and that against sums by hand."""

import dataclasses
import itertools
import math
import pickle

import numpy as np
import pytest

import lutlm
from lutlm import assembly, automata
from lutlm.assembly.compiled import tree_stages
from lutlm.assembly.compiled.program import TreeProgram
from lutlm.assembly.compiled.tree_stages import BinaryTree, Blend, ContextMachine
from lutlm.assembly.compiled.tree_stepper import TreeStepper
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core import container, runtime
from lutlm.support import extension
from tests.builders.assemblies import random_vocabulary
from tests.builders.trees import (
    heaviest_sum,
    likely_ids,
    likely_lines,
    probabilities_by_hand,
    random_tree_model,
    random_tree_program,
)

NATIVE_KERNELS = runtime.available_kernels()[:-1]


def ints(*numbers):
    return np.array(numbers, np.int32)


def test_a_model_worked_by_hand(kernel):
    """One machine. After `</s>` it is at 14 with its gate open, and then it falls towards 0."""
    rows = np.zeros((2, 1, 3, 32), np.uint8)
    rows[:, 0, :, 0] = (14, 0, 15), (0, 10, 5)
    weights = np.full((1, 1, 64), 32, np.uint8)
    weights[0, 0, 0] = 34
    tree = BinaryTree(
        "t", "m", ints([~0, ~1]), weights, weights[:0, :, :32], ints(1 << 15), np.int16([-41])
    )
    program = TreeProgram(
        ContextMachine("c", 2, ints(), ints()), Blend("m", "c", 1, ints(0, 1), rows), tree
    )
    # The outputs are 7 * 15 and then (9 - 7) * 5, so the logits are 105 - 41 and 10 - 41 in 64ths.
    wanted = 1 / (1 + math.exp(-1)) * 1 / (1 + math.exp(-31 / 64))
    assert 10 ** AssemblyModel(program, random_vocabulary(2)).score("x") == pytest.approx(
        wanted, 1e-7
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_stepper_means_what_the_format_says(seed):
    program = random_tree_program(seed, tokens=20, machines=[70, 5][seed % 2], loudness=1)
    stepper, history = TreeStepper(program, 0, carries_state=True), [0]
    memory = stepper.start()
    for token in likely_ids(np.random.default_rng(seed), 20, 25).tolist():
        _, memory = stepper.step(memory, token)
        history.append(token)
    # Each of up to 19 logits is rounded, by up to 1/128.
    wanted = probabilities_by_hand(program, history)
    np.testing.assert_allclose(stepper.distribution(memory), wanted, rtol=0.06)
    assert stepper.distribution(memory).sum() == pytest.approx(1, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_every_kernel_and_every_call_gives_the_steppers_bits(seed, monkeypatch):
    def answers(kernel):
        monkeypatch.setenv(runtime.KERNEL_VARIABLE, kernel)
        model = random_tree_model(seed, [2, 3, 70, 300, 600][seed % 5], carries_state=seed % 2 == 1)
        lines = likely_lines(model.vocabulary, seed, count=6)
        tokens, states, scores = lines[0].split()[:40], [model.start()], []
        for token in tokens:
            score, state = model.step(states[-1], token)
            states.append(state), scores.append(score)
        together, following = model.step_batch(states[:-1], tokens)
        assert (together.tolist(), following) == (scores, states[1:])
        batch = model.score_batch(lines).tolist()
        assert batch[1:] == list(map(model.score, lines[1:]))
        exact = states, scores, batch, model.evaluate(lines[1:]), model.sample(seed, max_tokens=9)
        return exact, model.distribution(states[-1])

    wanted, distribution = answers("numpy")
    for kernel in NATIVE_KERNELS:
        exact, own = answers(kernel)
        assert exact == wanted
        np.testing.assert_allclose(own, distribution, rtol=1e-11)


@pytest.mark.parametrize("machines", [128, 192, 256, 320])
@pytest.mark.parametrize("total", [145, 146, -145, -146, 240])
def test_no_short_sum_overflows_at_the_largest_outputs(kernel, machines, total):
    slices = machines // 64
    rows = np.zeros((1, slices, 3, 32), np.uint8)
    rows[:, :, 0] = rows[:, :, 2] = 0xFF  # every output is 8 * 15
    weights = np.full((1, machines), 32)
    shared = np.flatnonzero(np.arange(machines) // 2 % 16 == 5)
    weights[0, shared] += (total + np.arange(len(shared))) // len(shared)
    weights = weights.astype(np.uint8).reshape(1, slices, 64)
    tree = BinaryTree(
        "t", "m", ints([~0, ~1]), weights, weights[:0, :, :32], ints(1 << 9), np.int16([0])
    )
    assert heaviest_sum(tree) == abs(total)
    blend = Blend("m", "c", machines, ints(0, 0), rows)
    model = AssemblyModel(
        TreeProgram(ContextMachine("c", 2, ints(), ints()), blend, tree), random_vocabulary(2)
    )
    ends = 1 / (1 + math.exp(round(120 * total / 128) / 64))
    assert 10 ** model.score("") == pytest.approx(ends, 1e-6)
    assert model.distribution(model.start())[0] == pytest.approx(ends, 1e-6)


def test_no_library_could_round_the_table_of_sigmoids_differently():
    logits = np.arange(-1024, 1025) / 64
    exact = np.log1p(np.exp(logits)) / np.log(10) / tree_stages.SCORE_UNIT
    assert abs(exact % 1 - 0.5).min() > 1e-5  # and its last place is under 1e-7


@pytest.mark.parametrize("seed", range(6))
def test_top_is_the_start_of_the_sorted_distribution(seed):
    model = random_tree_model(seed, tokens=200)
    state = model.state_after(likely_lines(model.vocabulary, seed)[1])
    probabilities = model.distribution(state)
    order = np.argsort(-probabilities, kind="stable")
    for count in 0, 1, 17, 10**30:
        assert model.top(state, count) == [
            (model.vocabulary[t], probabilities[t]) for t in order[:count]
        ]


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [1, 0.6, 1e-4, 1.5])
def test_samples_follow_the_distribution(temperature):
    model, random = random_tree_model(0, tokens=9, loudness=1), np.random.default_rng(0)
    drawn = [
        model.sample(random, temperature=temperature, max_tokens=1) or "</s>" for _ in range(4000)
    ]
    expected = model.distribution(model.start())
    expected = (expected / expected.max()) ** (1 / temperature)
    found = [drawn.count(token) / len(drawn) for token in model.vocabulary]
    np.testing.assert_allclose(found, expected / expected.sum(), atol=0.03)  # four deviations


def test_top_and_sample_never_work_out_the_whole_distribution(monkeypatch):
    model = random_tree_model(0, loudness=1)
    monkeypatch.setattr(AssemblyModel, "distribution", None)
    assert len(model.top(model.start(), 3)) == 3
    assert model.sample(0, max_tokens=5) and model.sample(0, temperature=0.8, max_tokens=5)


@pytest.mark.parametrize("seed", [1, 3, 8])
def test_its_single_machines_write_what_the_stages_do(seed):
    model = random_tree_model(seed, machines=70, carries_state=True)
    machines, state = assembly.machines_of(model), model.start()
    tokens = ["</s>", *likely_lines(model.vocabulary, seed)[0].split()[:25]]
    for outputs, token in zip(machines.run(tokens), [*tokens[1:], "</s>"], strict=True):
        cells = np.frombuffer(model._memory(state), np.uint8)[:70]
        assert list(outputs) == tree_stages.outputs_of(cells).tolist()
        state = model.step(state, token)[1]
    context = machines.machines["context"].transducer
    assert np.asarray(context.targets)[5, 2] == context.step(5, model.vocabulary[2])[0]
    assert assembly.cost(machines).lookups == assembly.cost(model).lookups


def test_a_small_one_is_its_automaton():
    model = random_tree_model(3, tokens=4, machines=2, loudness=1)
    flat = automata.minimise(assembly.flatten(model))
    lines = likely_lines(model.vocabulary, 0)[1:]
    np.testing.assert_allclose(flat.score_batch(lines), model.score_batch(lines), atol=1e-5)
    assert automata.equivalent(automata.extract(model), model)


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_on_its_length_holds_in_every_state(seed):
    model = random_tree_model(seed, tokens=5, machines=2)
    least = 1 / (1 + model._guarantees().expected_length_at_most)
    cells = itertools.product(range(15, 256, 16), repeat=2)
    memories = [bytes(each).ljust(68, b"\0") for each in cells]
    assert 0 < least <= min(model._engine.distribution(each)[0] for each in memories) * (1 + 1e-9)


def test_its_cost_counts_its_arrays_and_it_is_saved_as_version_2(tmp_path):
    model = random_tree_model(5)
    lutlm.mix([model, model]).save(tmp_path / "both")
    model.save(tmp_path / "model")
    contents = container.read(tmp_path / "model")
    stored = sum(each.nbytes for name, each in contents.arrays.items() if name != "vocabulary")
    assert assembly.cost(model).array_bytes == stored
    assert contents.version == container.read(tmp_path / "both").version == 2
    for again in lutlm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert again.step(model.start(), "w3") == model.step(model.start(), "w3")
    assert pickle.loads(pickle.dumps(model.step))(model.start(), "w3") == model.step(
        model.start(), "w3"
    )


@pytest.mark.parametrize("kernel", NATIVE_KERNELS, indirect=True)
def test_any_bytes_in_a_state_give_a_distribution(kernel):
    model, random = random_tree_model(0), np.random.default_rng(0)
    for _ in range(50):
        state = model.start()[:8] + random.bytes(len(model.start()) - 8)
        assert model.distribution(model.step(state, "w0")[1]).sum() == pytest.approx(1, abs=1e-6)


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize("carries_state", [False, True])
def test_a_batch_of_many_spans_scores_as_its_lines_do_alone(carries_state):
    """Contexts are found 65,536 tokens at a time. Lines end before, at and after such a cut."""
    model, random = random_tree_model(3, carries_state=carries_state), np.random.default_rng(0)
    stops = np.array([65_535, 65_536, 65_537, 131_000, 131_100, 200_000])
    ids = likely_ids(random, 70, stops[-1]).astype(np.int32)
    ids[stops - 1] = model._vocabulary.end
    alone = [model._native.score_ids(line) for line in np.split(ids, stops[:-1])]
    assert model._score_ids(ids, stops).tolist() == alone
    by_token = np.add.reduceat(model._score_ids(ids, stops, per_token=True), [0, *stops[:-1]])
    assert by_token.tolist() == alone


SOUND = random_tree_program(0, tokens=9)
FAULTS = {
    "a run before its prefix": ("context", "prefixes", lambda a: changed(a, 0, 9)),
    "a negative prefix": ("context", "prefixes", lambda a: changed(a, 0, -1)),
    "no such token": ("context", "last_tokens", lambda a: changed(a, 0, 9)),
    "a run without its suffix": ("context", "last_tokens", lambda a: changed(a, -1, 8)),
    "a run twice": ("context", "last_tokens", np.ones_like),
    "too few prefixes": ("context", "prefixes", lambda a: a[1:]),
    "no such row": ("blend", "context_rows", lambda a: changed(a, 3, 60)),
    "too few contexts": ("blend", "context_rows", lambda a: a[1:]),
    "a cycle": ("decoder", "children", lambda a: changed(a, (1, 0), 0)),
    "a token twice": ("decoder", "children", lambda a: changed(a, -1, ~0)),
    "no such child": ("decoder", "children", lambda a: changed(a, (0, 0), 8)),
    "a weight too large": ("decoder", "byte_weights", lambda a: changed(a, 0, 64)),
    "too many weights": ("decoder", "byte_weights", lambda a: np.tile(a, (2, 1, 1))),
    "too few biases": ("decoder", "biases", lambda a: a[1:]),
}


@pytest.mark.parametrize(("stage", "field", "spoil"), FAULTS.values(), ids=FAULTS)
def test_bad_arrays_are_refused(stage, field, spoil):
    sound = getattr(SOUND, stage)
    spoilt = dataclasses.replace(sound, **{field: spoil(getattr(sound, field))})
    with pytest.raises(ValueError, match=r"stage|run|index|parent|weights"):
        AssemblyModel(dataclasses.replace(SOUND, **{stage: spoilt}), random_vocabulary(9))


def test_runs_and_paths_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="over 8 tokens"):
        extension.core.Contexts(2, ints(1, *range(2, 9)), ints(*[1] * 8))
    chain, sound = (
        ints(*([~node, node + 1] for node in range(129)), [~129, ~130]),
        random_tree_program(0, 131),
    )
    deep = dataclasses.replace(sound, decoder=dataclasses.replace(sound.decoder, children=chain))
    with pytest.raises(ValueError, match="128 nodes deep"):
        AssemblyModel(deep, random_vocabulary(131))
