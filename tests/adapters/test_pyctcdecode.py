import math
import multiprocessing
import string
import warnings

import numpy as np
import pytest

import lutlm
from tests.adapters.speech import LETTERS, emissions
from tests.builders.assemblies import random_model
from tests.builders.ngrams import arpa_of, estimate, zipf_lines
from tests.paths import WORKFLOWS
from tests.requirements import peer

pyctcdecode = peer("pyctcdecode")

from lutlm.adapters import kenlm
from lutlm.adapters.pyctcdecode import LanguageModel, build_ctcdecoder, load_ctcdecoder

LABELS = ["", " ", *LETTERS]
SPOKEN = zipf_lines(12, seed=1, words=40)
HEARD = [emissions(line, LABELS, seed) for seed, line in enumerate(SPOKEN)]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return arpa_of(estimate(zipf_lines(500), 3), tmp_path_factory.mktemp("ctc") / "model.arpa")


def beams_of(decoder, logits):
    return {text: total for text, *_, total in decoder.decode_beams(logits, beam_width=10)}


def right(decoder):
    return sum(
        decoder.decode(logits, 10) == line for logits, line in zip(HEARD, SPOKEN, strict=True)
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0.8, "beta": -1.0, "unk_score_offset": -3.0},
        {"lm_score_boundary": False},
        {"unigrams": ["kaka", "loka", "mika", "stranger"]},
    ],
    ids=str,
)
def test_beams_and_their_scores_are_those_with_kenlm(path, options):
    peer("kenlm")
    theirs = pyctcdecode.build_ctcdecoder(LABELS, str(path), **options)
    ours = build_ctcdecoder(LABELS, path, **options)
    for logits in HEARD:
        expected = beams_of(theirs, logits)
        found = beams_of(ours, logits)
        assert next(iter(found)) == next(iter(expected))
        shared = [
            text for text in expected if found.get(text) == pytest.approx(expected[text], abs=1e-3)
        ]
        assert shared == list(expected)


@pytest.mark.parametrize("form", [np.asarray, np.exp])
def test_passing_over_idle_frames_changes_no_text(path, form):
    decoder, random = build_ctcdecoder(LABELS, path), np.random.default_rng(0)
    for seed, line in enumerate([*SPOKEN, "kaa  kka", "k"]):
        logits = emissions(line, LABELS, seed).astype(float) * random.choice(
            [1, 4, 4], (2 * len(line), 1)
        )
        logits = logits.repeat(random.integers(1, 4, len(logits)), 0)
        logits = form(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        stock = pyctcdecode.BeamSearchDecoderCTC.decode(decoder, logits, 5)
        assert decoder.decode(logits, 5) == stock


@pytest.mark.parametrize(("unit", "order"), [("word", 3), ("subword", 4), ("char", 7)])
def test_every_unit_mends_what_was_misheard(unit, order):
    decoder = build_ctcdecoder(LABELS, estimate(zipf_lines(500), order, unit))
    assert right(build_ctcdecoder(LABELS)) <= 4
    assert right(decoder) >= 9


def test_subword_labels():
    labels = ["", "▁ka", "▁lo", "▁mi", "ka", "lo", "mi"]
    logits = emissions(["▁ka", "ka", "▁lo", "ka"], labels, 0, misheard=0)
    logits[6, labels.index("mi")] = logits[6].max() + 0.2
    assert build_ctcdecoder(labels).decode(logits) == "kaka lomi"
    for unit in "word", "subword":
        model = estimate(zipf_lines(500), 3, unit)
        assert build_ctcdecoder(labels, model).decode(logits) == "kaka loka"


def test_an_assemblys_words_add_up_to_its_score():
    model = random_model(0)
    adapter = LanguageModel(model, alpha=0.7, beta=2)
    first, state = adapter.score(adapter.get_start_state(), "w0")
    last, after = adapter.score(state, "w9", is_last_word=True)
    assert first + last == pytest.approx(0.7 * math.log(10) * model.score("w0 w9") + 4, abs=1e-3)
    after_a_space = adapter.score(state, "w9")[0] + adapter.score(after, "", is_last_word=True)[0]
    assert after_a_space == pytest.approx(last)
    assert adapter.order > 100


def test_settings_saving_and_forked_pools(path, tmp_path):
    decoder = build_ctcdecoder(LABELS, path)
    before = beams_of(decoder, HEARD[0])
    decoder.reset_params(alpha=0.9)
    decoder.save_to_dir(str(tmp_path))
    assert beams_of(load_ctcdecoder(tmp_path), HEARD[0]) == beams_of(decoder, HEARD[0]) != before
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert decoder.decode_batch(pool, HEARD, 10) == [decoder.decode(x, 10) for x in HEARD]


def test_a_folder_that_the_stock_class_saved_opens(path, tmp_path):
    peer("kenlm")
    theirs = pyctcdecode.build_ctcdecoder(LABELS, str(path), alpha=0.9)
    theirs.save_to_dir(str(tmp_path))
    found = beams_of(load_ctcdecoder(tmp_path), HEARD[0])
    assert max(found.values()) == pytest.approx(max(beams_of(theirs, HEARD[0]).values()), abs=1e-3)
    with pytest.raises(lutlm.LutlmError, match="not a saved language model"):
        LanguageModel.load_from_dir(tmp_path)


def test_labels_in_the_other_case_are_pointed_out(path):
    with pytest.warns(lutlm.LutlmWarning, match="letter case"):
        build_ctcdecoder([label.upper() for label in LABELS], path)


@pytest.mark.parametrize("module", ["ours", "kenlm"])
def test_a_kenlm_model_is_taken_as_the_stock_class_takes_it(module):
    model = (kenlm if module == "ours" else peer(module)).Model(
        str(WORKFLOWS / "29-kenlm-object.arpa")
    )
    adapter = LanguageModel(model)
    assert adapter.score(adapter.get_start_state(), "turn")[0] == pytest.approx(1.00893, abs=1e-5)
    assert build_ctcdecoder(["", " ", *"turn"], model)._language_model.order == 3
    with pytest.raises(lutlm.LutlmError, match="A list is not a language model"):
        LanguageModel([model])


def test_the_stock_class_opens_a_saved_ngram_model(path, tmp_path):
    peer("kenlm")
    decoder = build_ctcdecoder(LABELS, path, alpha=0.9)
    decoder.save_to_dir(str(tmp_path))
    stock = pyctcdecode.BeamSearchDecoderCTC.load_from_dir(str(tmp_path))
    found, expected = (max(beams_of(each, HEARD[0]).values()) for each in (stock, decoder))
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_decoders_own_class_opens_any_model_that_it_saved(path, tmp_path):
    build_ctcdecoder(LABELS, path).save_to_dir(str(tmp_path))
    decoder = build_ctcdecoder(LABELS, estimate(zipf_lines(100), 4, "char"))
    decoder._language_model.save_to_dir(tmp_path / "language_model", "utf-8")
    opened = type(decoder).load_from_dir(str(tmp_path), "utf-8")
    assert beams_of(opened, HEARD[0]) == beams_of(decoder, HEARD[0])


@pytest.mark.slow
def test_a_processor_of_transformers_saves_the_decoder(tmp_path):
    transformers, _ = peer("transformers"), peer("kenlm")
    labels = ["<pad>", "|", *string.ascii_lowercase, "<s>", "</s>", "<unk>"]
    processor = transformers.Wav2Vec2ProcessorWithLM(
        feature_extractor=transformers.Wav2Vec2FeatureExtractor(),
        tokenizer=transformers.Wav2Vec2CTCTokenizer(WORKFLOWS / "14-decoder-save-load.vocab.json"),
        decoder=build_ctcdecoder(labels, WORKFLOWS / "14-decoder-save-load.arpa", alpha=0.7),
    )
    processor.save_pretrained(tmp_path)
    assert "Wav2Vec2ProcessorWithLM" in repr(processor)
    assert pyctcdecode.BeamSearchDecoderCTC.load_from_dir(tmp_path)._language_model.alpha == 0.7


def test_a_model_whose_words_are_not_words_is_pointed_out():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nemo = lutlm.load(WORKFLOWS / "24-nemo-offset.arpa")
    labels = ["", " ", *string.ascii_lowercase]
    for model, cause in [
        (nemo, "NeMo"),
        (estimate([" ".join(string.ascii_lowercase[3:])]), "NeMo"),
        (estimate(["▁t urn ▁a ▁l amp ▁o n"]), "subword pieces"),
        (estimate(["turn ##s ##a ##b"]), "subword pieces"),
        (estimate([" ".join(string.ascii_lowercase + "|")]), 'unit="char"'),
    ]:
        with pytest.warns(lutlm.LutlmWarning, match=cause) as caught:
            build_ctcdecoder(labels, model)
        assert len(caught) == 1
    tokenizer = WORKFLOWS / "24-nemo-offset.model"
    build_ctcdecoder(
        ["", " ", *"turnlamp"], lutlm.load(WORKFLOWS / "24-nemo-offset.arpa", tokenizer=tokenizer)
    )
    build_ctcdecoder(["", " ", *"请把风扇"], estimate(["请 把 风 扇"]))
