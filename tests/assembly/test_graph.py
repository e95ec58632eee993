"""Machines on a graph, against hand-worked values and against the stages that they turn into."""

import math

import numpy as np
import pytest
from scipy.special import log_softmax

import lutlm
from lutlm import assembly, automata
from lutlm.assembly import INPUT, Assembly, Cost, Delayed, Machine, Sum, Transducer
from lutlm.assembly.compiled.stages import Codebook
from tests.builders.assemblies import echo_lines

ALPHABET = ("a", "b", "</s>")
BITS = (0, 1)
IS_A = Transducer(lambda _, symbol: (0, int(symbol == "a")), ALPHABET)
COPY = Transducer(lambda _, bit: (0, bit), BITS)
XOR = Transducer(lambda _, x, y: (0, x ^ y), BITS, BITS)


def majority():
    """Whether two of the last three symbols were a."""
    count = Sum({"now": 1, "before": 1, Delayed("before"): 1}, thresholds=[1])
    machines = [Machine("vote", COPY, [count]), Machine("before", COPY, [Delayed("now")])]
    return Assembly(ALPHABET, [*machines, Machine("now", IS_A)])


def random_graph(seed):
    random = np.random.default_rng(seed)
    names = [f"m{number}" for number in range(5)]
    outputs = {name: tuple("wxyz"[: random.integers(2, 5)]) for name in names}

    def edge(number):
        return (
            names[random.integers(number)]
            if number and random.random() < 0.6
            else Delayed(names[random.integers(5)])
        )

    def a_sum(number, thresholds=()):
        offset = [None, random.integers(-128, 128, 3), "a sum"][random.integers(3)]
        weights = {edge(number): random.integers(-128, 128) for _ in range(random.integers(4))}
        bias, scale = random.integers(-300, 300), random.choice([1, 0.01, 0.003])
        return Sum(
            weights, thresholds, bias, scale, a_sum(number) if type(offset) is str else offset
        )

    machines = []
    for number, name in enumerate(names):
        reads, tapes = [], []
        for tape in range(random.integers(1, 4)):
            kind = random.integers(3) if number or tape else 0
            read = [INPUT, edge(number), a_sum(number, [-60, 0, 60])][kind]
            symbols = [ALPHABET, (*"zyxw",), "ijkl"][kind]
            reads, tapes = [*reads, read], [*tapes, symbols]
        written = outputs[name]

        def rule(*_, written=written):
            return int(random.integers(3)), written[random.integers(len(written))]

        transducer = Transducer(rule, *tapes, outputs=written, start=2)
        levels = random.integers(128, size=len(written)) if seed % 2 else None
        machines.append(Machine(name, transducer, reads, levels=levels, first_output=written[-1]))
    return Assembly(ALPHABET, machines[::-1], names[2:])


def test_a_summing_machine_with_delayed_edges():
    built = majority()
    assert built.run("abaabbb") == [(0,), (0,), (1,), (1,), (1,), (0,), (0,)]
    assert (built.initials, built.finals) == (("now",), ("vote",))
    assert [machine.is_direct for machine in built.machines.values()] == [True, True, False]
    assert assembly.cost(built) == Cost(3, 3 + 2 + 2, 4, multiply_adds=3, array_bytes=14 + 9 + 7)
    assert len(assembly.flatten(built).states) == 4


def test_feedback_gives_memory_to_machines_that_have_none():
    parity = Machine("parity", XOR, ["now", Delayed("parity")], first_output=1)
    built = Assembly(ALPHABET, [Machine("now", IS_A), parity])
    assert built.run("abaa") == [(0,), (0,), (1,), (0,)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_graph_its_transducer_and_its_model_agree(seed, kernel, tmp_path):
    built, random = random_graph(seed), np.random.default_rng(seed)
    symbols = {name: built.machines[name].transducer.outputs for name in built.finals}
    logits = {name: 2 * random.normal(size=(len(each), 3)) for name, each in symbols.items()}
    assembly.with_decoder(built, logits).save(tmp_path / "model")
    model, string = lutlm.load(tmp_path / "model"), [*map(str, random.choice(["a", "b"], 40))]
    written, state = built.run(["</s>", *string]), model.start()
    for outputs, token in zip(written, [*string, "</s>"], strict=True):
        rows = [logits[n][symbols[n].index(o)] for n, o in zip(built.finals, outputs, strict=True)]
        np.testing.assert_allclose(
            np.log(model.distribution(state)), log_softmax(sum(rows)), atol=2e-3
        )
        state = model.step(state, token)[1]
    if kernel == "numpy":
        assert assembly.flatten(built).run(["</s>", *string]) == written
        numbers = [tuple(map(tuple.index, symbols.values(), outputs)) for outputs in written]
        assert assembly.machines_of(model).run(["</s>", *string]) == numbers


def test_a_model_built_by_hand_flattens_to_its_automaton(kernel):
    halves, stopping = np.log([0.4, 0.4, 0.2]), np.log([0.1, 0.2, 0.7])
    model = assembly.with_decoder(majority(), {"vote": [halves, stopping]})
    assert model.score("a b a") == pytest.approx(math.log10(0.4**3 * 0.7), abs=1e-4)
    assert model.score_batch(["a c", "b"]).tolist() == [-math.inf, model.score("b")]
    flat = assembly.flatten(model)
    assert automata.equivalent(flat, model)
    # By the last three symbols, of which bba and aba, and bab and aab, differ only in the vote.
    assert automata.minimise(flat).states == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        {"layers": 2},
        {"output_density": 0.25},
        {"layers": 9, "machines": 10, "gate": False, "quantiser": "codebook"},
        {"layers": 2, "machines": 6, "direct": True, "feedback": True, "codes": 4},
        {"family": "product", "machines": 2, "units": 2},
    ],
)
def test_a_trained_models_machines_write_what_its_decoder_reads(config):
    lines, config = echo_lines(300), config | {"validations": 1}
    model = lutlm.train(lines, config=config, epochs=2, progress=False)
    machines, program = assembly.machines_of(model), model._program
    source = program.stages[program.decoder.source]
    place, tokens = program.memory_layout()[1][source.name], lines[0].split()
    for size, outputs in enumerate(machines.run(["</s>", *tokens])):
        levels = (
            source.look_up({source.sources[0]: np.array(outputs)})
            if isinstance(source, Codebook)
            else outputs
        )
        assert list(model._memory(model.state_after(" ".join(tokens[:size])))[place]) == [*levels]


def test_a_machine_may_have_the_name_that_a_delay_would_get():
    negation = Machine("now_delayed", Transducer(lambda _, bit: (0, 1 - bit), BITS), "now")
    built = wired(negation, Machine("last", COPY, Delayed("now")), finals=["last"])
    model = assembly.with_decoder(built, {"last": np.zeros((2, 3))})
    assert assembly.machines_of(model).run("abaab") == [(0,), (1,), (0,), (1,), (1,)]


def wired(*machines, **options):
    return Assembly(ALPHABET, [Machine("now", IS_A), *machines], **options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: wired(Machine("x", XOR, ["now", "y"]), Machine("y", COPY, "x")),
            r"'(x|y)' -> '(x|y)' -> '(x|y)' form a cycle with no delay; let '.' read Delayed",
        ),
        (lambda: wired(Machine("x", COPY, Sum({"x": 1}, [0]))), "'x' -> 'x' form a cycle"),
        (lambda: wired(Machine("x", COPY, "nwo")), "'x' reads 'nwo'.*did you mean 'now'"),
        (lambda: wired(Machine("x", COPY, INPUT)), "input has 'a', which is not in what 'x' reads"),
        (
            lambda: wired(
                Machine("x", Transducer(lambda _, bit: (0, ["even", "od"][bit]), BITS), "now"),
                Machine("y", Transducer(lambda *_: (0, 0), ["even", "odd"]), Delayed("x")),
            ),
            "'x' writes 'od', which is not in what 'y' reads; did you mean 'odd'",
        ),
        (lambda: wired(Machine("now", IS_A)), "2 machines are named 'now'"),
        (lambda: wired(finals=["no"]), "did you mean 'now'"),
        (lambda: wired(Machine("x", COPY, Delayed(INPUT))), "'x' delays or weighs the input"),
        (lambda: wired(Machine("x", COPY, Sum({"now": 1}, [0, 1]))), "'x' has a tape of 2"),
        (lambda: wired(Machine("x", COPY, Sum({}, [0], offset=[1]))), "'x' has a sum with 1"),
        (lambda: Assembly(ALPHABET, []), "No machine reads the input"),
        (lambda: Machine("x", XOR, "now"), "'x' has 2 tapes"),
        (lambda: Machine("two words", IS_A), "one word"),
        (lambda: Machine("x", IS_A, levels=[1]), "level for each"),
        (lambda: Sum({"now": 0.5}), "whole numbers"),
        (lambda: wired().run("ac"), "input has 'c'"),
        (lambda: assembly.with_decoder(wired(), {"now": [[0, 0, 0]]}), "'now' 2 rows of 3"),
        (lambda: assembly.with_decoder(wired(), {"new": 0}), "did you mean 'now'"),
        (lambda: assembly.with_decoder(Assembly("a", [Machine("x", IS_A)]), {}), "Add </s>"),
        (lambda: assembly.flatten(majority(), budget=2), "more than 2 states"),
        (lambda: assembly.cost(automata.dyck(1, 1)), "not a compiled assembly"),
        (lambda: Machine("x", len), "give a Transducer"),
        (lambda: Assembly(ALPHABET, [IS_A]), "list of Machine"),
        (lambda: Sum(["now"], [1]), "dict of weights"),
        (lambda: assembly.with_decoder(wired(), np.zeros((2, 3))), "give a dict"),
        (lambda: assembly.with_decoder(wired(), {"now": np.full((2, 3), -1e4)}), "beyond ±100"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        make()
