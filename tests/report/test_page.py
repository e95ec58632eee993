"""The page in a real browser."""

import math
import shutil

import pytest
from playwright.sync_api import sync_playwright

import lutlm
from lutlm import assembly, automata, ngram, rnn
from lutlm.report.page import Named, render
from tests.builders.assemblies import echo_lines
from tests.paths import FIXTURES

pytestmark = pytest.mark.slow

LINE = "newt hides downstream says the newt"
HOSTILE = ["<script>alert(1)</script>", '"><img/src=x/onerror=alert(1)>', "&amp;", "<!--", "it's"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's page, which must raise no error or dialogue, and fetch nothing."""
    page, faults, path = browser.new_page(), [], tmp_path / "page.html"
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda each: each.url == path.as_uri() or faults.append(each.url))

    def show_model(model, lines=None, other=None, name="first"):
        text = lines and tmp_path / "text.txt"
        if text:
            text.write_text("\n".join(lines), "utf-8")
        path.write_bytes(render(Named(name, model), text, other and Named("second", other)))
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every((each) => each.naturalWidth > 0)")
        return page

    yield show_model
    page.close()
    assert faults == []


def fixture(name):
    return lutlm.load(*FIXTURES.glob(f"v?-{name}.lutlm"))


def test_pointing_at_a_token_shows_what_the_model_expected(show):
    model = fixture("word")
    page = show(model, [LINE, "", "a stranger"])
    assert f"Perplexity {model.perplexity([LINE, 'a stranger']):,.2f} " in page.inner_text("body")
    page.locator("#surprise .token").nth(5).hover()
    state = model.state_after("newt hides downstream says the")
    heading, _, *likeliest = page.inner_text("#tip").splitlines()
    assert heading == f"newt: {-model.step(state, 'newt')[0] * math.log2(10):.1f} bits"
    assert [line.split() for line in likeliest] == [[f"{p:.1%}", t] for t, p in model.top(state, 5)]
    assert page.locator(".unknown").all_inner_texts() == ["a", "stranger"]


@pytest.mark.filterwarnings("ignore:The text is too small")
def test_the_comparison_finds_the_echo_that_bigrams_cannot_hold(show):
    page = show(fixture("word"), [LINE], ngram.estimate(echo_lines(500), 2))
    assert "newt" in page.locator("table:has-text('first wins on') td").all_inner_texts()
    assert "--blue" in page.locator("#comparison .token").nth(5).get_attribute("style")


def test_models_that_cut_text_differently_are_compared_by_line(show):
    page = show(fixture("word"), [LINE], fixture("char"))
    assert page.locator("#comparison .token").all_inner_texts() == [LINE]
    tip = page.locator("#comparison .token").get_attribute("data-tip")
    assert f"second: {-fixture('char').score(LINE) * math.log2(10):.1f} bits" in tip


@pytest.mark.parametrize("name", ["tree", "word", "layers", "by-hand"])
def test_a_chosen_machine_shows_the_states_that_its_transducer_takes(show, name):
    model = fixture(name)
    machines = assembly.machines_of(model)
    tokens = [token for token in model.vocabulary if token != "</s>"][:2] * 3
    page = show(model, [model._vocabulary.tokenizer.join(tokens)])
    page.fill("#machine", page.get_attribute("#machine", "max"))
    chosen = page.inner_text("#machine-name").split(",")[0]
    place = list(machines.machines).index(chosen if chosen in machines.machines else chosen[:-3])
    state, expected = machines.start(), []
    for token in ["</s>", *tokens]:
        state, _ = machines.step(state, token)
        expected.append(str(state[0][place]))
    assert page.locator("#trace sub").all_inner_texts()[:-1] == expected[1:]
    assert page.locator("#table canvas").count() > 0


def test_a_new_model_has_its_training_curve(show):
    lines, config = echo_lines(300), {"validations": 3}
    model = lutlm.train(lines, lines[:20], "fast", epochs=2, config=config, progress=False)
    points = show(model).locator("circle title").all_text_contents()
    best = min(float(point.split()[0]) for point in points)
    assert len(points) == 3 and best == pytest.approx(model.perplexity(lines[:20]), abs=0.01)


def test_markup_in_words_and_names_stays_text(show):
    automaton = automata.Automaton([(0, word, 0, 0.1) for word in HOSTILE], final={0: 0.5})
    lines = [" ".join(HOSTILE)] * 30
    trained = lutlm.train(lines, lines[:1], "fast", epochs=1, progress=False)
    for model in automaton, rnn.encode(automaton, "minsky"), trained:
        page = show(model, lines[:1], automaton, name=HOSTILE[0])
        assert page.inner_text("h1") == HOSTILE[0]
        assert page.locator("#surprise .token").all_inner_texts() == [*HOSTILE, "</s>"]
        assert page.locator("script").count() == 1
        assert page.locator("#graph").count() == (model is not trained)
    assert HOSTILE[1] in page.inner_text("#trace")


@pytest.mark.parametrize(
    "name", ["automaton", "backoff-automaton", "baseline", "mixture", "network", "ngram", "subword"]
)
def test_every_kind_has_a_page_even_for_text_that_it_rules_out(show, name):
    model = fixture(name)
    assert model.kind in show(model).inner_text("table")
    assert show(model, ["水 ?"], model).locator("#comparison .token").count() > 0


def test_the_command_writes_a_page_and_spares_other_files(run, tmp_path):
    (tmp_path / "text.txt").write_text(f"{LINE} " * 9000, "utf-16")
    model = FIXTURES / "v1-ngram.lutlm"
    assert run("report", model, "-o", "page.html", "--text", "text.txt").returncode == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "the start of text.txt" in page and "on 3,000 tokens" in page
    assert "not a page" in run("report", model, "-o", "text.txt").stderr
    assert "empty" in run("report", model, "-o", "page.html", "--text", "-").stderr
