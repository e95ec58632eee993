import re
import shutil
from pathlib import Path

import pytest

import lutlm
from examples.sample_data import write_samples
from lutlm import assembly, automata, formats, ngram, rnn, tasks
from lutlm.training.config.settings import ALL_KEYS
from tests.builders.ngrams import hugging_face_tokenizer
from tests.formats.kenlm.making import FILES
from tests.manual import PAGES, ROOT, examples, run_example, text_of
from tests.requirements import peer

BINARIES = {  # stand-ins for files that the reader brings
    "lm.binary": "trie.bin",
    "en.arpa.bin": "ccnet.arpa.bin",
    "en.sp.model": "ccnet.sp.model",
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The sample files, and the model that the README trains on them."""
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    model = lutlm.train(folder / "train.txt", folder / "valid.txt", progress=False)
    model.save(folder / "news.lutlm")
    for name, source in BINARIES.items():
        shutil.copy(FILES / source, folder / name)
    return folder


def stand_ins_for_speech():
    Path("openai/whisper-tiny").mkdir(parents=True)
    hugging_face_tokenizer().save("openai/whisper-tiny/tokenizer.json")
    torch, transformers, _ = map(peer, ("torch", "transformers", "pyctcdecode"))
    processor = transformers.PreTrainedTokenizerFast(
        tokenizer_object=hugging_face_tokenizer(), eos_token="<|end|>"
    )
    sizes = {"vocab_size": len(processor), "n_embd": 8, "n_layer": 1, "n_head": 2}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, pad_token_id=1)
    return {
        "labels": ["", " ", "a", "k"],
        "logits": torch.eye(4).log_softmax(1).numpy(),
        "processor": processor,
        "network": transformers.GPT2LMHeadModel(config).eval(),
        "features": torch.tensor([[5]]),
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::lutlm.LutlmWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_every_example_prints_what_the_page_shows(page, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
    monkeypatch.setattr("lutlm.tasks.approximation._NATIVE_TOKENS", 20_000)
    names = {"__name__": "manual"}
    if page == "docs/filtering.md":
        peer("datatrove")
    if page == "docs/speech.md":
        names |= stand_ins_for_speech()
    for language, text in examples(page):
        run_example(language, text, names)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "1 + 1  # → 3"),
        ("python", "1 + 1"),
        ("python", "print(2)\n# → ..."),
        ("python", "x = 2  # → 2"),
        ("python", "import lutlm\nlutlm.load('missing.lutlm')"),
        ("sh", "lutlm --version  # → kenlm ..."),
        ("sh", "lutlm --version"),
    ],
)
def test_an_example_that_shows_something_else_or_nothing_fails(language, text):
    with pytest.raises(AssertionError, match="but prints"):
        run_example(language, text, {})


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists()
        assert not anchor or anchors_of(target).count(anchor) == 1, anchor


def test_every_key_is_in_the_manual():
    assert [key for key in ALL_KEYS if f"`{key}`" not in text_of("docs/configuration.md")] == []


@pytest.mark.parametrize(
    ("package", "pages"),
    [
        (assembly, "automata/reference"),
        (automata, "automata/reference"),
        (rnn, "automata/reference"),
        (formats, "file-format"),
        (ngram, "kenlm"),
        (tasks, "kenlm speech filtering"),
    ],
)
def test_every_public_function_is_in_the_manual(package, pages):
    text = "".join(text_of(f"docs/{page}.md") for page in pages.split())
    assert [
        name for name in package.__all__ if name.islower() and not re.search(rf"[`.]{name}\b", text)
    ] == []
