import copy
import pickle
import shutil

import numpy as np
import pytest

import lutlm
from lutlm.adapters import kenlm
from lutlm.support import extension
from tests.builders.ngrams import estimate, zipf_lines
from tests.builders.raw_text import raw_lines
from tests.formats.kenlm.comparing import check_against_kenlm, check_distribution
from tests.formats.kenlm.making import FILES, LINES, TYPES
from tests.requirements import peer

# One is long enough to cross several chunks.
TEXT = [*zipf_lines(150, seed=1, words=45), *LINES, "", "<UNK> é", " ".join(LINES * 2)]
WORDS = sorted({*" ".join(LINES).split(), "</s>"})
HASHED = "probing-no-strings.bin", "coqui.scorer"
OTHERS = "gaps-probing", "gaps-trie", "bigram-trie", "no-unk-probing"
NAMES = [*(f"{name}.bin" for name in (*TYPES, *OTHERS)), *HASHED]


@pytest.mark.parametrize("name", NAMES)
def test_scores_and_distributions_are_kenlms(name):
    theirs, ours = check_against_kenlm(FILES / name, TEXT)
    known = [word for word in WORDS if word in theirs]
    assert [word for word in WORDS if word in ours.vocabulary and word != "<unk>"] == known
    assert "stranger" not in ours.vocabulary and "stranger" not in kenlm.Model(ours)
    for line in LINES[:6]:
        check_distribution(theirs, ours, line[: line.rfind(" ") + 1], known)


@pytest.mark.parametrize("name", TYPES)
def test_info_tells_the_type(name):
    info, source = (
        lutlm.load(FILES / f"{name}.bin").info(),
        lutlm.load(FILES / "source.arpa").info(),
    )
    assert info["type"].replace(" ", "-") == name
    assert info["bytes"] == (FILES / f"{name}.bin").stat().st_size
    assert all(info[key] == source[key] for key in ("order", "ngrams", "vocabulary"))


def test_a_scorer_tells_its_weights():
    info = lutlm.load(FILES / "coqui.scorer").info()
    assert (info["alpha"], info["beta"]) == (0.75, 1.85)


def test_a_unit_that_does_not_suit_a_file_without_strings_gets_a_warning(tmp_path):
    with pytest.warns(lutlm.LutlmWarning, match="37 words that this unit"):
        lutlm.load(FILES / "coqui.scorer", unit="char")
    data = (FILES / "coqui.scorer").read_bytes().replace(b"EIRT\6\0\0\0\0", b"EIRT\6\0\0\0\1")
    (tmp_path / "characters.scorer").write_bytes(data)
    with pytest.warns(lutlm.LutlmWarning, match="scorer of characters"):
        lutlm.load(tmp_path / "characters.scorer")


def test_words_are_hashed_as_kenlm_hashes_them():
    assert extension.core.hashed_token("<s>") == "<hash 00758639bd217e70>"
    assert extension.core.hashed_token("international") == "<hash 9468bbed45e54939>"


@pytest.mark.parametrize("name", ["probing.bin", "quantised-array-trie.bin"])
def test_states_merge_just_when_kenlms_do(name):
    def states(module):
        model, found = module.Model(str(FILES / name)), []
        for line in TEXT[:60]:
            model.BeginSentenceWrite(state := module.State())
            for word in line.split():
                model.BaseScore(state, word, state := module.State())
                found.append(state.__copy__())
        return list(map(found.index, found))

    assert states(kenlm) == states(peer("kenlm"))


def test_a_file_without_markers_takes_them_as_unknown():
    model = lutlm.load(FILES / "no-markers-trie.bin")
    assert model.score("kaka") == pytest.approx(
        model.step(model.state_after("?"), "kaka")[0]
        + model.step(model.state_after("kaka"), "?")[0]
    )
    with pytest.raises(lutlm.LutlmError, match="lacks <s> or </s>"):
        lutlm.tasks.to_ngram(model)


def test_words_that_are_not_utf8_are_read_as_text_is():
    theirs = peer("kenlm").Model(str(FILES / "stray-bytes-probing.bin"))
    with pytest.warns(lutlm.LutlmWarning, match="not UTF-8.*iconv"):
        ours = lutlm.load(FILES / "stray-bytes-probing.bin")
    assert ours.score(b"caf\xe9") == ours.score("café") == theirs.score(b"caf\xe9")
    assert ours.score("naïve") == theirs.score("naïve") != theirs.score(b"na\xefve")


def test_a_very_long_line_keeps_its_precision():
    model = lutlm.load(FILES / "probing.bin")
    exact = model._score_ids(
        *model._vocabulary.encode(["kaka loka " * 1_000_000]), per_token=True
    ).sum()
    assert model.score("kaka loka " * 1_000_000) == pytest.approx(exact, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["probing.bin", "trie.bin", "probing-no-strings.bin"])
def test_it_mixes_as_its_arpa_file_does(name, tmp_path):
    other, tune = estimate(zipf_lines(60, seed=2, words=60), 2), zipf_lines(2500, 3, words=60)
    expected = lutlm.mix([FILES / "source.arpa", other], tune)
    lutlm.mix([FILES / name, other], tune).save(tmp_path / "both.lutlm")
    mixture = lutlm.load(tmp_path / "both.lutlm")
    assert mixture.info()["weights_follow_context"]
    assert len(mixture.vocabulary) == len(expected.vocabulary)
    assert mixture.score_batch(TEXT[:-1]) == pytest.approx(
        expected.score_batch(TEXT[:-1]), abs=1e-4
    )
    assert mixture.distribution(mixture.state_after("kaka")).sum() == pytest.approx(1, abs=1e-5)


def test_it_predicts_as_its_arpa_file_does():
    ours, source = lutlm.load(FILES / "probing.bin"), lutlm.load(FILES / "source.arpa")
    assert dict(ours.top(ours.start(), 3)) == pytest.approx(dict(source.top(source.start(), 3)))
    assert dict(ours.complete("kaka lo")) == pytest.approx(dict(source.complete("kaka lo")))
    assert set(ours.sample(1).split()) <= set(WORDS)


def test_a_pickle_names_the_file_and_notices_a_change(tmp_path):
    path = shutil.copy(FILES / "trie.bin", tmp_path / "model.bin")
    model = lutlm.load(path, fold="lower")
    pickled = pickle.dumps(model)
    assert (FILES / "trie.bin").read_bytes()[-2000:-1000] not in pickled
    twin = pickle.loads(pickled)
    assert twin.step(model.state_after("KAKA"), "loka") == model.step(
        twin.state_after("kaka"), "loka"
    )
    assert copy.deepcopy(model).score("KAKA") == model.score("kaka")
    shutil.copy(FILES / "array-trie.bin", tmp_path / "other.bin").replace(path)
    with pytest.raises(lutlm.LutlmError, match="has changed"):
        pickle.loads(pickled)
    with pytest.raises(lutlm.LutlmError, match="another model"):
        lutlm.load(path).step(model.start(), "kaka")


def test_the_file_is_mapped_and_not_copied(tmp_path):
    import psutil

    path = shutil.copy(FILES / "probing.bin", tmp_path / "mapped.bin")
    model = lutlm.load(path)
    assert str(path) in {each.path for each in psutil.Process().memory_maps()}
    assert not model._binary.flags.owndata


@pytest.mark.parametrize("name", ["rest-probing.bin", "coqui.scorer"])
def test_it_can_be_saved_with_its_folding(name, tmp_path):
    lutlm.load(FILES / name, fold="lower").save(tmp_path / "model.lutlm")
    saved = pickle.loads(pickle.dumps(lutlm.load(tmp_path / "model.lutlm")))
    lines = TEXT[:50]
    expected = lutlm.load(FILES / name).score_batch(lines)
    assert np.array_equal(saved.score_batch([line.upper() for line in lines]), expected)


def test_nemos_trie_scores_text_by_its_tokenizer():
    cutter = peer("sentencepiece").SentencePieceProcessor(str(FILES / "ccnet.sp.model"))
    theirs = peer("kenlm").Model(str(FILES / "nemo.trie"))
    ours = lutlm.load(FILES / "nemo.trie", tokenizer=FILES / "ccnet.sp.model")
    for line in (line.lower() for line in raw_lines(30, seed=1)):
        assert ours.score(line) == theirs.score(" ".join(chr(100 + n) for n in cutter.encode(line)))
    with pytest.warns(lutlm.LutlmWarning, match="NeMo"):
        lutlm.load(FILES / "nemo.trie")
