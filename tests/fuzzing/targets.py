"""For each parser, one trial. Only a `LutlmError` may come out of it."""

import functools
import random
import warnings

import numpy as np

import lutlm
from lutlm import tasks
from lutlm.text.reading.decoding import decode_line
from lutlm.text.tokenizing.tokenizers import PLAIN_TOKENIZERS
from lutlm.text.vocabulary import Vocabulary
from tests.fuzzing.mutations import mutate, mutate_container
from tests.paths import TESTS

NBEST = b'u1\t1\t-1.5\tnewt hides\nu1\t2\t-2\tnewt\nu2\t1\t-0.2\t\nu2\t2\t-7e0\t"the vole"\n'
REFERENCES = b"u1 newt hides\nu2 the vole\n"
RECORDS = b'{"a": {"b": "newt\\nhides"}}\n{"a": [{"b": "the"}, {"b": "vole"}], "n": 1e3}\n'
WORDS = "a eight888 nine99999 sixteen161616161 seventeen17171717 水 <unk> </s>"


@functools.cache
def samples(pattern):
    return [path.read_bytes() for path in sorted(TESTS.glob(pattern))]


@functools.cache
def rescorer():
    return lutlm.load(TESTS / "fixtures/v1-ngram.lutlm")


def written(path, data):
    path.write_bytes(data)
    return path


def use(model, chance):
    tokens = [*chance.choices(model.vocabulary, k=11), "stranger"]
    state = model.start()
    for token in tokens:
        log10_prob, state = model.step(state, token)
        assert not np.isnan(log10_prob)
    for each in (model.start(), state):
        assert len(model.distribution(each)) == len(model.vocabulary)
    assert not np.isnan(model.score_batch([" ".join(tokens[:n]) for n in range(12)])).any()
    assert model.info()["bytes"] > 0
    text = "Ǆ Newt’s ΟΔΟΣ, 1.5 é 한 " + tokens[0][:2]
    assert not np.isnan(tasks.document_perplexities(model, [text])).any()
    assert len(model.complete(text, 2)) <= 2


def container(chance, folder):
    data = mutate_container(chance.choice(samples("fixtures/*.lutlm")), chance)
    use(lutlm.load(written(folder / "model.lutlm", data)), chance)


def arpa(chance, folder):
    data = mutate(chance.choice(samples("cases/*.arpa")), chance)
    use(lutlm.load(written(folder / "model.arpa", data)), chance)


def openfst(chance, folder):
    pairs = list(zip(samples("cases/*.fst.txt"), samples("cases/*.syms"), strict=True))
    arcs, symbols = chance.choice(pairs)
    written(folder / "model.syms", symbols if chance.randrange(3) else mutate(symbols, chance))
    model = lutlm.formats.read(written(folder / "model.fst.txt", mutate(arcs, chance)))
    if isinstance(model, lutlm.automata.WeightedAutomaton):
        assert not np.isnan(model.log10_weight(" ".join(model.alphabet[:3])))
    if isinstance(model, lutlm.LanguageModel):
        use(model, chance)


def nbest(chance, folder):
    lists = written(folder / "nbest.tsv", mutate(NBEST, chance))
    truth = REFERENCES if chance.randrange(3) else mutate(REFERENCES, chance)
    references = written(folder / "references.txt", truth)
    tune = None if chance.randrange(9) else (lists, references)
    result = tasks.rescore(rescorer(), lists, references, tune=tune)
    assert result.wer >= result.wer_oracle >= 0


def words(chance, folder):
    """The native splitter must agree with Python's."""
    tokenizer = PLAIN_TOKENIZERS["word"]
    lines = [decode_line(mutate(WORDS.encode(), chance)) for _ in range(8)]
    known = {*tokenizer.split(lines[0]), *WORDS.split()}
    vocabulary = Vocabulary(tokenizer, tuple(sorted(known)))
    expected = [vocabulary.ids_of([*tokenizer.split(line), "</s>"]).tolist() for line in lines]
    ids, stops = vocabulary.encode(lines)
    assert [each.tolist() for each in np.split(ids, stops[:-1])] == expected


def layer(chance, folder):
    data = mutate(samples("fixtures/*.layer")[0], chance)
    use(lutlm.personalise(rescorer(), layer=written(folder / "user.layer", data)), chance)


def records(chance, folder):
    path = written(folder / "corpus.jsonl", mutate(RECORDS, chance))
    assert rescorer().evaluate(lutlm.Records(path, "a.b")).bits_per_byte > 0


TARGETS = {e.__name__: e for e in (container, arpa, openfst, nbest, words, layer, records)}


def is_accepted(target, seed, folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lutlm.LutlmWarning)
        try:
            TARGETS[target](random.Random(seed), folder)
        except lutlm.LutlmError:
            return False
    return True
