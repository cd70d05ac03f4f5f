// Decides when the page on show fetches its data again.

import { address } from "./api.js";

const SHORTEST_REST_MS = 700;
// Digests make no events, so plots and "last heard" need an occasional refresh of their own.
const LONGEST_REST_MS = 5000;

export class Live {
  #refresh;
  #stream = null;
  #timer = 0;
  #isStale = false;
  #isBusy = false;
  #restUntil = 0;
  #dueAt = 0;

  constructor(refresh) {
    this.#refresh = refresh;
    document.addEventListener("visibilitychange", () => this.#timer && this.#tick());
  }

  start() {
    this.#timer ||= setInterval(() => this.#tick(), 150);
    this.#dueAt = performance.now() + LONGEST_REST_MS;
    this.#listen();
  }

  stop() {
    clearInterval(this.#timer);
    this.#timer = 0;
    this.#stream?.close();
  }

  #listen() {
    if (this.#stream && this.#stream.readyState !== EventSource.CLOSED) return;
    const types = ["incident", "merge", "node"];
    this.#stream = new EventSource(address("stream", { types: types.join() }));
    for (const type of [...types, "open"]) this.#stream.addEventListener(type, () => (this.#isStale = true));
    this.#stream.onerror = () => (this.#isStale = true);
  }

  async #tick() {
    // A browser has only six connections to a host, so hidden tabs give theirs up.
    if (document.hidden) {
      this.#isStale = true;
      return this.#stream.close();
    }
    const began = performance.now();
    if (this.#isBusy || began < (this.#isStale ? this.#restUntil : this.#dueAt)) return;
    this.#listen();
    this.#isStale = false;
    this.#isBusy = true;
    await this.#refresh();
    this.#isBusy = false;
    // A large network or a slow link rests longer, so that watching never takes most of the sink's time.
    const ended = performance.now();
    this.#restUntil = ended + Math.max(SHORTEST_REST_MS, 4 * (ended - began));
    this.#dueAt = Math.max(ended + LONGEST_REST_MS, this.#restUntil);
  }
}
