"""A library inside a decoder must not take its host down, or lose its files."""

import gzip
import multiprocessing
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lutlm
from lutlm import automata, rnn
from lutlm.core import container
from lutlm.text.reading import decoding
from tests.builders.assemblies import random_lines, random_model
from tests.paths import FIXTURES

pytestmark = pytest.mark.slow

KINDS = ["tree", "word", "gated", "layers", "baseline", "ngram", "mixture", "automaton", "network"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs fork and resource limits.")


def fixture(name):
    return lutlm.load(*FIXTURES.glob(f"v?-{name}.lutlm"))


def answers(model):
    lines = random_lines(model.vocabulary, 0)[:20]
    state = model.state_after(lines[1])
    batch, distribution = model.score_batch(lines), model.distribution(state)
    return batch.tolist(), [*map(model.score, lines)], distribution.tolist()


@pytest.mark.parametrize("name", KINDS)
def test_eight_threads_on_a_fresh_model_give_one_threads_answers(name):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answers, [fixture(name)] * 16)) == [answers(fixture(name))] * 16


@on_linux
@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_their_parents_answers(method):
    models = list(map(fixture, KINDS))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(answers, models) == list(map(answers, models))


DAEMONS = """
import sys, threading, time, lutlm
from lutlm.adapters import kenlm
model, line = lutlm.load(sys.argv[1]), "the otter swims " * int(sys.argv[2])
def forever(call, *arguments):
    while True:
        call(*arguments)
calls = (model.score, line), (model.score_batch, [line] * 3), (kenlm.Model(model).score, line)
for call in *calls, (model.distribution, model.start()), (model.complete, "the o"):
    threading.Thread(target=forever, args=call, daemon=True).start()
time.sleep(0.3)
class Lingering:  # so that the threads want the GIL while Python is ending
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
lingering = sys.modules["lingering"] = Lingering()
"""


@pytest.mark.parametrize(
    ("name", "repeats"),
    [
        ("tree", 300),
        ("tree", 1_000_000),
        ("subword", 1),
        ("gated", 300),
        ("mixture", 300),
        ("automaton", 300),
    ],
)
def test_daemon_threads_that_are_scoring_do_not_spoil_the_exit(name, repeats):
    command = [sys.executable, "-c", DAEMONS, *FIXTURES.glob(f"v?-{name}.lutlm"), str(repeats)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")


def endless_work(kind):
    """A single native call, which takes seconds."""
    loop = automata.Automaton([(0, "a", 0, 0.5)], final={0: 0.5})
    models = {"automaton": loop, "network": rnn.encode(loop, "minsky"), "ngram": fixture("ngram")}
    models["tree"] = fixture("tree")
    model, ids = models.get(kind) or random_model(0), np.zeros(50_000_000, np.int32)
    if kind.endswith("samples"):
        model = models.get(kind.split()[0], model)
        return lambda: model._sample_ids(len(ids), np.random.default_rng(0))
    if kind == "line":
        return lambda: model._native.score_ids(ids)
    return lambda: model._score_ids(ids, np.array([len(ids)]))


@on_linux
@pytest.mark.parametrize(
    "kind", ["line", "batch", "tree", "ngram", "automaton", "network", "samples", "tree samples"]
)
def test_signals_are_heard_within_a_native_call(kind):
    """Python alone would run the handler once before the call, and once after it."""
    work, heard = endless_work(kind), []
    model = random_model(1)

    def handler(*_):
        heard.append(model.score("w1 w2"))  # a handler may use the library too
        if len(heard) == 5:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.03, 0.03)
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert set(heard) == {model.score("w1 w2")}


def test_a_long_line_scores_the_same_alone_and_in_a_batch():
    model = random_model(0)
    line = " ".join(random.Random(0).choices(model.vocabulary, k=1700))
    assert model.score(line) == model.score_batch([line, "w1"])[0]


@on_linux
@pytest.mark.parametrize("name", ["word", "ngram", "mixture"])
def test_saving_over_an_open_model_leaves_it_working(name, tmp_path):
    fixture(name).save(tmp_path / "model")
    in_use = lutlm.load(tmp_path / "model")
    fixture("automaton").save(tmp_path / "model")
    assert answers(in_use) == answers(fixture(name))


@on_linux
def test_a_kill_at_any_moment_of_saving_leaves_a_whole_model(tmp_path):
    program = f"""
import os, random, time, lutlm
models = [lutlm.load(r"{FIXTURES}/v1-" + name + ".lutlm") for name in ("word", "ngram")]
models[0].save("model")
for seed in range(40):
    if not (child := os.fork()):
        while True:
            random.choice(models).save("model")
    time.sleep(random.Random(seed).random() / 50)
    os.kill(child, 9), os.waitpid(child, 0)
    print(lutlm.load("model").kind, flush=True)
"""
    kinds = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, text=True
    ).split()
    assert len(kinds) == 40 and set(kinds) == {"assembly", "ngram"}


@on_linux
def test_a_write_that_finds_no_room_is_reported_and_spares_the_old_file(run, tmp_path):
    fixture("automaton").save(tmp_path / "model.lutlm")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    result = run("convert", FIXTURES / "v1-word.lutlm", "model.lutlm", prelude=limit)
    assert "free space" in result.stderr
    assert os.listdir(tmp_path) == ["model.lutlm"]
    assert lutlm.load(tmp_path / "model.lutlm").kind == "automaton"


@pytest.mark.parametrize("end", [b"\n", b"\r"])
def test_a_line_past_the_limit_is_refused(end, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MOST_LINE_CHARACTERS", 600_000)
    model, path = fixture("ngram"), tmp_path / "text.gz"
    path.write_bytes(gzip.compress((b"a" + end + b"a " * 290_000 + end) * 3))
    assert model.evaluate(path).tokens == 3 * 290_003
    path.write_bytes(gzip.compress(b"a" + end + b"a " * 600_000))
    with pytest.raises(lutlm.LutlmError, match="a line of over 600,000 characters"):
        model.evaluate(path)


def test_a_header_past_the_limit_is_neither_written_nor_read(tmp_path, monkeypatch):
    model = fixture("word")
    monkeypatch.setattr(container, "MOST_HEADER_BYTES", 500)
    with pytest.raises(lutlm.LutlmError, match="over 500 bytes"):
        model.save(tmp_path / "model")
    with pytest.raises(lutlm.LutlmError, match="over 500 bytes"):
        fixture("word")


@on_linux
def test_files_that_claim_huge_models_are_answered_within_a_cap_on_memory_and_time(tmp_path):
    huge, word = 10**15, container.read(FIXTURES / "v1-network.lutlm")
    claims = {**word.description, "rows": dict.fromkeys(word.description["rows"], huge)}
    container.write(tmp_path / "rows.lutlm", container.Contents("network", claims, word.arrays))
    texts = {
        "counts.arpa": f"\\data\\\nngram 1={huge}\nngram 2={huge}\n\n\\1-grams:\n-1 a\n",
        "order.arpa": f"\\data\\\nngram {huge}=1\n",
        "state.fst.txt": f"0 {huge} a a 5\n{huge} 0\n",
        "symbols.txt": f"I: (state)\n(0) 1\nF: (state)\n(0) 1\nS: (state,symbol)\n(0,{huge}) 1\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    program = """
import os, resource, lutlm
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for name in os.listdir():
    try:
        lutlm.load(name)
    except lutlm.LutlmError as error:
        print(name in str(error))
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.split() == ["True"] * 5
