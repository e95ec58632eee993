import itertools

import numpy as np
import pytest

import lutlm
from lutlm.assembly import Transducer, compose, product

STRINGS = ["".join(each) for size in range(7) for each in itertools.product("ab", repeat=size)]


def counter(symbol, modulus, alphabet="ab"):
    return Transducer(lambda count, read: ((count + (read == symbol)) % modulus,) * 2, alphabet)


def test_a_table_and_a_function_give_the_same():
    table = {(0, "a"): (1, 1), (0, "b"): (0, 0), (1, "a"): (0, 0), (1, "b"): (1, 1)}
    for parity in (Transducer(table, "ab"), counter("a", 2)):
        assert parity.run("abaab") == [1, 1, 0, 1, 1]
        assert (parity.states, parity.outputs, parity.transitions) == ((0, 1), (0, 1), 4)


def test_two_tapes_add_binary_numbers():
    adder = Transducer(lambda carry, x, y: divmod(carry + x + y, 2), (0, 1), (0, 1))
    assert adder.run([1, 1, 0, 0], [1, 0, 1, 0]) == [0, 0, 0, 1]


def test_the_product_runs_them_side_by_side():
    both = product(counter("a", 2), counter("b", 3, alphabet="ba"))
    assert len(both.states) == 6
    for string in filter(None, STRINGS):
        assert both.run(string)[-1] == (string.count("a") % 2, string.count("b") % 3)
    assert len(product(counter("a", 2), counter("a", 4)).states) == 4


@pytest.mark.parametrize("seed", range(5))
def test_the_composition_runs_one_on_the_other(seed):
    random = np.random.default_rng(seed)

    def at_random(reads, writes):
        keys = itertools.product(range(4), reads)
        table = {key: (int(random.integers(4)), str(random.choice(list(writes)))) for key in keys}
        return Transducer(table, reads)

    first, second = at_random("ab", "xyz"), at_random("zyxw", "pq")
    both = compose(first, second)
    assert all(both.run(string) == second.run(first.run(string)) for string in STRINGS)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Transducer({(0, "a"): (0, 0)}, "ab"), r"For \(0, 'b'\) the rule gives None"),
        (lambda: Transducer(lambda *_: (0, "od"), "a", outputs=["odd"]), "did you mean 'odd'"),
        (lambda: Transducer(lambda *_: (0, 0), "aa"), "repeats"),
        (lambda: Transducer(lambda count, _: (count + 1, 0), "a", budget=50), "more than 50"),
        (lambda: Transducer(lambda *_: (0, 0), *[range(16)] * 20), "memory"),
        (lambda: product(counter("a", 2), counter("a", 2, "abc")), "Transducer 2 reads 'c'"),
        (lambda: compose(counter("a", 3), counter(0, 2, (0, 1))), "writes 2"),
        (lambda: Transducer(lambda *_: ([0], 0), "a"), "hashable"),
        (lambda: Transducer(lambda *_: (0, 0), 2), "give its symbols"),
        (lambda: product([counter("a", 2)]), "each as an argument"),
        (lambda: counter("a", 2).run("ac"), "'c'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(lutlm.LutlmError, match=message):
        make()
