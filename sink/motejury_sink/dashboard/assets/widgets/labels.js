// Text on the map, in screen coordinates. A label that would cover an earlier one is left out.

import { h } from "../core/dom.js";

// An estimate: measuring each label would make the browser lay the page out again.
const LETTER_WIDTH = 6.4;

export class Labels {
  #taken = [];
  #width;
  #height;

  constructor(width, height) {
    this.#width = width;
    this.#height = height;
  }

  /** A pill that stands `lift` above the point, moved as far as it must be to stay in view. */
  caption(whole, link, x, y, lift) {
    if (x < 0 || x > this.#width || y < 0 || y > this.#height) return null;
    const text = shortened(whole, this.#width - 30);
    const width = text.length * LETTER_WIDTH + 22;
    const left = Math.min(Math.max(x - width / 2, 4), this.#width - width - 4);
    const top = Math.max(y - lift - 11, 4);
    if (!this.#claim(left, top, width, 22)) return null;
    return [
      h("rect", { x: left, y: top, width, height: 22, rx: 11, "data-link": link }),
      h("text", { x: left + width / 2, y: top + 15, "data-link": link }, text),
    ];
  }

  heading(text, x, y) {
    return this.#claim(x, y - 10, text.length * LETTER_WIDTH, 12) && h("text", { x, y }, text);
  }

  name(whole, x, y, room) {
    const text = shortened(whole, room);
    const width = text.length * LETTER_WIDTH;
    return this.#claim(x - width / 2, y - 10, width, 12) && h("text", { x, y }, text);
  }

  #claim(left, top, width, height) {
    const [right, bottom] = [left + width, top + height];
    const isFree = this.#taken.every(
      (box) => box.right <= left || box.left >= right || box.bottom <= top || box.top >= bottom,
    );
    if (isFree) this.#taken.push({ left, top, right, bottom });
    return isFree;
  }
}

// Sensors' names tend to differ at the end, so the middle goes.
function shortened(text, room) {
  const letters = Math.floor(room / LETTER_WIDTH);
  const tail = Math.floor(letters / 2);
  return text.length > letters ? `${text.slice(0, letters - tail - 1)}…${text.slice(-tail)}` : text;
}
