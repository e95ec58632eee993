import io
from contextlib import nullcontext

import pytest
import sentencepiece

import lutlm
from lutlm import LutlmWarning
from lutlm.formats.spellings import spellings_for, warn_of_missing_tokenizer
from lutlm.text.tokenizing.hugging_face import HuggingFaceTokenizer
from lutlm.text.tokenizing.tokenizers import CharacterTokenizer, SubwordTokenizer
from tests.builders.assemblies import CASES
from tests.builders.ngrams import arpa_of, estimate, hugging_face_tokenizer, zipf_lines
from tests.requirements import peer

WORKFLOWS = CASES / "workflows"
CHARACTERS, SURFACE, NEMO = (
    WORKFLOWS / f"{name}.arpa"
    for name in ("07-char-arpa-boundary", "08-sentencepiece-surface", "24-nemo-offset")
)
CORPUS = [*zipf_lines(100), "kaka é loka", "kaka 水水", "é"]
LINES = [*zipf_lines(20, seed=1), "kaka é", "水水 é水 ß"]


def sentencepiece_file(path, size=60, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(zipf_lines(100)),
        model_writer=model,
        vocab_size=size,
        model_type="bpe",
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def as_nemo_writes(ids):
    return " ".join(chr(100 + number) for number in ids)


def check_against_kenlm(cut, tokenizer, folder):
    path = arpa_of(estimate(list(map(cut, CORPUS)), 3), folder / "model.arpa")
    theirs, ours = peer("kenlm").Model(str(path)), lutlm.load(path, tokenizer=tokenizer)
    expected = pytest.approx([theirs.score(cut(line)) for line in LINES], abs=1e-4)
    assert ours.score_batch(LINES) == expected
    ours.save(folder / "model.lutlm")
    assert lutlm.load(folder / "model.lutlm").score_batch(LINES) == expected
    stepped = (ours.step(ours.state_after(line), "</s>")[0] for line in LINES)
    ends = [list(theirs.full_scores(cut(line)))[-1][0] for line in LINES]
    assert list(stepped) == pytest.approx(ends, abs=1e-4)


@pytest.mark.parametrize("space", ["|", "\u2581", "<space>", "<SPACE>", "<U+0020>"])
def test_a_character_models_space_is_found(space, tmp_path):
    (tmp_path / "model.arpa").write_text(CHARACTERS.read_text().replace("|", space), "utf-8")
    is_guess = len(space) == 1
    with pytest.warns(LutlmWarning, match="read as the space") if is_guess else nullcontext():
        model = lutlm.load(tmp_path / "model.arpa", unit="char")
    scores = model.score_batch(["turn the lamp on", "switch the lamp off"])
    assert scores == pytest.approx([-1.70513, -3.75078], abs=1e-5)


def test_a_space_that_is_in_doubt_is_pointed_out():
    def spellings(words):
        return spellings_for(CharacterTokenizer(), set(words).__contains__, "model")

    assert spellings(["|", "_", "<space>"]) == {" ": "<space>"}
    assert spellings("ACGT") == spellings("etaoin\u7684") == {}
    with pytest.warns(LutlmWarning, match="no token for the space"):
        assert spellings("etaoin#") == {}
    for words in "AB|(&", "a|\u9996":  # where the sign is surely itself
        with pytest.warns(LutlmWarning, match="no token for the space"):
            assert spellings(words) == {}
    with pytest.warns(LutlmWarning, match="'_' is read as the space"):
        assert spellings("a_") == {" ": "_"}
    with pytest.warns(LutlmWarning, match="NeMo"):
        lutlm.load(NEMO, unit="char")


@pytest.mark.parametrize(
    ("path", "other", "scores"),
    [
        (SURFACE, "turn the café lamp on", [-1.50568, -2.85837]),
        (NEMO, "on lamp the turn", [-1.39454, -7.36363]),
    ],
)
def test_subword_models_of_other_programs(path, other, scores):
    model = lutlm.load(path, tokenizer=path.with_suffix(".model"))
    assert model.score_batch(["turn the lamp on", other]) == pytest.approx(scores, abs=1e-5)
    with pytest.warns(LutlmWarning, match="give its tokenizer"):
        warn_of_missing_tokenizer(lutlm.load(path).vocabulary.__contains__, "model")


@pytest.mark.parametrize("options", [{}, {"unk_piece": "[UNK]", "unk_id": 3}], ids=str)
def test_sentencepiece_as_cc_net_and_nemo_use_it(options, tmp_path):
    pieces = sentencepiece_file(path := tmp_path / "pieces.model", **options)
    check_against_kenlm(lambda line: " ".join(pieces.encode_as_pieces(line)), path, tmp_path)
    check_against_kenlm(lambda line: as_nemo_writes(pieces.encode(line)), path, tmp_path)


def test_nemos_characters_for_a_hugging_face_tokenizer(tmp_path):
    pieces = hugging_face_tokenizer()
    check_against_kenlm(lambda line: as_nemo_writes(pieces.encode(line).ids), pieces, tmp_path)


def test_a_tokenizer_that_does_not_fit_is_pointed_out(tmp_path):
    words = {"a", "e", "the", "ka"}.__contains__
    warn_of_missing_tokenizer(words, "model")
    warn_of_missing_tokenizer(set("{}de").__contains__, "model")
    small = SubwordTokenizer(SURFACE.with_suffix(".model").read_bytes())
    for tokenizer in small, HuggingFaceTokenizer.from_object(hugging_face_tokenizer()):
        with pytest.warns(LutlmWarning, match="not made of this tokenizer's pieces"):
            assert spellings_for(tokenizer, words, "model") == {}
    with pytest.warns(LutlmWarning, match="more pieces than"):
        spellings_for(small, set(map(chr, range(100, 200))).__contains__, "model")
    sentencepiece_file(tmp_path / "other.model")
    with pytest.warns(LutlmWarning, match="never gives"):
        lutlm.load(SURFACE, tokenizer=tmp_path / "other.model")
