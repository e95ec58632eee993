// As `tests/native/probe.c`, through the JavaScript module. It runs in Node and in a browser.
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const numbers = (all) => Array.from(all, (each) => (Number.isFinite(each) ? each : `${each}`));

export async function probe(lutlm, file, lines) {
  const model = await lutlm.load(file);
  let state;
  const each = lines.map((line) => {
    const ids = [...model.tokenize(line)];
    state = model.start();
    const steps = ids.map((id) => model.step(state, id));
    steps.push(model.step(state, model.tokenId("</s>"), model.start()));
    const [score, spelling] = [[model.score(line)], [model.scoreSpelling(line)]].map(numbers);
    return { ids, steps: numbers(steps), score, spelling, state: hex(state) };
  });
  const offered = model.complete(lines.at(-1), 3);
  const answers = {
    lines: each,
    batch: numbers(model.scoreBatch(lines)),
    distribution: [...model.distribution(state)],
    top: model.top(state, 3).map(({ probability }) => probability),
    offered: offered.map(({ probability }) => probability),
    words: hex(new TextEncoder().encode(offered.map(({ word }) => `${word}\0`).join(""))),
  };
  model.close();
  return answers;
}
