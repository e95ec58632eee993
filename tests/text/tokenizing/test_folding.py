import pickle
import random
import unicodedata

import pytest

import lutlm
from lutlm.adapters import kenlm
from lutlm.core import container
from lutlm.errors import LutlmWarning, ModelFileError, OptionError
from lutlm.text.tokenizing.folding import STEPS, Folding
from lutlm.text.tokenizing.unicode_tables import characters_in, pack_changes
from tests.builders.ngrams import estimate
from tests.builders.raw_text import raw_lines
from tests.requirements import peer

HANGUL = "가각한\u1100\u1161\u11a7\u11a8\u1112\u1175\u11c2"
AWKWARD = "aeAoOsSΣΣΑσω'.:, \t1٣²ßİıǅﬁſ\u0301\u0323\u0307\u0345\u0344\u0f73\u0b47\u0b3e—”１…\x85"


def texts(count=3000):
    chance, changing = (
        random.Random(0),
        [c for c in characters_in() if unicodedata.decomposition(c)],
    )
    pools = AWKWARD, AWKWARD, HANGUL, characters_in("M"), changing
    for _ in range(count):
        yield "".join(chance.choice(chance.choice(pools)) for _ in range(chance.randrange(9)))


def stored(steps):
    return Folding.from_arrays(Folding.named(steps).to_arrays())


@pytest.mark.slow
@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_a_normal_form_is_pythons(form):
    fold = stored(form)
    for text in *texts(), " ".join(characters_in("L", "M", "N", "S")[::3]):
        assert fold(text) == unicodedata.normalize(form, text), ascii(text)


@pytest.mark.parametrize("case", ["lower", "upper"])
def test_case_is_pythons(case):
    fold = stored(case)
    assert list(map(fold, texts())) == list(map(getattr(str, case), texts()))


def test_ccnet_is_datatroves():
    theirs = peer("datatrove.utils.perplexity").KenlmModel
    normalise, fold = object.__new__(theirs).normalize, stored("ccnet")
    for text in *texts(), " 1,5 or 1.000.000, ÉTÉ ", "".join(theirs.unicode_punct):
        assert fold(text) == normalise(text), ascii(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "text", "folded"),
    [
        ("turkish", "IŞIK İki I\u0307lk", "\u0131ş\u0131k iki ilk"),
        ("case", "IŞIK", "işik"),
        ("digits", "12.5 ٤٢", "00.0 00"),
        ("accents", "Crème brûlée, 한글 が हिन्दी שָׁלוֹם", "Creme brulee, 한글 が हिन्दी שלום"),
        ("punctuation", "„Ja“ \u2013 it\u2019s…", '"Ja" - it\'s...'),
        ("no-punctuation", "it\u2019s, so.", "it's  so "),
        ("upper, no-punctuation", "<s> a <unk> b </s>", "<s> A <unk> B </s>"),
        (["nfkc", "lower"], "\uff21ﬁ", "afi"),
        ("ccnet", "A <unk> B", "a <unk> b"),
    ],
)
def test_worked_examples(steps, text, folded):
    assert pickle.loads(pickle.dumps(stored(steps)))(text) == folded


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["word", "text", "char", "subword"])
def test_a_model_folds_what_it_scores(unit, tmp_path):
    estimate(raw_lines(200), 3, unit, fold="lower,accents").save(tmp_path / "model")
    model, lines = lutlm.load(tmp_path / "model"), ["THE CAFÉ sees Zoë.", "the cafe sees zoe."]
    assert model.score(lines[0]) == model.score(lines[1]) == model.score_batch(lines)[0] > -20
    assert model.evaluate(lines).unknown == 0
    assert model.info()["fold"] == ["lower", "accents"]
    assert container.read(tmp_path / "model").version == 2
    by_word = sum(score for score, _, _ in kenlm.Model(model).full_scores(lines[0]))
    assert by_word == pytest.approx(model.score(lines[1]))


def test_a_file_cuts_text_by_its_own_tables_and_not_by_pythons(tmp_path):
    estimate(["a b"], 2, "text", fold="lower").save(path := tmp_path / "model")
    contents = container.read(path)
    letters = contents.arrays["characters/letters"]
    changed = {"characters/letters": letters[letters[:, 0] < 128]}
    changed |= {f"fold/1/{name}": each for name, each in pack_changes({65: "b", 67: "d"}).items()}
    arrays = dict(contents.arrays) | changed
    container.write(path, container.Contents(contents.kind, contents.description, arrays, None, 2))
    assert lutlm.load(path).tokenize("ABé") == ["bB", "é"]


def test_tables_that_would_blow_text_up_are_refused():
    doubling = Folding(("nfc",), (("replace", pack_changes({97: "aa"})),) * 60)
    with pytest.raises(ModelFileError, match="times as long"):
        doubling("a")


def test_mistakes_are_named(tmp_path):
    with pytest.raises(OptionError, match="did you mean 'lower'"):
        estimate(["a"], fold="nfc,lowr")
    plain, folded = estimate(["a b"], 2), estimate(["a b"], 2, fold="lower")
    with pytest.raises(OptionError, match="fold text differently"):
        lutlm.mix([plain, folded])
    with pytest.raises(OptionError, match="already"):
        estimate(["a"], tokenizer=folded, fold="upper")
    with pytest.warns(LutlmWarning, match="folded by lower"):
        lutlm.formats.write(folded, tmp_path / "m.arpa")
    restored = lutlm.load(tmp_path / "m.arpa", tokenizer=folded)
    assert restored.score("A B") == pytest.approx(folded.score("a b"))


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS)
def test_folding_twice_changes_no_plain_text_further(step):
    fold = stored(step)
    assert [fold(fold(line)) for line in raw_lines(20)] == list(map(fold, raw_lines(20)))
