// As `streams.cpp`, for the WebAssembly build:   node streams.mjs LUTLM_JS MODEL TEXT
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [library, modelPath, textPath] = process.argv.slice(2);
const model = await (await import(pathToFileURL(library))).load(readFileSync(modelPath));
const lines = readFileSync(textPath, "utf8").split("\n").slice(0, -1);
const sentences = lines.map((line) => [...model.tokenize(line), model.tokenId("</s>")]);

const jobs = {
  step() {
    let total = 0;
    const [start, state] = [model.start(), model.start()];
    for (const sentence of sentences) {
      state.set(start);
      for (const token of sentence) total += model.step(state, token);
    }
    return total;
  },
  line: () => lines.reduce((total, line) => total + model.score(line), 0),
  batch: () => model.scoreBatch(lines).reduce((total, score) => total + score, 0),
};
for await (const name of createInterface({ input: process.stdin })) console.log(jobs[name]());
