// Suggests words as you type, and colours the text by surprise. Text is only ever set as text.
import { load } from "./lutlm.js";

const SUGGESTIONS = 3;
const DARKEST_BITS = 20;
const MOST_COLOURED = 20_000; // characters
const UNFINISHED_WORD = /[\p{L}\p{M}\p{N}]+(?:['’-][\p{L}\p{M}\p{N}]+)*(['’-])?$/u;
const [file, status, text, suggestions, surprise] = "file status text suggestions surprise"
  .split(" ")
  .map((id) => document.getElementById(id));
let model;

function tell(message, failed = false) {
  status.textContent = message;
  status.classList.toggle("failed", failed);
}

async function open(source, name) {
  let opened;
  try {
    opened = await load(source);
    opened.tokenize("a"); // a model of subwords is refused here
  } catch (error) {
    opened?.close();
    return tell(`${name}: ${error.message}`, true);
  }
  model?.close();
  model = opened;
  const size = `${(source.size / 1e6).toFixed(1)} MB`;
  tell(`${name}: ${size}, ${model.vocabularySize.toLocaleString("en")} ${model.unit} tokens`);
  text.disabled = false;
  text.focus();
  refresh();
}

const beforeCaret = () => text.value.slice(0, text.selectionStart);

function accept(word) {
  const before = beforeCaret();
  const [unfinished = "", joiner] = UNFINISHED_WORD.exec(before.slice(-200)) ?? [];
  // After an apostrophe or a hyphen, the word may be a new one.
  const plain = (each) => each.toLowerCase().replaceAll("’", "'");
  const typed = joiner && !plain(word).startsWith(plain(unfinished)) ? "" : unfinished;
  const space = !typed && /[.,;:!?)]$/.test(before) ? " " : "";
  text.setRangeText(`${space}${word} `, before.length - typed.length, text.selectionEnd, "end");
  text.focus();
  refresh();
}

function suggest() {
  if (!model) return;
  const buttons = model.complete(beforeCaret(), SUGGESTIONS).map(({ word }) => {
    const button = document.createElement("button");
    button.textContent = word;
    button.addEventListener("click", () => accept(word));
    return button;
  });
  suggestions.replaceChildren(...buttons);
}

function* coloured(line) {
  const [state, unknown] = [model.start(), model.tokenId("<unk>")];
  for (const part of model.unit === "char" ? line : line.split(/([\t\v\f\r ]+)/)) {
    const tokens = model.tokenize(part);
    if (!tokens.length) {
      yield part;
      continue;
    }
    let bits = 0;
    for (const token of tokens) bits -= model.step(state, token) * Math.log2(10);
    if (model.unit !== "char") bits -= model.scoreSpelling(part) * Math.log2(10);
    const span = document.createElement("span");
    span.textContent = part;
    span.title = `${bits.toFixed(1)} bits`;
    span.style.setProperty("--depth", Math.min(1, bits / DARKEST_BITS) ** 2);
    span.classList.toggle("unknown", tokens.includes(unknown));
    yield span;
  }
  yield "\n";
}

function refresh() {
  suggest();
  const lines = text.value.slice(0, MOST_COLOURED).split("\n");
  surprise.replaceChildren();
  for (const line of lines) surprise.append(...coloured(line));
  if (text.value.length > MOST_COLOURED) surprise.append("… (the rest is not coloured)");
}

file.addEventListener("change", () => file.files[0] && open(file.files[0], file.files[0].name));
text.addEventListener("input", refresh);
for (const event of ["click", "keyup"]) text.addEventListener(event, suggest);

const beside = await fetch("model.lutlm");
if (beside.ok && !model) await open(await beside.blob(), "model.lutlm");
