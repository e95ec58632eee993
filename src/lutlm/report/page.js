"use strict";
// Every token goes into the page as a text node, never as markup.

const byId = (id) => document.getElementById(id);
const bytes = (base64) => Uint8Array.from(atob(base64), (each) => each.charCodeAt(0));

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function colour(state, highest) {
  const strength = (2 * state) / Math.max(1, highest) - 1;
  const rgb = strength > 0 ? "217 95 2" : "33 102 172";
  return `rgb(${rgb} / ${0.75 * Math.abs(strength)})`;
}

function showTip(event) {
  const tip = byId("tip");
  const text = event.target.closest?.("[data-tip]")?.dataset.tip;
  tip.style.display = text ? "block" : "none";
  tip.textContent = text ?? "";
  const below = event.clientY + 16;
  const fits = below + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${fits ? below : event.clientY - tip.offsetHeight - 8}px`;
}

function trace(tokens, states, highest) {
  return tokens.flatMap((token, at) => {
    const shown = element("span", { className: "token" }, token, element("sub", {}, states[at]));
    shown.style.background = colour(states[at], highest);
    return token === "</s>" ? [shown, element("br", {})] : [shown];
  });
}

function memory(percentages) {
  const bars = Array.from(percentages, (percentage, later) => {
    const bar = element("i", {});
    bar.style.height = `${percentage}px`;
    const column = element("div", {}, bar, later);
    column.dataset.tip = `${percentage}% of the most, after ${later}`;
    return column;
  });
  const halfLife = percentages.findLastIndex((each) => each > 50) + 1;
  let summary = `Half of the difference is gone after ${halfLife} token${halfLife === 1 ? "" : "s"}.`;
  if (halfLife === percentages.length) summary = `Most of it outlasts ${halfLife - 1} tokens.`;
  if (halfLife === 0) summary = "No replacement changed its state.";
  return [element("div", { className: "bars" }, ...bars), element("p", {}, summary)];
}

function movers(words, effects) {
  const row = (cell, ...texts) => element("tr", {}, ...texts.map((text) => element(cell, {}, text)));
  const half = words.length / 2;
  const tables = [["raise it", 0, 1], ["lower it", half, -1]].map(([title, first, sign]) => {
    const rows = words.map((word, at) => [word, effects[at]]).slice(first, first + half);
    const moving = rows.filter(([, push]) => sign * push > 0);
    const shown = moving.map(([word, push]) => row("td", word, push.toFixed(1)));
    return element("table", {}, row("th", title, "by"), ...shown);
  });
  return element("div", { className: "row" }, ...tables);
}

function tablePictures(stage, table, highest) {
  const [, gates, states, inputs] = stage.shape;
  const cell = Math.max(1, Math.min(gates > 4 ? 8 : 14, Math.floor(400 / states)));
  const figures = Array.from({ length: gates }, (_, gate) => {
    const size = { width: inputs * cell, height: states * cell, className: "matrix" };
    const canvas = element("canvas", size);
    const pen = canvas.getContext("2d");
    for (let at = 0; at < states * inputs; at++) {
      pen.fillStyle = colour(table[gate * states * inputs + at], highest);
      pen.fillRect((at % inputs) * cell, Math.floor(at / inputs) * cell, cell, cell);
    }
    const caption = stage.selector ? `${stage.selector} ${gate}` : `${inputs} of its ${stage.inputs} inputs`;
    return element("figure", {}, canvas, element("figcaption", {}, caption));
  });
  return element("div", { className: "row" }, ...figures);
}

function inspect(data) {
  const [states, memories] = [bytes(data.states), bytes(data.memories)];
  const tables = data.stages.map((stage) => bytes(stage.tables));
  const part = (array, size, number) => array.subarray(number * size, (number + 1) * size);
  const chooser = byId("machine");

  chooser.oninput = () => {
    if (!chooser.value || !chooser.validity.valid) return;
    const machine = chooser.valueAsNumber;
    let [number, within] = [0, machine];
    while (within >= data.stages[number].machines) within -= data.stages[number++].machines;
    const stage = data.stages[number];
    const bank = Math.floor((within * stage.shape[0]) / stage.machines);
    const table = part(tables[number], tables[number].length / stage.shape[0], bank);
    const own = part(states, data.tokens.length, machine);
    const highest = Math.max(...table, ...own);
    const words = data.movers[machine].map((each) => data.words[each]);

    byId("machine-name").textContent = `${stage.name}[${within}]${stage.isBanked ? `, in bank ${bank}` : ""}`;
    byId("trace").replaceChildren(...trace(data.tokens, own, highest));
    byId("memory").replaceChildren(...memory(part(memories, data.horizon + 1, machine)));
    byId("movers").replaceChildren(movers(words, data.effects[machine]));
    byId("table").replaceChildren(tablePictures(stage, table, highest));
  };
  chooser.oninput();
}

document.addEventListener("pointermove", showTip);
if (byId("inspector")) inspect(JSON.parse(byId("inspector").dataset.machines));
