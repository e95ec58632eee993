"""Transducers that write strings, against hand-worked values, brute force and OpenFst."""

import itertools
import random

import pytest

import lutlm
from lutlm import assembly
from lutlm.assembly import (
    INPUT,
    Assembly,
    Delayed,
    Machine,
    StringAssembly,
    StringTransducer,
    Transducer,
    compose,
    flatten,
)
from tests.requirements import peer

STRINGS = ["".join(each) for size in range(6) for each in itertools.product("ab", repeat=size)]
COPY = StringTransducer(lambda _, symbol: (0, symbol), "ab")
UPPER = StringTransducer(lambda _, symbol: (0, symbol.upper()), "ab")


def result_of(machine, string):
    try:
        return "".join(machine.run(string))
    except lutlm.LutlmError as error:
        assert "no result" in str(error)
        return None


def random_table(draw, gaps):
    """Arcs, the initial output and the final outputs, over the symbols a and b."""

    def string():
        return "".join(draw.choices("ab", k=draw.randrange(3)))

    keys = [key for key in itertools.product(range(3), "ab") if draw.random() >= gaps]
    final = {state: string() for state in range(3) if draw.random() >= gaps}
    return {key: (draw.randrange(3), string()) for key in keys}, "" if gaps else string(), final


def transducer_of(table):
    return StringTransducer(table[0], "ab", initial=table[1], final=table[2])


def test_a_replacement_holds_symbols_back_until_it_knows():
    rule = {(0, "a"): (1, ""), (0, "b"): (0, "b"), (1, "a"): (1, "a"), (1, "b"): (0, "XY")}
    replace = StringTransducer(rule, "ab", initial="^", final={0: "$", 1: "a$"})
    assert all(result_of(replace, each) == f"^{each.replace('ab', 'XY')}$" for each in STRINGS)
    assert (replace.states, replace.transitions) == ((0, 1), 4)
    assert set(replace.outputs) == set("^$abXY")


def test_outputs_are_joined_for_each_symbol_in_the_graphs_order():
    both = StringTransducer(lambda _, symbol: (0, symbol), "abAB", initial="[", final=lambda _: "]")
    machines = {"both": both, "copy": COPY, "upper": UPPER}
    built = StringAssembly("ab", machines, {"both": ["upper", "copy"]})
    assert (built.initials, built.finals) == (("copy", "upper"), ("both",))
    assert (result_of(built, "ab"), result_of(built, "")) == ("[AaBb]", "[]")
    built = StringAssembly("ab", machines, {"both": [INPUT, "upper"]}, ["upper", "both"])
    assert result_of(built, "ab") == "[AaABbB]"


def by_whole_tapes(tables, reads, finals, string):
    """Each machine reads all its input before the next starts. Symbols are stamped with a round."""
    tapes = {INPUT: list(enumerate(string))}

    def merged(names):
        return sorted((each for name in names for each in tapes[name]), key=lambda each: each[0])

    for name, (arcs, initial, final) in tables.items():
        state, tapes[name] = 0, [(-1, symbol) for symbol in initial]
        for time, symbol in merged(reads[name]):
            if (state, symbol) not in arcs:
                return None
            state, written = arcs[state, symbol]
            tapes[name] += [(time, each) for each in written]
        if state not in final:
            return None
        tapes[name] += [(len(string), symbol) for symbol in final[state]]
    return "".join(symbol for _, symbol in merged(finals))


@pytest.mark.parametrize("seed", range(16))
def test_an_assembly_and_its_one_transducer_agree_with_brute_force(seed):
    draw, names = random.Random(seed), ["p", "q", "r", "s"]
    tables = {name: random_table(draw, gaps=0.06 * (seed % 2)) for name in names}
    reads = {
        name: draw.choices([INPUT, *names[:at]], k=draw.randint(1, 2))
        for at, name in enumerate(names)
    }
    finals = draw.sample(names, 2)
    machines = {name: transducer_of(tables[name]) for name in reversed(names)}
    built = StringAssembly("ab", machines, reads, finals)
    wanted = [by_whole_tapes(tables, reads, finals, string) for string in STRINGS]
    for each in built, flatten(built):
        assert [result_of(each, string) for string in STRINGS] == wanted


@pytest.mark.parametrize("seed", range(12))
def test_composition_agrees_with_openfst(seed):
    pynini, draw = peer("pynini"), random.Random(seed)

    def as_fst(table):
        (arcs, initial, final), fst = table, pynini.Fst()
        fst.add_states(5)
        fst.set_start(3)
        fst.set_final(4)
        paths = [(3, "", 0, initial), *((state, "", 4, last) for state, last in final.items())]
        for source, read, target, written in paths + [(*key, *arc) for key, arc in arcs.items()]:
            for label in itertools.zip_longest(read.encode(), written.encode(), fillvalue=0):
                fst.add_arc(source, pynini.Arc(*label, 0, source := fst.add_state()))
            fst.add_arc(source, pynini.Arc(0, 0, 0, target))
        return fst

    tables = [random_table(draw, gaps=0.12 * (seed % 2)) for _ in range(2)]
    ours, theirs = compose(*map(transducer_of, tables)), pynini.compose(*map(as_fst, tables))
    for string in STRINGS:
        paths = pynini.compose(string, theirs)
        assert result_of(ours, string) == (paths.string() if paths.num_states() else None)


@pytest.mark.parametrize("seed", range(6))
def test_machines_that_write_one_symbol_are_the_special_case(seed):
    draw, machines, writes = random.Random(seed), [], {INPUT: "ab"}
    for name in "pqrs":
        reads = draw.choices(list(writes), k=draw.randint(1, 3))
        outputs = writes[name] = ["up", ("x", name), ""]  # each is one symbol

        def rule(*_, outputs=outputs):
            return draw.randrange(3), draw.choice(outputs)

        tapes = [writes[source] for source in reads]
        machines.append(Machine(name, Transducer(rule, *tapes, outputs=outputs), reads))
    symbols = Assembly("ab", machines)
    strings = StringAssembly(
        "ab", {m.name: m.transducer for m in machines}, {m.name: m.reads for m in machines}
    )
    for string in STRINGS:
        assert strings.run(string) == [each for step in symbols.run(string) for each in step]
    assert len(flatten(strings).states) == len(flatten(symbols).states)


def test_a_transducer_composes_on_either_side_and_keeps_its_symbols_whole():
    words = Transducer(lambda _, symbol: (0, {"a": "up", "b": ("x", "y")}[symbol]), "ab")
    twice = StringTransducer(lambda _, symbol: (0, [symbol, symbol]), ["a", "b", *words.outputs])
    assert compose(words, twice).run("ab") == ["up", "up", ("x", "y"), ("x", "y")]
    double = StringTransducer(lambda _, symbol: (0, 2 * symbol), "ab")
    assert compose(double, words).run("a") == ["up", "up"]
    pairs = compose(COPY, Transducer(lambda _, x, y: (0, "=" if x == y else "!"), "ab", "ab"))
    assert (result_of(pairs, "aaab"), result_of(pairs, "aaa")) == ("=!", None)


def counter(modulus):
    return StringTransducer(lambda count, _: ((count + 1) % modulus, "a"), "ab")


def wired(reads=None, finals=None):
    return StringAssembly("ab", {"copy": COPY, "again": COPY, "upper": UPPER}, reads, finals)


ONLY_A = StringTransducer({(0, "a"): (1, "a")}, "ab", final={1: ""})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: StringTransducer(lambda *_: (0, 1), "a"), r"\(0, 'a'\) the output is 1.*\[symbol"),
        (lambda: StringTransducer(lambda *_: (0, {1, 2}), "a"), "a tuple, a list or a str"),
        (lambda: StringTransducer(lambda *_: (0, [[1]]), "a"), "hashable symbols"),
        (lambda: StringTransducer(lambda *_: "ab", "a"), r"give \(next state, string\)"),
        (lambda: StringTransducer(lambda *_: ([], ""), "a"), "hashable state"),
        (lambda: StringTransducer({"a": (0, "")}, "a"), r"give \(state, symbol\)"),
        (lambda: StringTransducer({(0, "c"): (0, "")}, "ab"), "rule reads 'c'"),
        (lambda: StringTransducer(lambda *_: (0, "up"), "a", outputs=["up"]), "writes 'u'"),
        (lambda: StringTransducer({}, "a", final={0}), "a function or a dict"),
        (lambda: StringTransducer({}, "a", final={0: 1}), "final output of state 0 is 1"),
        (lambda: StringTransducer(lambda n, _: (n + 1, ""), "a", budget=9), "more than 9"),
        (lambda: COPY.run("ac"), "input has 'c'"),
        (lambda: ONLY_A.run("aa"), "no transition for 'a' in state 1"),
        (lambda: StringAssembly("ab", {"x": ONLY_A}).run(""), "'x' ends in state 0"),
        (lambda: wired().run("c"), "input has 'c'"),
        (lambda: wired({"again": "cpoy"}), "'again' reads 'cpoy'.*did you mean 'copy'"),
        (lambda: wired({"agian": "copy"}), "did you mean 'again'"),
        (lambda: wired({"again": {"copy"}}), "in order"),
        (lambda: wired({"again": []}), "one or more names"),
        (lambda: wired({"again": [Delayed("copy")]}), "Only an Assembly"),
        (lambda: wired({"again": "copy", "copy": "again"}), "form a cycle"),
        (lambda: wired({"again": "upper"}), "'upper' writes 'A', which is not in what 'again'"),
        (lambda: wired(finals="uper"), "did you mean 'upper'"),
        (lambda: StringAssembly("abc", {"x": COPY}), "input has 'c', which is not in what 'x'"),
        (lambda: StringAssembly("ab", [COPY]), "a dict from names"),
        (lambda: StringAssembly("ab", {}), "no machine"),
        (lambda: StringAssembly("ab", {"x": wired()}), "`flatten` makes one"),
        (lambda: compose(UPPER, COPY), "'first' writes 'A'"),
        (lambda: compose(counter(3), counter(5), budget=14), "more than 14"),
        (lambda: flatten(StringAssembly("ab", {"x": counter(9)}), budget=8), "more than 8"),
        (lambda: Machine("x", COPY), "in a StringAssembly"),
        (lambda: assembly.product(COPY, COPY), "in a StringAssembly"),
        (lambda: assembly.cost(wired()), "no fixed cost"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        make()
