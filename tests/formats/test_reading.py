import contextlib
import copy
import gzip
import json
import random

import numpy as np
import pytest

import lutlm
from lutlm.core import container
from lutlm.core.kinds import KINDS
from lutlm.errors import ModelFileError, OptionError
from lutlm.formats.reading import _MAPPED_KINDS
from tests.builders.assemblies import random_lines, random_model
from tests.formats.kenlm.making import FILES
from tests.paths import FIXTURES
from tests.requirements import peer

SCORES = json.loads((FIXTURES / "v1-scores.json").read_text())


def test_saving_and_loading_changes_nothing(tmp_path):
    model = random_model(0)
    model.save(tmp_path / "first")
    loaded = lutlm.load(str(tmp_path / "first"))
    loaded.save(tmp_path / "second")
    lines = random_lines(model.vocabulary, 0)
    assert loaded.score_batch(lines).tolist() == model.score_batch(lines).tolist()
    assert loaded.start() == model.start()
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert model.info()["bytes"] == (tmp_path / "first").stat().st_size


@pytest.mark.parametrize("name", SCORES)
def test_version_1_files_give_the_scores_they_always_gave(kernel, name):
    scores, model = SCORES[name], lutlm.load(FIXTURES / f"v1-{name}.lutlm")
    assert model.score_batch(scores) == pytest.approx(list(scores.values()), abs=1e-4)


def test_a_version_2_file_gives_the_very_scores_it_always_gave(kernel):
    scores = json.loads((FIXTURES / "v2-scores.json").read_text())
    assert lutlm.load(FIXTURES / "v2-tree.lutlm").score_batch(scores).tolist() == [*scores.values()]


@pytest.mark.slow
def test_a_version_2_file_of_raw_text_gives_the_answers_it_always_gave(kernel):
    known = json.loads((FIXTURES / "v2-text.json").read_text("utf-8"))
    model, lines = lutlm.load(FIXTURES / "v2-text.lutlm"), list(known["tokens"])
    assert {line: model.tokenize(line) for line in lines} == known["tokens"]
    assert model.score_batch(lines).tolist() == known["scores"]
    assert lutlm.tasks.document_perplexities(model, lines) == pytest.approx(known["filtered"])
    personal = lutlm.personalise(model, layer=FIXTURES / "v2.layer")
    assert personal.complete("We saw a qu", 1)[0][0] == "quokka"
    assert lutlm.load(FIXTURES / "v2-personal.lutlm").complete("the qu", 1)[0][0] == "quokka"


def test_an_older_kind_of_model_is_still_saved_as_version_1(tmp_path):
    lutlm.load(FIXTURES / "v1-mixture.lutlm").save(tmp_path / "model")
    assert container.read(tmp_path / "model").version == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "does not exist"),
        (".", "cannot be read"),
        ("v1-scores.json", "not a lutlm model"),
        ("v1.checkpoint", "--resume"),
    ],
)
def test_what_is_not_a_model_is_refused(name, message):
    with pytest.raises(ModelFileError, match=message):
        lutlm.load(FIXTURES / name)


def test_a_bad_setting_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setenv("LUTLM_KERNEL", "abacus")
    with pytest.raises(OptionError, match=r"^LUTLM_KERNEL"):
        lutlm.load(FIXTURES / "v1-word.lutlm")


def test_an_unknown_kind_asks_for_an_upgrade(tmp_path):
    container.write(tmp_path / "file", container.Contents("oracle", {}, {}))
    with pytest.raises(ModelFileError, match=r"oracle.*upgrade"):
        lutlm.load(tmp_path / "file")


def survivors_of_damage(contents, path):
    """Change a file behind its checksum in 300 ways, and return the models that still load."""
    chance, models = random.Random(0), []
    for _ in range(300):
        description, arrays = copy.deepcopy(contents.description), dict(contents.arrays)
        name = chance.choice([name for name in sorted(arrays) if arrays[name].size])
        match chance.randrange(4):
            case 0:
                part = chance.choice(description.get("stages", [description]))
                part[chance.choice(sorted(part))] = chance.choice([-1, 64, [], None, "value0"])
            case 1 if "stages" in description:
                chance.shuffle(description["stages"])
            case 1 | 2:
                arrays[name] = chance.choice(
                    [arrays[name][1:], arrays[name][None], *arrays.values()]
                )
            case 3:
                arrays[name] = arrays[name].copy()
                flat = arrays[name].reshape(-1).view(np.uint8)
                flat[chance.randrange(len(flat))] = chance.randrange(256)
        container.write(path, container.Contents(contents.kind, description, arrays))
        with contextlib.suppress(ModelFileError):
            models.append(lutlm.load(path))
    assert 0 < len(models) < 200
    return models


@pytest.mark.slow
def test_an_assembly_changed_behind_its_checksum_is_refused_or_sound(tmp_path):
    for model in survivors_of_damage(random_model(0)._to_contents(), tmp_path / "file"):
        assert model.distribution(model.state_after("w0 w9")).sum() == pytest.approx(1, 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["layers", "by-hand", "baseline"])
def test_other_families_changed_behind_their_checksums_are_refused_or_sound(name, tmp_path):
    contents = container.read(FIXTURES / f"v1-{name}.lutlm")
    for model in survivors_of_damage(contents, tmp_path / "file"):
        state = model.state_after("otter swims a b")
        assert model.distribution(state).sum() == pytest.approx(1, 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ngram", "mixture"])
def test_ngrams_and_mixtures_changed_behind_their_checksums_are_refused_or_sound(name, tmp_path):
    contents = container.read(FIXTURES / f"v1-{name}.lutlm")
    for model in survivors_of_damage(contents, tmp_path / "file"):
        line = "otter swims upstream says the stranger"
        assert not np.isnan(model.score_batch([line, ""])).any()
        assert len(model.distribution(model.state_after(line))) == len(model.vocabulary)


FINITE_STATE_FIXTURES = ["automaton", "backoff-automaton", "network"]


@pytest.mark.parametrize("kind", FINITE_STATE_FIXTURES)
def test_version_1_automata_and_networks_give_their_worked_probabilities(kind):
    line, probability = ("a b", 0.7 * 0.5 * 0.05) if "backoff" in kind else ("abab", 0.01134)
    model = lutlm.load(FIXTURES / f"v1-{kind}.lutlm")
    assert (model.kind, 10 ** model.score(line)) == (kind, pytest.approx(probability, rel=1e-12))


@pytest.mark.slow
@pytest.mark.parametrize("kind", FINITE_STATE_FIXTURES)
def test_an_automaton_or_network_changed_behind_its_checksum_is_refused_or_sound(kind, tmp_path):
    for model in survivors_of_damage(
        container.read(FIXTURES / f"v1-{kind}.lutlm"), tmp_path / "file"
    ):
        assert (model.score_batch(["", "a b", "abab"]) <= 0).all()
        assert model.info()["kind"] == kind


def test_a_binary_openfst_file_is_recognised(tmp_path):
    (tmp_path / "model.fst").write_bytes(b"\xd6\xfd\xb2\x7e\x06\0\0\0vector")
    with pytest.raises(ModelFileError, match="fstprint"):
        lutlm.load(tmp_path / "model.fst")


@pytest.mark.parametrize("number", [2**64, 1e308, 1e-320])
@pytest.mark.parametrize("setting", ["weight", "band_factors"])
def test_a_mixtures_weights_are_held_to_what_floats_can_multiply(setting, number, tmp_path):
    contents = container.read(FIXTURES / "v1-mixture.lutlm")
    ngram = contents.description["models"][0]
    ngram[setting] = number if setting == "weight" else [number] * 17
    container.write(tmp_path / "file", contents)
    with pytest.raises(ModelFileError, match="out of range"):
        lutlm.load(tmp_path / "file")


def test_pieces_that_are_not_utf8_are_refused(tmp_path):
    contents = container.read(FIXTURES / "v1-subword.lutlm")
    pieces = contents.arrays["sentencepiece"].tobytes().replace(b"newt", b"ne\xfft")
    contents.arrays["sentencepiece"] = np.frombuffer(pieces, np.uint8)
    container.write(tmp_path / "file", contents)
    with pytest.raises(ModelFileError, match="tokenizer is invalid"):
        lutlm.load(tmp_path / "file").score("newt")


@pytest.mark.parametrize(
    ("opening", "words"),
    [
        (
            (FIXTURES.parent / "cases/workflows/16-packed-model.tgz").read_bytes(),
            "tar archive; unpack",
        ),
        (b"PK\x03\x04\x14\0\0\0", "zip archive"),
        (b"%PDF-1.7\n", "PDF document, not a model"),
        (
            gzip.compress((FIXTURES / "v1-ngram.lutlm").read_bytes()),
            "lutlm model that is compressed",
        ),
        (b"Trie Language Model\x03\x5b\0\0\0", "sphinx_lm_convert"),
        (b"\x11\0\0\0Darpa Trigram LM\0", "sphinx_lm_convert"),
        (b"SRILM_BINARY_NGRAM_002\nmaxorder 3\n", "ngram -write-lm"),
        (b"blmt 3 12 40 50\n", "compile-lm"),
        (b"\0B<ConstArpaLm> <LmInfo> ", "G.carpa"),
        ((FILES / "ccnet.sp.model").read_bytes(), "give it as --tokenizer"),
    ],
    ids=range(10),
)
def test_a_model_in_a_wrapper_or_another_programs_form_is_named(opening, words, tmp_path):
    (tmp_path / "model").write_bytes(opening)
    with pytest.raises(ModelFileError, match=words):
        lutlm.load(tmp_path / "model")


def test_a_version_2_file_with_a_kenlm_binary_gives_the_score_it_always_gave():
    expected = peer("kenlm").Model(str(FILES / "bigram-trie.bin")).score("kaka loka stranger")
    assert lutlm.load(FIXTURES / "v2-kenlm.lutlm").score("KAKA loka stranger") == expected


def test_the_kinds_that_are_mapped_are_kinds_that_exist():
    assert set(_MAPPED_KINDS) <= set(KINDS)
