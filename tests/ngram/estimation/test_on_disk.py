import errno
import gzip
import os
import sys
import tempfile
import warnings

import numpy as np
import pytest

import lutlm
from lutlm.core import container
from lutlm.errors import OptionError, OutputError, TooLargeError
from lutlm.ngram import backoff_model
from lutlm.ngram.estimation import budget, scratch
from lutlm.support import memory
from lutlm.tasks.counting import write_ngram
from tests.builders.ngrams import WORDS, estimate, kneser_ney_by_the_book, parse_arpa, zipf_lines
from tests.ngram.estimation.test_estimator import LMPLZ


@pytest.fixture
def write_in_parts(monkeypatch):
    def write(sizes, *arguments, **options):
        space = scratch.Workspace(True, *sizes)
        monkeypatch.setattr(budget.MemoryBudget, "workspace", lambda *_: space)
        monkeypatch.setattr(container, "_ROWS_PER_PART", space.part)
        monkeypatch.setattr(backoff_model, "_BYTES_PER_PART", 100 * space.part)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(fall back|cannot record|KenLM refuses)")
            return write_ngram(*arguments, memory="1G", **options)

    return write


def assert_same_entries(path, expected):
    ours = parse_arpa(path.read_text())
    assert ours.keys() == expected.keys()
    np.testing.assert_allclose([ours[gram] for gram in expected], list(expected.values()), 0, 2e-6)


@pytest.mark.parametrize(
    ("name", "order", "prune"),
    [("4", 4, ()), ("4-prune-0-1", 4, (0, 1)), ("3-prune-1-1-2", 3, (1, 1, 2)), ("1", 1, ())],
)
def test_every_entry_is_lmplzs(name, order, prune, tmp_path, write_in_parts):
    theirs = parse_arpa(gzip.decompress((LMPLZ / f"{name}.arpa.gz").read_bytes()).decode())
    corpus, output = LMPLZ / "corpus.txt.gz", tmp_path / "model.arpa"
    assert write_in_parts((900, 70, 300), corpus, output, order, prune=prune) == len(theirs)
    assert_same_entries(output, theirs)


@pytest.mark.parametrize("seed", range(18))
def test_every_entry_follows_the_formulas_wherever_the_parts_are_cut(
    seed, tmp_path, write_in_parts
):
    lines = zipf_lines([1, 6, 20][seed % 3], seed, words=[1, 2, 20, 300][seed % 4])
    lines += ["", "<unk> kaka <unk>", "kaka " * 30][: seed % 5]
    order, sizes = [1, 2, 3, 5, 12][seed // 4], np.random.default_rng(seed).integers(1, 12, 3)
    output = tmp_path / "model.arpa"
    write_in_parts(sizes.tolist(), iter(lines), output, order, keep_empty_lines=True)
    assert_same_entries(output, kneser_ney_by_the_book(lines, order))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"order": 1},
        {"order": 40},
        {"prune": (2, 2, 5)},
        {"prune": (10_000,)},
        {"vocabulary_size": 20},
        {"unit": "char", "order": 7},
        {"unit": "subword"},
        {"unit": "text", "fold": "lower"},
    ],
    ids=str,
)
def test_the_file_is_the_one_made_in_memory(options, tmp_path, write_in_parts):
    lines = zipf_lines(100) + [f"Kaka, {word}" for word in WORDS[:100]]
    estimate(lines, **options).save(tmp_path / "whole")
    write_in_parts((500, 60, 150), iter(lines), tmp_path / "parts", **options)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("2G", 2 << 30),
        ("2gb", 2 << 30),
        ("1.5 GiB", 3 << 29),
        ("500M", 500 << 20),
        ("4096K", 4 << 20),
        ("1T", 1 << 40),
        ("700b", 700),
        (700, 700),
        ("80%", 1600),
    ],
)
def test_sizes_are_read_as_lmplz_reads_them(size, expected, monkeypatch):
    monkeypatch.setattr(memory, "usable_bytes", lambda: 1000)  # which is half
    assert budget.bytes_in(size) == expected


@pytest.mark.parametrize("size", ["2000", "", "G", "-1G", "2,5G", "101%", "lots", -1])
def test_other_sizes_are_refused(size):
    with pytest.raises(OptionError, match="such as 2G"):
        budget.bytes_in(size)


def test_a_budget_that_is_too_small_is_refused_with_what_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "_resident_bytes", lambda: 50 << 20)
    monkeypatch.setattr(budget, "_peak_bytes", lambda: 0)
    with pytest.raises(TooLargeError, match="at least 66M of memory, and the budget is 20M"):
        write_ngram(tmp_path / "never read", tmp_path / "model", memory="20M")
    with pytest.raises(TooLargeError, match=r"vocabulary of 20,003.*larger --memory"):
        write_ngram((f"a w{n}" for n in range(20_000)), tmp_path / "model", memory="70M")
    assert not any(tmp_path.iterdir())


def test_reading_stops_once_it_has_passed_the_budget(tmp_path, monkeypatch):
    lines = (f"a w{n}" for n in range(100_000))
    sizes = iter(range(50 << 20, 1 << 30, 10 << 20))
    monkeypatch.setattr(budget, "_resident_bytes", sizes.__next__)
    with pytest.raises(TooLargeError, match="first 32,768 lines"):
        write_ngram(lines, tmp_path / "model", memory="90M")


def test_a_budget_that_was_passed_all_the_same_is_owned_up_to(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "_resident_bytes", lambda: 50 << 20)
    monkeypatch.setattr(budget, "_peak_bytes", iter([50 << 20, 60 << 20, 130 << 20]).__next__)
    with pytest.warns(lutlm.LutlmWarning, match="took 130M"):
        write_ngram(LMPLZ / "corpus.txt.gz", tmp_path / "model", 1, memory="100M")


def test_only_what_can_be_streamed_is_written(tmp_path):
    with pytest.raises(OutputError, match=r"write a \.lutlm or \.arpa"):
        write_ngram(tmp_path / "never read", tmp_path / "G.fst.txt", memory="1G")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("good_files", range(2, 7))
def test_a_full_disk_is_named_and_nothing_is_left(
    good_files, tmp_path, monkeypatch, write_in_parts
):
    files, real = [], tempfile.TemporaryFile

    def temporary_file(**options):
        is_good = len(files) < good_files
        files.append(real(**options) if is_good else open("/dev/full", "r+b", 0))  # noqa: SIM115
        return files[-1]

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", temporary_file)
    with pytest.raises(OutputError, match=f"{os.strerror(errno.ENOSPC)}.*TMPDIR") as raised:
        write_in_parts((500, 60, 50), iter(zipf_lines(50)), tmp_path / "model", 3)
    assert str(tmp_path) in str(raised.value)
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs files with no name")
def test_a_kill_would_leave_nothing_while_the_file_is_written(
    tmp_path, monkeypatch, write_in_parts
):
    seen, read = [], scratch.ScratchFile.read_into

    def looking(*arguments):
        seen.extend(tmp_path.iterdir())
        read(*arguments)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(scratch.ScratchFile, "read_into", looking)
    write_in_parts((500, 60, 50), iter(zipf_lines(50)), tmp_path / "model.arpa", 3)
    assert not seen
