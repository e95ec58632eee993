"""The WebAssembly build and its page, under Node and in Chromium. `make test-wasm` runs this."""

import functools
import json
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import lutlm
from lutlm.text.sources import as_text
from tests.native.building import ROOT
from tests.native.probing import FIXTURES, compare, usual_cases

NODES = list(filter(None, map(shutil.which, [ROOT / "build/emscripten/bin/node", "node"])))
MARKUP = "<img src=x onerror=alert(1)> <b>otter</b> &amp; </p><script>alert(2)</script>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for source in ROOT / "build/wasm", ROOT / "examples/browser":
        shutil.copytree(source, folder, dirs_exist_ok=True)
    shutil.copy(Path(__file__).with_name("probe.mjs"), folder)
    shutil.copy(FIXTURES / "v2-text.lutlm", folder / "model.lutlm")
    for case in usual_cases():
        shutil.copy(case.model_path, folder)
    return folder


def work():
    lines = (case.lines_path.read_bytes().split(b"\0")[:-1] for case in usual_cases())
    pairs = zip(usual_cases(), lines, strict=True)
    return [[case.model_path.name, list(map(as_text, own))] for case, own in pairs]


def check(answers):
    for case, answer in zip(usual_cases(), answers, strict=True):
        compare(answer, case.expected, case.tolerance, case.model_path.name)


def run_node(node, site, script, given=None):
    opening = 'import * as lutlm from "./lutlm.js"; import { readFileSync } from "node:fs";'
    command = [node, "--input-type=module", "-e", opening + script]
    return subprocess.check_output(command, cwd=site, input=json.dumps(given), text=True)


@pytest.mark.parametrize("node", NODES)
def test_node_gives_pythons_answers(site, node):
    script = """import { probe } from "./probe.mjs";
    for (const [name, lines] of JSON.parse(readFileSync(0)))
      console.log(JSON.stringify(await probe(lutlm, readFileSync(name), lines)));"""
    check(map(json.loads, run_node(node, site, script, work()).splitlines()))


def test_misuse_throws_and_a_model_outlives_the_growth_of_memory(site):
    script = """import { equal, rejects, throws } from "node:assert/strict";
    const file = readFileSync("model.lutlm"), model = await lutlm.load(new Blob([file]));
    await rejects(lutlm.load(file.subarray(0, 999)), /cut short/);
    const state = model.start(), score = model.score("The otter");
    const step = model.step(model.start(), 3);
    for (const id of [1e6, -2, 1.5, "the", 2 ** 32 + 3])
      throws(() => model.step(state, id), RangeError);
    throws(() => model.step(new Uint8Array(3), 0), /no state/);
    throws(() => model.token(model.vocabularySize), RangeError);
    throws(() => model.score(["a"]), TypeError);
    throws(() => model.scoreBatch(new Array(2)), TypeError);
    await rejects(lutlm.load(undefined), /no model/);
    throws(() => model.top(state, -1), RangeError);
    throws(() => model.sample(state, 0), /temperature/);
    equal(model.tokenize("otter ".repeat(2e6)).length, 2e6);
    equal(model.score("The otter"), score), equal(model.step(state, 3), step);
    equal(model.token(model.tokenId("otter")), "otter"), equal(model.score(""), model.score(" "));
    equal(model.sample(state, 0.01, 0.5), model.top(state, 1)[0].id);
    equal(model.scoreBatch([]).length + model.complete("", 0).length, 0);
    model.close(), model.close();
    throws(() => model.score("a"), /closed/);
    console.log("done");"""
    assert run_node(NODES[0], site, script) == "done\n"


def test_the_types_take_right_use_and_refuse_wrong(site):
    (site / "use.ts").write_text("""import { load } from "./lutlm.js";
    const model = await load(new URL("model.lutlm", import.meta.url));
    const word: string = model.complete("The o")[0].word, score: number = model.score(word);
    // @ts-expect-error
    model.step(model.start(), word);
    // @ts-expect-error
    const text: string = model.step(model.start(), model.sample(model.start()));""")
    tools = ROOT / "build/emscripten/bin"
    options = ["--strict", "--noEmit", "--target", "es2022", "--module", "nodenext"]
    environment = {"PATH": f"{tools}:/usr/bin", "CONDA_PREFIX": str(tools.parent)}
    subprocess.check_call([tools / "tsc", *options, "use.ts"], cwd=site, env=environment)


@pytest.fixture
def page(site):
    """It must raise no error or dialogue, and fetch only its own files."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home, faults = f"http://127.0.0.1:{server.server_port}/", []
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda each: each.url.startswith(home) or faults.append(each.url))
        page.goto(home)
        expect(page.locator("#text")).to_be_enabled()
        yield page
        server.shutdown()
    assert faults == []


def test_chromium_gives_pythons_answers(page):
    script = """async (work) => {
      const [lutlm, { probe }] = [await import("./lutlm.js"), await import("./probe.mjs")];
      return Promise.all(work.map(([name, lines]) => probe(lutlm, name, lines)));
    }"""
    check(page.evaluate(script, work()))


def test_the_page_suggests_words_and_colours_them(page):
    model, text = lutlm.load(FIXTURES / "v2-text.lutlm"), page.locator("#text")
    text.press_sequentially("Thank you ve")
    expect(page.get_by_role("button", name="very")).to_be_visible()
    page.get_by_role("button", name="very").click()
    expect(text).to_have_value("Thank you very ")
    expect(page.locator("#suggestions button")).to_have_text(
        [w for w, _ in model.complete("Thank you very ")]
    )
    text.press_sequentially("xylophone")
    spans = page.locator("#surprise span").all()
    bits = [float(span.get_attribute("title").split()[0]) for span in spans]
    known = model.step(model.state_after("Thank you"), "very")[0]
    assert bits[2] == pytest.approx(-known * 3.3219, abs=0.06) and bits[3] > 20
    colours = [span.evaluate("span => getComputedStyle(span).backgroundColor") for span in spans]
    assert colours[3] == "rgb(240, 110, 40)" != colours[2]


@pytest.mark.parametrize("name", ["v2-text", "v1-char", "v1-ngram"])
def test_typed_text_stays_text(page, name):
    page.locator("#file").set_input_files(FIXTURES / f"{name}.lutlm")
    expect(page.locator("#status")).to_contain_text(name)
    page.locator("#text").fill(f"{MARKUP}\n <s>  two")
    assert page.locator("#surprise").text_content() == f"{MARKUP}\n <s>  two\n"
    assert page.locator("#surprise :not(span), #surprise span *").count() == 0


@pytest.mark.parametrize(
    ("name", "words"), [("v1-corpus.txt", "not a .lutlm"), ("v1-subword.lutlm", "subwords")]
)
def test_a_file_that_it_cannot_use_is_refused_and_the_model_is_kept(page, name, words):
    file = {
        "name": f"{MARKUP[:28]}.lutlm",
        "mimeType": "",
        "buffer": (FIXTURES / name).read_bytes(),
    }
    page.locator("#file").set_input_files(file)
    expect(page.locator("#status")).to_contain_text(MARKUP[:28])
    expect(page.locator("#status")).to_contain_text(words)
    page.locator("#text").fill("Thank you ve")
    expect(page.get_by_role("button", name="very")).to_be_visible()
