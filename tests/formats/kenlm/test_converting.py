import pytest

import lutlm
from lutlm.ngram import backoff_model
from tests.builders.ngrams import parse_arpa, zipf_lines
from tests.formats.kenlm.making import FILES, LINES
from tests.requirements import peer

TEXT = [*zipf_lines(100, seed=1, words=45), *LINES]


@pytest.mark.parametrize("name", ["trie", "array-trie"])
@pytest.mark.parametrize("part", [200, 1 << 21])
def test_a_trie_gives_back_its_arpa_file(name, part, tmp_path, monkeypatch):
    monkeypatch.setattr(backoff_model, "_BYTES_PER_PART", part)
    lutlm.formats.write(lutlm.load(FILES / f"{name}.bin"), tmp_path / "back.arpa")
    back, source = (path.read_text() for path in (tmp_path / "back.arpa", FILES / "source.arpa"))
    assert parse_arpa(back) == parse_arpa(source)
    assert sorted(back.split("\n")) == sorted(source.split("\n"))


@pytest.mark.parametrize("name", ["quantised-trie", "gaps-trie", "bigram-trie"])
def test_kenlm_scores_the_arpa_file_as_it_does_the_trie(name, tmp_path):
    model = lutlm.load(FILES / f"{name}.bin")
    lutlm.formats.write(model, tmp_path / "back.arpa")
    before, after = map(
        peer("kenlm").Model, map(str, [FILES / f"{name}.bin", tmp_path / "back.arpa"])
    )
    expected = pytest.approx(list(map(before.score, TEXT)), abs=1e-4)
    assert list(map(after.score, TEXT)) == expected
    assert lutlm.tasks.to_ngram(model).score_batch(TEXT) == expected


def test_a_trie_is_an_automaton_like_other_ngrams(tmp_path):
    model = lutlm.load(FILES / "trie.bin")
    lutlm.formats.write(model, tmp_path / "g.fst.txt")
    expected = pytest.approx(model.score_batch(TEXT), abs=1e-4)
    assert lutlm.load(tmp_path / "g.fst.txt").score_batch(TEXT) == expected
    assert lutlm.automata.check(model).tight


@pytest.mark.parametrize("name", ["back.arpa", "g.fst.txt", "g.dot"])
def test_a_probing_file_cannot_list_its_ngrams(name, tmp_path):
    with pytest.raises(lutlm.LutlmError, match="probing binary, which holds only hashes"):
        lutlm.formats.write(lutlm.load(FILES / "probing.bin"), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "normalised"),
    [
        ("trie.bin", True),
        ("probing.bin", None),
        ("coqui.scorer", False),
        ("no-unk-probing.bin", False),
    ],
)
def test_only_what_is_proven_is_called_normalised(name, normalised):
    assert lutlm.automata.check(lutlm.load(FILES / name)).normalised is normalised


def test_mixing_tells_of_a_quantised_model_that_is_not_normalised():
    with pytest.warns(lutlm.LutlmWarning, match="Model 2 is not normalised.*mixed as it is"):
        mixture = lutlm.mix([FILES / "probing.bin", FILES / "quantised-trie.bin"])
    assert not lutlm.automata.check(mixture).normalised


def test_words_without_spellings_need_a_list(tmp_path):
    model, words = lutlm.load(FILES / "coqui.scorer"), tmp_path / "words.txt"
    for call in (
        model.sample,
        lambda: model.complete("ka"),
        lambda: lutlm.formats.write(model, tmp_path / "back.arpa"),
    ):
        with pytest.raises(lutlm.LutlmError, match=r"only hashes of .* --symbols"):
            call()
    words.write_text("\n".join(LINES[:-1]))
    with pytest.warns(lutlm.LutlmWarning, match="lacks 1 of the words"):
        lutlm.load(FILES / "coqui.scorer", symbols=words)
    words.write_text("\r\n".join(LINES), "utf-16")
    lutlm.formats.write(lutlm.load(FILES / "coqui.scorer", symbols=words), tmp_path / "back.arpa")
    expected = pytest.approx(model.score_batch(TEXT), abs=1e-4)
    assert lutlm.load(tmp_path / "back.arpa").score_batch(TEXT) == expected
    with pytest.raises(lutlm.LutlmError, match="spells its own words"):
        lutlm.load(FILES / "trie.bin", symbols=words)
