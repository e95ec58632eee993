import doctest
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

import lutlm
from lutlm import assembly, automata, formats, ngram, rnn, tasks
from lutlm.training.config.settings import ALL_KEYS
from tests.builders.ngrams import estimate, hugging_face_tokenizer, zipf_lines
from tests.builders.packing import zstd
from tests.builders.raw_text import raw_lines
from tests.formats.kenlm.making import FILES
from tests.manual import PAGES, ROOT, examples, run_example, text_of
from tests.requirements import peer

WORKED_PAGES = {
    "docs/automata/README.md": 40,
    "docs/automata/assemblies.md": 25,
    "docs/automata/your-model.md": 10,
}


@pytest.fixture
def names(tmp_path, monkeypatch):
    """Makes the files that the examples take for granted, and gives the variables."""
    monkeypatch.chdir(tmp_path)
    lines = ["the market fell", "the stock rose", *zipf_lines(30, words=12)]
    for name in "train", "valid", "test", "reviews", "lines", "text":
        Path(f"{name}.txt").write_text("\n".join(lines))
    records = "".join(json.dumps({"text": line}) + "\n" for line in lines)
    Path("crawl.jsonl").write_text(records)
    Path("crawl.jsonl.gz").write_bytes(gzip.compress(records.encode()))
    Path("posts.jsonl.zst").write_bytes(zstd.compress(b'{"post": {"body": "the market"}}\n'))
    Path("books").mkdir()
    for name in "books/1.txt", "sent.txt":
        Path(name).write_text("\n".join(raw_lines(60)), "utf-8")
    for name in "dev", "test", "new":
        Path(f"{name}.nbest.tsv").write_text("u\t1\t-1\tthe market sell\nu\t2\t-2\tthe market fell")
        Path(f"{name}.ref.txt").write_text("u the market fell")
    for name in "news.lutlm", "news.arpa":
        formats.write(estimate(lines, 3), name)
    binaries = {
        "lm.binary": "trie.bin",
        "en.arpa.bin": "ccnet.arpa.bin",
        "en.sp.model": "ccnet.sp.model",
    }
    for name, source in binaries.items():
        shutil.copy(FILES / source, name)
    formats.write(automata.dyck(2, 2), "model.fst.txt")
    Path("strings.txt").write_text("a b\na a b\nb\n" * 20)
    monkeypatch.setattr(tasks.approximation, "_NATIVE_TOKENS", 2000)
    return {"__name__": "manual", "lutlm": lutlm, "model": lutlm.load("news.lutlm")}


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
@pytest.mark.filterwarnings("ignore::lutlm.LutlmWarning")  # of how small the text is
@pytest.mark.parametrize("page", [p for p in PAGES if p not in WORKED_PAGES and examples(p)])
def test_every_example_runs(page, names):
    if page == "docs/filtering.md":
        peer("datatrove")
    if page == "docs/scoring.md":
        names |= stand_ins_for_speech()
    for language, text in examples(page):
        run_example(language, text, names)


@pytest.mark.slow
@pytest.mark.parametrize(("page", "count"), WORKED_PAGES.items())
def test_the_worked_pages_give_what_they_show(page, count):
    result = doctest.testfile(
        str(ROOT / page), False, optionflags=doctest.ELLIPSIS, encoding="utf-8"
    )
    assert result.attempted > count and not result.failed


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
    assert [key for key in ALL_KEYS if f"`{key}`" not in text_of("docs/training.md")] == []


@pytest.mark.parametrize(
    ("package", "pages"),
    [
        (assembly, "automata/assemblies"),
        (automata, "automata/algorithms"),
        (rnn, "automata/networks"),
        (formats, "file-format"),
        (ngram, "kenlm"),
        (tasks, "kenlm scoring filtering"),
    ],
)
def test_every_public_function_is_in_the_manual(package, pages):
    text = "".join(text_of(f"docs/{page}.md") for page in pages.split())
    assert [
        name for name in package.__all__ if name.islower() and not re.search(rf"[`.]{name}\b", text)
    ] == []
