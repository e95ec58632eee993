"""liblutlm on this machine, as it is installed."""

import ctypes
import dataclasses
import doctest
import math
import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_double, c_int, c_int32, c_size_t, c_ssize_t, c_void_p

import numpy as np
import pytest

import lutlm
from examples.sample_data import write_samples
from lutlm.core import container
from lutlm.core.runtime import KERNEL_VARIABLE, available_kernels
from tests.builders.assemblies import random_lines, random_model
from tests.builders.ngrams import estimate, zipf_lines
from tests.formats.kenlm.making import FILES, LINES
from tests.formats.kenlm.making import TYPES as KENLM_TYPES
from tests.manual import text_of
from tests.native.building import ROOT, build, cmake, on_x86_linux
from tests.native.probing import FIXTURES, check_probe, usual_cases
from tests.requirements import peer, require
from tests.test_public_interface import c_declarations

pytestmark = [pytest.mark.slow, on_x86_linux]

TYPES = {"double": c_double, "int": c_int, "int32_t": c_int32, "size_t": c_size_t}
TYPES |= {"ptrdiff_t": c_ssize_t, "void": None}


def type_of(declaration):
    return c_void_p if "*" in declaration else TYPES[declaration.split()[0]]


def functions():
    found = (re.fullmatch(r"(.*)(lutlm_\w+)\((.*)\)", each) for each in c_declarations())
    return [each.groups() for each in found if each]


@pytest.fixture(scope="module")
def folder():
    return build("x86", ["all", "probe", "allocations"])


@pytest.fixture(scope="module")
def prefix(folder, tmp_path_factory):
    """Moved after it is installed, as a package is."""
    first = tmp_path_factory.mktemp("installed")
    cmake("--install", folder, "--prefix", first)
    return first.rename(first.with_name("moved"))


@pytest.fixture(scope="module")
def c(prefix):
    library = ctypes.CDLL(*prefix.glob("lib*/liblutlm.so"))
    for result, name, parameters in functions():
        function = getattr(library, name)
        function.restype = c_char_p if result == "const char *" else type_of(result)
        function.argtypes = list(filter(None, map(type_of, parameters.split(","))))
        setattr(library, name.removeprefix("lutlm_"), function)
    return library


def refusal(c, source):
    error = ctypes.create_string_buffer(1000)
    if isinstance(source, bytes):
        assert not c.open_memory(source, len(source), error, len(error))
    else:
        assert not c.open(os.fsencode(source), error, len(error))
    assert error.value == c.last_error()
    return error.value.decode()


@pytest.fixture
def opened(c):
    """Gives the handle, and a start state."""
    handles = []

    def open_model(model):
        data = container.to_bytes(model._to_contents())
        handles.append(c.open_memory(data, len(data), None, 0))
        assert handles[-1], c.last_error()
        state = ctypes.create_string_buffer(c.state_size(handles[-1]))
        c.start(handles[-1], state)
        return handles[-1], state

    yield open_model
    for handle in [*handles, None]:
        c.close(handle)


def fixture(name):
    return lutlm.load(*FIXTURES.glob(f"v?-{name}.lutlm"))


@pytest.mark.parametrize("kernel", available_kernels()[:-1])
def test_every_call_gives_pythons_answers(folder, kernel):
    check_probe([folder / "probe"], **{KERNEL_VARIABLE: kernel})


def test_only_the_headers_functions_are_exported(c, prefix):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", c._name], text=True)
    assert {line.split()[-1] for line in listing.splitlines()} == {f[1] for f in functions()}
    assert c.version().decode() == lutlm.__version__
    assert "python" not in subprocess.check_output(["ldd", c._name], text=True).lower()


def test_a_c_program_links_it_by_cmake_and_by_pkg_config(prefix, tmp_path):
    require(shutil.which("pkg-config"), "pkg-config")
    cmake("-S", ROOT / "examples/c", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    cmake("--build", tmp_path)
    (libraries,) = prefix.glob("lib*")
    environment = {"PKG_CONFIG_PATH": f"{libraries}/pkgconfig", "LD_LIBRARY_PATH": str(libraries)}
    environment = os.environ | environment
    for name, static in {"shared": [], "static": ["--static"]}.items():
        asked = ["pkg-config", "--cflags", "--libs", *static, "lutlm"]
        flags = shlex.split(subprocess.check_output(asked, env=environment, text=True))
        subprocess.check_call(
            ["cc", *static, ROOT / "examples/c/score.c", *flags, "-o", tmp_path / name]
        )
    for name in "score", "score_static", "shared", "static":
        command = [tmp_path / name, FIXTURES / "v2-tree.lutlm", "newt", "hides"]
        scores = subprocess.check_output(command, env=environment).split()[1::2]
        assert sum(map(float, scores)) == pytest.approx(
            fixture("tree").score("newt hides"), abs=1e-5
        )


def test_the_manual_names_every_call():
    page = text_of("docs/embedding.md")
    assert [name for _, name, _ in functions() if f"`{name}`" not in page] == []


def test_the_manuals_example_prints_what_the_page_shows(prefix, tmp_path):
    (example,) = re.findall(r"```c\n(.*?)```", text_of("docs/embedding.md"), re.DOTALL)
    (tmp_path / "main.c").write_text(example, "utf-8")
    libraries = *prefix.glob("lib*/liblutlm.a"), "-lstdc++", "-lm", "-pthread"
    command = ["cc", "-Wall", "-Werror", "main.c", f"-I{prefix}/include", *libraries]
    subprocess.check_call(command, cwd=tmp_path)
    write_samples(tmp_path)
    model = lutlm.train(tmp_path / "train.txt", tmp_path / "valid.txt", progress=False)
    model.save(tmp_path / "news.lutlm")
    printed = subprocess.check_output(["./a.out"], cwd=tmp_path, text=True)
    shown = "".join(re.findall(r"// → (.*\n)", example))
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
    expected = model.score("the market fell"), model.step(model.start(), "the")[0]
    assert tuple(map(float, printed.split())) == pytest.approx(expected, abs=1e-5)


def test_a_step_allocates_nothing(folder, tmp_path):
    random_model(0, tokens=15_000).save(tmp_path / "wide")  # its logits do not fit the stack
    paths = [tmp_path / "wide", *(case.model_path for case in usual_cases())]
    counts = np.array(subprocess.check_output([folder / "allocations", *paths]).split(), int)
    assert counts[::2].tolist() == [0] * len(paths)
    assert counts[1::2].all()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("v1-automaton.lutlm", "only Python runs; make n-grams"),
        ("v1-backoff-automaton.lutlm", "only Python runs"),
        ("v1-baseline.lutlm", "only Python runs"),
        ("v1-network.lutlm", "only Python runs"),
        ("v2-personal.lutlm", "user's layer"),
        ("v1.checkpoint", "--resume"),
        ("v1-corpus.txt", "v1-corpus.txt is not a .lutlm file"),
        ("absent", "absent does not exist"),
        (".", "folder"),
    ],
)
def test_what_it_cannot_run_is_refused_in_words(c, name, words):
    assert words in refusal(c, FIXTURES / name)


@pytest.mark.parametrize("name", [*(f"{name}.bin" for name in KENLM_TYPES), "coqui.scorer"])
def test_kenlms_binaries_give_kenlms_scores(c, name):
    theirs, data = peer("kenlm").Model(str(FILES / name)), (FILES / name).read_bytes()
    for model in c.open(bytes(FILES / name), None, 0), c.open_memory(data, len(data), None, 0):
        state = ctypes.create_string_buffer(c.state_size(model))
        for line in map(str.encode, [*LINES[::9], *zipf_lines(10, seed=1)]):
            assert c.score(model, line, len(line)) == theirs.score(line)
            c.start(model, state)
            ids = (c.token_id(model, word, len(word)) for word in [*line.split(), b"</s>"])
            steps = [c.step(model, state, token, state) for token in ids]
            assert steps == [score for score, *_ in theirs.full_scores(line)]
        c.close(model)
    assert "KenLM binary that is cut short" in refusal(c, data[:1000])


def test_a_pipe_a_newer_file_and_a_bad_index_are_refused(c, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "pipe" in refusal(c, tmp_path / "pipe")
    sound = fixture("ngram")._to_contents()
    spoilt = {**sound.arrays, "2/words": sound.arrays["2/words"] + 999}
    changes = {
        "version 3": {"version": 3},
        "unknown kind": {"kind": "x"},
        "index": {"arrays": spoilt},
    }
    for words, change in changes.items():
        assert words in refusal(c, container.to_bytes(dataclasses.replace(sound, **change)))


@pytest.mark.parametrize("lines", [30, 30_000], ids=["small", "checked on another thread"])
def test_any_damage_is_refused_as_damage(c, lines):
    data = container.to_bytes(estimate(zipf_lines(lines), 4)._to_contents())
    assert (len(data) > 1 << 18) == (lines > 30)
    assert "empty" in refusal(c, b"")
    for at in [*range(1, 400), *range(400, len(data), len(data) // 50)]:
        assert re.search("cut short|not a .lutlm", refusal(c, data[:at]))
        flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        assert re.search("damaged|cut short", refusal(c, flipped))


def test_a_message_fits_its_buffer_and_is_cut_between_characters(c):
    for size in range(1, 9):
        error = ctypes.create_string_buffer(b"?" * 10)
        assert not c.open("水水水".encode(), error, size)
        assert error.value.decode() == "水" * ((size - 1) // 3) and error.raw[size] == ord("?")
    assert not c.open(None, None, 0) and not c.open_memory(None, 9, None, 9)


def test_a_record_with_infinity_opens(c, opened):
    mixture = fixture("mixture")
    mixture._tuning["alone"] = [math.inf, math.nan]
    assert c.score(opened(mixture)[0], b"newt", 4) == pytest.approx(mixture.score("newt"))


def test_tokens_and_the_ids_that_are_not_predicted(c, opened):
    model, size = fixture("text"), c_size_t()
    (handle, state), count = opened(model), len(model.vocabulary)
    assert (c.unit(handle), c.vocabulary_size(handle)) == (b"text", count)
    for number, token in enumerate(each.encode() for each in model.vocabulary):
        assert (c.token(handle, number, ctypes.byref(size)), size.value) == (token, len(token))
        assert c.token_id(handle, token + b"?", len(token)) == number
    assert c.token_id(opened(random_model(0))[0], b"w1\xe9", 3) == 3  # in Windows-1252
    assert (
        c.token_id(handle, b"stranger", 8)
        == c.token_id(handle, None, 0)
        == model._vocabulary.unknown
    )
    assert c.token_id(handle, b"<s>", 3) == count
    following = ctypes.create_string_buffer(len(state))
    for token, score in (count, 0), (-1, -math.inf), (-2, math.nan), (count + 1, math.nan):
        np.testing.assert_equal(c.step(handle, state, token, following), score)
        assert following.raw == state.raw and c.token(handle, token, None) is None
    assert math.isnan(c.step_through(handle, state, (c_int32 * 1)(-2), 1, None))
    assert b"lutlm_token_id" in c.last_error()
    assert c.complete(handle, b"The o", 5, 3, following, 4, None) == -1
    assert b"more room" in c.last_error()


@pytest.mark.parametrize(
    ("name", "remedy"), [("subword", b"SENTENCEPIECE"), ("hugging-face", b"Hugging")]
)
def test_subwords_score_by_token_and_their_text_is_refused(c, opened, name, remedy):
    model, line = fixture(name), "newt hides upstream"
    handle, state = opened(model)
    tokens = [token.encode() for token in (*model.tokenize(line), "</s>")]
    total = sum(c.step(handle, state, c.token_id(handle, t, len(t)), state) for t in tokens)
    assert total == pytest.approx(model.score(line), abs=1e-4)
    assert math.isnan(c.score(handle, b"newt", 4)) and remedy in c.last_error()
    assert c.complete(handle, b"new", 3, 1, None, 0, None) == -1 and remedy in c.last_error()


@pytest.mark.parametrize("temperature", [1, 0.5, 3])
@pytest.mark.parametrize("name", ["tree", "gated", "ngram", "mixture"])
def test_evenly_spaced_numbers_draw_the_distribution(c, opened, name, temperature):
    model, draws = fixture(name), 2000
    handle, state = opened(model)
    drawn = [c.sample(handle, state, temperature, (n + 0.5) / draws) for n in range(draws)]
    expected = model.distribution(model.start()) ** (1 / temperature)
    counts = np.bincount(drawn, minlength=len(expected))
    np.testing.assert_allclose(counts, draws * expected / expected.sum(), atol=1.01)
    assert c.sample(handle, state, 0, 0.5) == c.sample(handle, state, 1, 1) == -1


@pytest.mark.parametrize("make", [lambda: fixture("text"), lambda: random_model(0, tokens=15_000)])
def test_threads_share_a_fresh_model(c, opened, make):
    model = make()
    lines = [line.encode() for line in random_lines(model.vocabulary, 0)]

    def answers(handle, start):
        state, words = ctypes.create_string_buffer(start.raw), ctypes.create_string_buffer(99)
        c.complete(handle, b"w", 1, 3, words, len(words), None)
        steps = [c.step(handle, state, token % 20, state) for token in range(200)]
        return words.raw, steps, [c.score(handle, line, len(line)) for line in lines]

    shared = opened(model)
    with ThreadPoolExecutor(8) as pool:
        assert (
            list(pool.map(lambda _: answers(*shared), range(16))) == [answers(*opened(model))] * 16
        )
