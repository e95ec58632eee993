// lutlm for browsers and Node: a thin layer over `lutlm.h`. Scores are log10 probabilities,
// and equal the C library's. A failure throws an Error with the cause and the remedy.
// @ts-ignore: Emscripten writes this file, and it has no types.
import createRuntime from "./runtime.js";

const MESSAGE_BYTES = 1024;
const MOST_BYTES = 2 ** 31 - 1;
const BYTES_PER_WORD = 2048; // more than any suggestion that fits on a screen
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @type {any} */
let runtime;
/** @type {Promise<any> | undefined} */
let starting;
let scratch = 0;
let scratchBytes = 0;
let scratchView = new Uint8Array();

/** @param {number} bytes */
function allocate(bytes) {
  const address = bytes <= MOST_BYTES && runtime._malloc(bytes);
  if (!address) throw new RangeError("There is not enough memory; give less at once.");
  return address;
}

/**
 * The address of so many bytes, which last until the next call.
 * @param {number} bytes
 */
function block(bytes) {
  if (bytes > scratchBytes) {
    const larger = allocate(bytes);
    runtime._free(scratch);
    [scratch, scratchBytes, scratchView] = [larger, bytes, new Uint8Array()];
  }
  return scratch;
}

/**
 * The same for several blocks, each aligned.
 * @param {...number} sizes
 */
function blocks(...sizes) {
  const offsets = [0];
  sizes.forEach((size, at) => offsets.push(offsets[at] + Math.ceil(size / 8) * 8));
  const first = block(offsets[sizes.length]);
  return offsets.map((offset) => first + offset);
}

/** @param {string} text */
function roomFor(text) {
  if (typeof text !== "string") throw new TypeError("Text must be a string.");
  return 3 * text.length;
}

/**
 * Writes at the start of the first block, and gives the number of bytes.
 * @param {string} text
 */
function write(text) {
  if (!scratchView.length) scratchView = runtime.HEAPU8.subarray(scratch, scratch + scratchBytes);
  return encoder.encodeInto(text, scratchView).written ?? 0;
}

/**
 * @param {number} address
 * @param {number} [stop]
 */
function read(address, stop = runtime.HEAPU8.indexOf(0, address)) {
  return decoder.decode(runtime.HEAPU8.subarray(address, stop));
}

// The memory may grow during any call, and views of it then become empty.
const ints = (/** @type {number} */ at, /** @type {number} */ count) =>
  new Int32Array(runtime.HEAPU8.buffer, at, count);
const doubles = (/** @type {number} */ at, /** @type {number} */ count) =>
  new Float64Array(runtime.HEAPU8.buffer, at, count);

/** @returns {never} */
function fail() {
  throw new Error(read(runtime._lutlm_last_error()));
}
const checkedCount = (/** @type {number} */ count) => (count < 0 ? fail() : count);
const checkedScore = (/** @type {number} */ score) => (Number.isNaN(score) ? fail() : score);

/** @param {number} count */
function requireCount(count) {
  if (!Number.isInteger(count) || count < 0)
    throw new RangeError(`The count is ${count}; give a whole number of 0 or more.`);
}

/**
 * Opens a .lutlm file or a KenLM binary, from its bytes or from a URL to fetch. A string is a URL,
 * so in Node give the file's bytes. A model of subwords can be used only by token.
 *
 * All models share 2 GB of memory, and opening one needs about three times its size. Every call
 * runs on the caller's thread, so open a large model in a worker.
 * @param {ArrayBuffer | Uint8Array | Blob | URL | string} source
 * @returns {Promise<Model>}
 */
export async function load(source) {
  if (!source) throw new TypeError("There is no model to load; give its bytes, or a URL.");
  runtime = await (starting ??= createRuntime());
  if (typeof source === "string" || source instanceof URL) {
    const response = await fetch(source);
    if (!response.ok) throw new Error(`${source} gives status ${response.status}; check the URL.`);
    source = await response.blob();
  }
  const file = new Uint8Array("arrayBuffer" in source ? await source.arrayBuffer() : source);
  const error = block(MESSAGE_BYTES);
  const data = allocate(file.length + 1);
  runtime.HEAPU8.set(file, data);
  const handle = runtime._lutlm_open_memory(data, file.length, error, MESSAGE_BYTES);
  runtime._free(data);
  if (!handle) throw new Error(read(error));
  return new Model(handle);
}

/** Get one from `load`. A state is a Uint8Array, which may be compared, and copied by `slice`. */
export class Model {
  #handle;
  #stateBytes;
  #stateAddress;
  /** @type {Uint8Array} */
  #state = new Uint8Array();

  /** @param {number} handle */
  constructor(handle) {
    this.#handle = handle;
    this.#stateBytes = runtime._lutlm_state_size(handle);
    this.#stateAddress = allocate(this.#stateBytes);
    /** @readonly */
    this.unit = /** @type {"word" | "text" | "char" | "subword"} */ (
      read(runtime._lutlm_unit(handle))
    );
    /** @readonly @type {number} */
    this.vocabularySize = runtime._lutlm_vocabulary_size(handle);
  }

  /** Frees the model's memory, which is not collected as garbage. */
  close() {
    runtime._lutlm_close(this.#handle);
    runtime._free(this.#stateAddress);
    this.#handle = this.#stateAddress = 0;
  }

  /**
   * The token that has an id from 0 to below `vocabularySize`.
   * @param {number} id
   */
  token(id) {
    const size = block(4);
    const address = (id | 0) === id && runtime._lutlm_token(this.#open(), id, size);
    if (!address) throw new RangeError(`No token has the id ${id}.`);
    return read(address, address + ints(size, 1)[0]);
  }

  /**
   * That of "<unk>" for a new token, or -1 if the model has none.
   * @param {string} token
   * @returns {number}
   */
  tokenId(token) {
    const address = block(roomFor(token));
    return runtime._lutlm_token_id(this.#open(), address, write(token));
  }

  /**
   * Folds and cuts a line, and gives the ids before "</s>".
   * @param {string} line
   * @returns {Int32Array}
   */
  tokenize(line) {
    for (let room = roomFor(line); ; ) {
      const [text, ids] = blocks(roomFor(line), 4 * room);
      const count = runtime._lutlm_tokenize(this.#open(), text, write(line), ids, room);
      if (checkedCount(count) <= room) return ints(ids, count).slice();
      room = count;
    }
  }

  /**
   * A line's score, from <s> through </s>.
   * @param {string} line
   */
  score(line) {
    const text = block(roomFor(line));
    return checkedScore(runtime._lutlm_score(this.#open(), text, write(line)));
  }

  /**
   * `score` for each line, and faster.
   * @param {readonly string[]} lines
   * @returns {Float64Array}
   */
  scoreBatch(lines) {
    lines = [...lines]; // which has no holes
    const count = lines.length;
    const room = lines.reduce((total, line) => total + roomFor(line), 0);
    let [text, starts, sizes, scores] = blocks(room, 4 * count, 4 * count, 8 * count);
    const [allStarts, allSizes] = [ints(starts, count), ints(sizes, count)];
    lines.forEach((line, at) => {
      allStarts[at] = text;
      text += allSizes[at] = encoder.encodeInto(line, runtime.HEAPU8.subarray(text)).written ?? 0;
    });
    checkedCount(runtime._lutlm_score_batch(this.#open(), starts, sizes, count, scores));
    return doubles(scores, count).slice();
  }

  /**
   * The score for spelling a line's unknown tokens.
   * @param {string} line
   */
  scoreSpelling(line) {
    const text = block(roomFor(line));
    return checkedScore(runtime._lutlm_score_spelling(this.#open(), text, write(line)));
  }

  /**
   * A new state: that after <s>.
   * @returns {Uint8Array}
   */
  start() {
    runtime._lutlm_start(this.#open(), this.#stateAddress);
    return this.#view().slice();
  }

  /**
   * The token's score. The state after it is written to `next`, by default over `state`.
   * @param {Uint8Array} state
   * @param {number} token its id
   * @param {Uint8Array} [next]
   * @returns {number}
   */
  step(state, token, next = state) {
    const address = this.#hold(state);
    const score = runtime._lutlm_step(this.#open(), address, token, address);
    if ((token | 0) !== token || Number.isNaN(score))
      throw new RangeError(`No token has the id ${token}; take one from tokenId.`);
    next.set(this.#view());
    return score;
  }

  /**
   * The probability of each next token, by its id.
   * @param {Uint8Array} state
   * @returns {Float64Array}
   */
  distribution(state) {
    const all = block(8 * this.vocabularySize);
    checkedCount(runtime._lutlm_distribution(this.#open(), this.#hold(state), all));
    return doubles(all, this.vocabularySize).slice();
  }

  /**
   * The likeliest next tokens, likeliest first.
   * @param {Uint8Array} state
   * @param {number} [count]
   */
  top(state, count = 10) {
    requireCount(count);
    count = Math.min(count, this.vocabularySize);
    const [ids, all] = blocks(4 * count, 8 * count);
    const found = checkedCount(runtime._lutlm_top(this.#open(), this.#hold(state), count, ids, all));
    const probabilities = doubles(all, found);
    return Array.from(ints(ids, found), (id, at) => ({ id, probability: probabilities[at] }));
  }

  /**
   * Draws a token's id. A temperature below 1 favours the likely ones.
   * @param {Uint8Array} state
   * @param {number} [temperature]
   * @param {number} [uniform] a random number from 0 to below 1
   */
  sample(state, temperature = 1, uniform = Math.random()) {
    return checkedCount(runtime._lutlm_sample(this.#open(), this.#hold(state), temperature, uniform));
  }

  /**
   * The likeliest whole words to continue a text. If it ends inside a word, they finish that.
   * @param {string} text
   * @param {number} [count]
   */
  complete(text, count = 3) {
    requireCount(count);
    const room = BYTES_PER_WORD * count;
    let [typed, words, all] = blocks(roomFor(text), room, 8 * count);
    const size = write(text);
    const found = runtime._lutlm_complete(this.#open(), typed, size, count, words, room, all);
    return Array.from(doubles(all, checkedCount(found)), (probability) => {
      const first = words;
      words = runtime.HEAPU8.indexOf(0, first) + 1;
      return { word: read(first), probability };
    });
  }

  #open() {
    if (!this.#handle) throw new Error("The model is closed; load it again.");
    return this.#handle;
  }

  #view() {
    if (!this.#state.length)
      this.#state = runtime.HEAPU8.subarray(this.#stateAddress).subarray(0, this.#stateBytes);
    return this.#state;
  }

  /**
   * Copies a state into the runtime's memory, and gives its address.
   * @param {Uint8Array} state
   */
  #hold(state) {
    if (this.#open() && state?.length !== this.#stateBytes)
      throw new TypeError("This is no state of this model; begin from its start().");
    this.#view().set(state);
    return this.#stateAddress;
  }
}
