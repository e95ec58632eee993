"""Larger binaries than the project keeps, straight from KenLM's `build_binary`."""

import gzip
import struct

import pytest

import lutlm
from tests.builders.ngrams import arpa_of, arpa_text, estimate, parse_arpa, zipf_lines
from tests.formats.kenlm.comparing import check_against_kenlm, check_distribution
from tests.formats.kenlm.making import TYPES, build, with_gaps
from tests.requirements import data_folder

OPTIONS = *TYPES.values(), "-v", "-p 1.2", "-q 2 trie", "-q 20 -b 11 -a 1 -v trie", "-a 0 trie"


@pytest.fixture(scope="module", params=[2, 3, 5, 6])
def arpa(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("arpa") / "model.arpa"
    order = request.param
    arpa_of(estimate(zipf_lines(20_000), order, prune=[0, order % 2]), path)
    path.write_text(arpa_text(with_gaps(parse_arpa(path.read_text()))))
    return path


@pytest.mark.parametrize("options", OPTIONS)
def test_every_option_and_order(arpa, options, tmp_path):
    lines = [*zipf_lines(1500, seed=1, words=320), " ".join(zipf_lines(400))]
    path = build(arpa, options, tmp_path / "model.bin")
    theirs, ours = check_against_kenlm(path, lines)
    check_distribution(theirs, ours, lines[0], lines[-1].split())
    if "trie" in options and "-v" not in options:
        lutlm.formats.write(ours, tmp_path / "back.arpa")
        check_against_kenlm(build(tmp_path / "back.arpa", "", tmp_path / "back.bin"), lines)
        found = lutlm.load(tmp_path / "back.bin").score_batch(lines)
        assert found == pytest.approx(ours.score_batch(lines), abs=1e-4, rel=1e-6)


def test_a_table_whose_size_rounds_otherwise_in_a_float(arpa, tmp_path):
    count = lutlm.load(arpa).info()["ngrams"]["2"]
    as_float = lambda number: struct.unpack("f", struct.pack("f", number))[0]  # noqa: E731
    multipliers = (as_float(buckets / count) for buckets in range(2 * count, 3 * count))
    odd = next(p for p in multipliers if int(p * count) != int(as_float(p * count)))
    check_against_kenlm(build(arpa, f"-p {odd!r}", tmp_path / "m.bin"), zipf_lines(300, seed=1))


@pytest.mark.parametrize("options", ["", "-a 255 -q 8 -v trie"])
def test_penn_treebank(options, tmp_path):
    train, test = (
        gzip.decompress(next(data_folder("ptb").glob(f"*{name}*")).read_bytes()).decode()
        for name in ("train", "test")
    )
    arpa = arpa_of(estimate(train.splitlines(), 5), tmp_path / "ptb.arpa")
    check_against_kenlm(build(arpa, options, tmp_path / "ptb.bin"), test.splitlines())
